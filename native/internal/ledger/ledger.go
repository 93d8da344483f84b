// Package ledger records what has become of each delivery of a contract, and changes its files all or not at all.
//
// A call stages its new files under the state directory, and then creates the receipt with the next number. That is
// the commit. Only then do the files move to their places, and after them the old ones go. Whoever comes after a
// kill finishes those two steps, or reads the files where they are.
package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// The directories within that of the state.
const (
	ledgerDir  = "ledger"
	stagingDir = "staging"
	// HeldDir and DuplicatesDir have the bytes of such deliveries.
	HeldDir       = "held"
	DuplicatesDir = "duplicates"
)

// Dirs are the resolved outputs of a table.
type Dirs struct{ Clean, Trash string }

// A Ledger is the state as of the latest receipt, with the changes that the call has made since.
// One goroutine uses it at a time, though any number may call Key and StagingPrefix.
type Ledger struct {
	ctx   context.Context
	store store.Store
	state string
	dirs  map[string]Dirs

	// number is that of the latest receipt, and summary starts as its own.
	number  int
	summary summary
	// checkpoints holds the numbers of all that there are.
	checkpoints []int
	// recent holds what Load goes through: the latest checkpoint or base, and the receipts after it.
	recent []*receipt
	// deliveries is by table and ID. It is nil until Load.
	deliveries map[string]map[int]*Delivery

	// staging holds the sizes of the files there by their names, and unfinished what the latest receipt has yet to do.
	staging    map[string]int64
	unfinished *changes
	// elsewhere holds the keys of the files that are not in their places yet.
	elsewhere map[Place]string

	transaction
}

// Open reads the ledger in a resolved directory. dirs is by the name of a table. If the ledger is damaged, the
// error comes with one that is good for Restart alone.
func Open(ctx context.Context, s store.Store, state string, dirs map[string]Dirs) (*Ledger, error) {
	l := &Ledger{ctx: ctx, store: s, state: state, dirs: dirs, elsewhere: map[Place]string{}}
	l.summary = summary{Base: 1, Heads: map[string]*Head{}}
	receipts, err := l.listReceipts()
	if err != nil {
		return nil, err
	}
	if l.staging, err = l.listStaging(ctx); err != nil {
		return nil, err
	}

	if l.number > 0 {
		err = l.readRecent(receipts)
	}
	if err == nil {
		l.committed, err = l.encodeHeads()
	}
	if err != nil && !fault.Is(err, fault.Unreadable) {
		return nil, err
	}
	return l, err
}

// atOnce is how many requests to the store are under way.
func (l *Ledger) atOnce() int {
	if store.IsRemote(l.state) {
		return 64
	}
	return 16
}

// list takes a directory that is not there for an empty one.
func list(ctx context.Context, s store.Store, dir string, versioned func(string) bool) ([]store.Entry, error) {
	entries, err := s.List(ctx, dir, versioned)
	if fault.Missing(err) {
		return nil, nil
	}
	return entries, err
}

func (l *Ledger) inLedger(prefix string, number int) string {
	return store.Join(l.state, ledgerDir+"/"+nameOf(prefix, number))
}

func (l *Ledger) listReceipts() (present map[int]bool, _ error) {
	entries, err := list(l.ctx, l.store, store.Join(l.state, ledgerDir), nil)
	present = make(map[int]bool, len(entries))
	for _, entry := range entries {
		receipt, checkpoint := numberOf(receiptPrefix, entry.Name), numberOf(checkpointPrefix, entry.Name)
		present[receipt], l.number = true, max(l.number, receipt, checkpoint)
		if checkpoint > 0 {
			l.checkpoints = append(l.checkpoints, checkpoint)
		}
	}
	return present, err
}

func (l *Ledger) listStaging(ctx context.Context) (map[string]int64, error) {
	entries, err := list(ctx, l.store, store.Join(l.state, stagingDir), func(string) bool { return true })
	sizes := map[string]int64{}
	for _, entry := range entries {
		if entry.Kind == store.Regular {
			sizes[entry.Name] = entry.Version.Size
		}
	}
	return sizes, err
}

func (l *Ledger) checkpoint() int { return slices.Max(append([]int{0}, l.checkpoints...)) }

