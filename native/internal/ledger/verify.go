package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// A Found file is one that a directory has, whatever the ledger says.
type Found struct {
	Name Name
	Size int64
}

// digestOf is a file's part of Totals.Files. That is a sum, so the order of a listing does not matter.
func digestOf(side Side, name Name, size int64) uint64 {
	return xxh3.HashStringSeed(string(name), uint64(size)<<8|uint64(side[0]))
}

// isHidden reports whether readers of a lake pass over a name.
func isHidden(entry store.Entry) bool {
	isPartition := entry.Kind == store.Directory && strings.Contains(entry.Name, "=")
	return entry.Name[0] == '.' || entry.Name[0] == '_' && !isPartition
}

// Find lists the visible files of a side, from a directory within it on. That is empty for all.
func (l *Ledger) Find(table string, side Side, within string) (found []Found, _ error) {
	var mu sync.Mutex
	root := l.dirOf(table, side)
	for level := []string{within}; len(level) > 0; {
		var next []string
		err := task.Each(l.ctx, l.atOnce(), len(level), func(i int) error {
			entries, err := list(l.ctx, l.store, store.Join(root, level[i]), func(string) bool { return true })
			mu.Lock()
			defer mu.Unlock()
			found = slices.Grow(found, len(entries))
			for _, entry := range entries {
				switch name := store.Join(level[i], entry.Name); {
				case isHidden(entry):
				case entry.Kind == store.Directory:
					next = append(next, name)
				default:
					found = append(found, Found{Name(name), entry.Version.Size})
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		level = next
	}
	return found, nil
}

// Verify fails unless the outputs have just the files that the ledger knows, with their sizes.
// It loads the deliveries only if the digests differ, or plain is set.
func (l *Ledger) Verify(plain bool) error {
	for _, table := range slices.Sorted(maps.Keys(l.dirs)) {
		var digest uint64
		present := map[Side][]Found{}
		for _, side := range []Side{Clean, Trash} {
			found, err := l.Find(table, side, "")
			if err != nil {
				return err
			}
			for _, file := range found {
				digest += digestOf(side, file.Name, file.Size)
			}
			present[side] = found
		}

		if head := l.Head(table); head != nil && head.Totals.Files == digest && !plain {
			continue
		}
		if err := l.compareOutputs(table, present); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) compareOutputs(table string, found map[Side][]Found) error {
	if err := l.Load(); err != nil {
		return err
	}
	expected, present := map[Place]int64{}, map[Place]int64{}
	for _, d := range l.deliveries[table] {
		for _, file := range d.Files {
			expected[Place{table, file.Side, file.Name}] = file.Size
		}
	}
	for side, files := range found {
		for _, file := range files {
			present[Place{table, side, file.Name}] = file.Size
		}
	}
	return l.disagreement(l.differences(expected, present))
}

// differences returns a sentence for each place where sizes differ, or a file is missing or unknown.
// It makes allowance for a commit that is not finished.
func (l *Ledger) differences(expected, present map[Place]int64) (problems []string) {
	if l.unfinished != nil {
		for _, p := range l.unfinished.Removals {
			delete(present, p)
		}
	}
	for p, size := range expected {
		found, isPresent := present[p]
		if key, isStaged := l.elsewhere[p]; isStaged {
			found, isPresent = l.staging[store.Base(key)], true
		}
		if !isPresent {
			problems = append(problems, l.home(p)+" is missing")
		} else if found != size {
			problems = append(problems, fmt.Sprintf("%s has %d bytes and not %d", l.Key(p), found, size))
		}
	}
	for p := range present {
		if _, isKnown := expected[p]; !isKnown {
			problems = append(problems, l.home(p)+" is not in the ledger")
		}
	}
	slices.Sort(problems)
	return problems
}

func (l *Ledger) disagreement(problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	what := problems[0]
	if len(problems) > 1 {
		what += fmt.Sprintf(", and %d more files are wrong", len(problems)-1)
	}
	if l.number == 0 {
		return fault.New(fault.Mismatch, "%s has no ledger, but there are files: %s. Nothing was changed. "+
			"Restore that directory, or else %s", l.state, what, AdoptAdvice)
	}
	return fault.New(fault.Mismatch, "the files disagree with the ledger in %s: %s. Nothing was changed. "+
		"Put the files back as they were, or else %s", l.state, what, AdoptAdvice)
}

// VerifyHeld fails if there is a held file that the ledger does not know. It calls lost for a held delivery whose
// bytes are gone or have another size, and returns what that does.
func (l *Ledger) VerifyHeld(lost func(table string, d *Delivery) error) error {
	found, err := l.Find("", State, HeldDir)
	isHolding := func(table string) bool { return l.Head(table).Totals.Held > 0 }
	if err != nil || len(found) == 0 && !slices.ContainsFunc(l.Tables(), isHolding) {
		return err
	}
	if err := l.Load(); err != nil {
		return err
	}

	unknown := map[Name]int64{}
	for _, file := range found {
		unknown[file.Name] = file.Size
	}
	for _, table := range l.Tables() {
		for _, d := range l.Deliveries(table) {
			size, isPresent := unknown[d.Kept]
			delete(unknown, d.Kept)
			_, isStaged := l.elsewhere[Place{table, State, d.Kept}]
			if d.Outcome != Held || isStaged || isPresent && size == d.Size {
				continue
			}
			if err := lost(table, d); err != nil {
				return err
			}
		}
	}

	if l.unfinished != nil {
		for _, p := range l.unfinished.Removals {
			delete(unknown, p.Name)
		}
	}
	present := map[Place]int64{}
	for name, size := range unknown {
		present[Place{Side: State, Name: name}] = size
	}
	return l.disagreement(l.differences(nil, present))
}