// readRecent checks all that the present state rests on, but decodes only the latest summary.
func (l *Ledger) readRecent(present map[int]bool) error {
	latest, err := readReceipt(l.ctx, l.store, l.inLedger(receiptPrefix, l.number), l.number)
	if err != nil {
		return err
	}
	for number := latest.summary.Base; number < l.number; number++ {
		if !present[number] {
			return damaged(l.inLedger(receiptPrefix, number), "is missing")
		}
	}

	first := max(l.checkpoint(), latest.summary.Base)
	recent := make([]*receipt, l.number-first+1)
	err = task.Each(l.ctx, l.atOnce(), len(recent), func(i int) (err error) {
		switch number := first + i; {
		case number == l.checkpoint():
			recent[i], err = readReceipt(l.ctx, l.store, l.inLedger(checkpointPrefix, number), number)
		case number == l.number:
			recent[i] = latest
		default:
			recent[i], err = readReceipt(l.ctx, l.store, l.inLedger(receiptPrefix, number), number)
		}
		return err
	})
	if err != nil {
		return err
	}
	for i, r := range recent[1:] {
		if r.summary.Previous != recent[i].summary.Token {
			return damaged(r.key, "belongs to another ledger than the receipt before it")
		}
	}

	if err := l.readUnfinished(latest); err != nil {
		return err
	}
	l.summary, l.recent = latest.summary, recent
	return nil
}

func (l *Ledger) readUnfinished(latest *receipt) error {
	if _, isOpen := l.staging[latest.summary.Token+"-"+markerName]; !isOpen {
		return nil
	}
	var unfinished changes
	if err := latest.decodeChanges(&unfinished); err != nil {
		return err
	}
	for _, m := range unfinished.Moves {
		if _, isStaged := l.staging[m.Staged]; isStaged {
			l.elsewhere[m.To] = l.inStaging(m.Staged)
		}
	}
	l.unfinished = &unfinished
	return nil
}

func (l *Ledger) inStaging(name string) string { return store.Join(l.state, stagingDir+"/"+name) }

// Load reads the deliveries, unless that has been done.
func (l *Ledger) Load() error {
	if l.deliveries != nil {
		return nil
	}
	deliveries := map[string]map[int]*Delivery{}
	for _, r := range l.recent {
		var changed struct {
			Deliveries map[string][]Delivery `json:"deliveries"`
		}
		if err := r.decodeChanges(&changed); err != nil {
			return err
		}
		for table, some := range changed.Deliveries {
			if deliveries[table] == nil {
				deliveries[table] = map[int]*Delivery{}
			}
			for i, d := range some {
				if !d.isSound() || l.Head(table) == nil {
					return damaged(r.key, "has a delivery that makes no sense")
				}
				deliveries[table][d.ID] = &some[i]
			}
		}
	}
	l.deliveries, l.recent = deliveries, nil
	return nil
}

// Number returns that of the latest receipt, which is 0 if there is none.
func (l *Ledger) Number() int { return l.number }

// IsUnfinished reports whether a commit was under way, or had been cut short, when the ledger was opened.
func (l *Ledger) IsUnfinished() bool { return l.unfinished != nil }

// Run returns the number that the call has in ranks and events.
func (l *Ledger) Run() int { return l.summary.Runs + 1 }

// Head returns that of a table for the caller to change, or nil if the ledger does not know the table.
func (l *Ledger) Head(table string) *Head { return l.summary.Heads[table] }

// Tables lists those that the ledger knows, by name.
func (l *Ledger) Tables() []string { return slices.Sorted(maps.Keys(l.summary.Heads)) }

// Deliveries returns those of a table by their ID. Like Delivery, it needs Load. Edit must come before any change.
func (l *Ledger) Deliveries(table string) []*Delivery {
	byID := func(a, b *Delivery) int { return cmp.Compare(a.ID, b.ID) }
	return slices.SortedFunc(maps.Values(l.deliveries[table]), byID)
}

// Delivery returns nil for an ID that is not known.
func (l *Ledger) Delivery(table string, id int) *Delivery { return l.deliveries[table][id] }

// Key returns where a file can be read now.
func (l *Ledger) Key(p Place) string {
	if key, isStaged := l.elsewhere[p]; isStaged {
		return key
	}
	return l.home(p)
}

func (l *Ledger) home(p Place) string { return store.Join(l.dirOf(p.Table, p.Side), string(p.Name)) }

func (l *Ledger) dirOf(table string, side Side) string {
	switch side {
	case Clean:
		return l.dirs[table].Clean
	case Trash:
		return l.dirs[table].Trash
	}
	return l.state
}

// History returns the events of all receipts, in order. Those before an adoption may be lost.
func (l *Ledger) History() ([]Event, error) {
	events := make([][]Event, l.number)
	err := task.Each(l.ctx, l.atOnce(), l.number, func(i int) error {
		var changed struct {
			Events []Event `json:"events"`
		}
		r, err := readReceipt(l.ctx, l.store, l.inLedger(receiptPrefix, i+1), i+1)
		if err == nil {
			err = r.decodeChanges(&changed)
		}
		if events[i] = changed.Events; fault.Is(err, fault.Unreadable) && i+1 < l.summary.Base {
			return nil
		}
		return err
	})
	return slices.Concat(events...), err
}
