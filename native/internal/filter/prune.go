package filter

import (
	"slices"
	"sync"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// NewPruned lists a target without the partitions whose keys break an error rule that names only keys,
// and compiles the rules for it.
func NewPruned(
	opener *input.Opener, settings Settings, given string, options target.Options,
) (*Filter, *target.Snapshot, error) {
	snapshot, err := listPruned(opener, settings, given, options)
	if err != nil {
		return nil, nil, err
	}
	f, err := New(opener, settings, given, snapshot.Files)
	if fault.Is(err, fault.Rule) && snapshot.Pruned > 0 { // Only the pruned branches may have the key or column.
		options.Quiet = true
		if whole, listErr := opener.List(given, options); listErr == nil {
			if again, againErr := New(opener, settings, given, whole.Files); againErr == nil {
				return again, snapshot, nil
			}
		}
	}
	return f, snapshot, err
}

func listPruned(o *input.Opener, settings Settings, given string, options target.Options) (*target.Snapshot, error) {
	if settings.OnMissing == rule.MissingBuiltIn {
		return o.List(given, options)
	}
	p := &pruner{opener: o, settings: settings, columns: map[string]bool{}, assumed: map[string]bool{}}
	pruning := options
	pruning.Reject = p.rejects
	for {
		snapshot, err := o.List(given, pruning)
		if err != nil {
			return nil, err
		}
		if again, err := p.reconsider(snapshot, options); !again {
			return snapshot, err
		}
		o.Run.Notes.Drain() // They are about a listing that no longer holds.
	}
}

// A pruner judges directories by their keys. In `region == west` it has to assume
// that west is text and not a column, as no file is open yet.
type pruner struct {
	opener   *input.Opener
	settings Settings
	columns  map[string]bool // words that turned out to be columns

	mu      sync.Mutex
	assumed map[string]bool // words that were taken for text in pruning something
}

type keysAndColumns struct {
	Known
	isKey func(string) bool
}

func (k keysAndColumns) Has(name string) bool { return k.isKey(name) || k.Known[name] }

func (p *pruner) rejects(keys []target.Key) bool {
	isKey := func(name string) bool {
		return slices.ContainsFunc(keys, func(key target.Key) bool {
			return column.Fold(key.Name) == column.Fold(name)
		})
	}
	for i, r := range p.settings.Rules {
		// A rule that cannot be judged on keys alone prunes nothing. Its mistakes are reported later.
		options := p.settings.options()
		options.OnMissing, options.First = rule.MissingSkips, i
		set, err := rule.Compile([]rule.Rule{r}, options, keysAndColumns{p.columns, isKey})
		if err != nil {
			continue
		}
		set = set.Only(isKey)
		if rejectsKeys(p.opener, set, keys) {
			p.mu.Lock()
			defer p.mu.Unlock()
			for _, word := range set.BareWords() {
				p.assumed[word] = true
			}
			return true
		}
	}
	return false
}

// reconsider reports whether a word that was taken for text is a column of the files that are left,
// or of any if none is.
func (p *pruner) reconsider(snapshot *target.Snapshot, options target.Options) (changed bool, err error) {
	if len(p.assumed) == 0 {
		return false, nil
	}
	options.Quiet = true
	if len(snapshot.Files) == 0 {
		if whole, err := p.opener.List(snapshot.Given, options); err == nil {
			snapshot = whole
		} else if !fault.Missing(err) {
			return false, err
		}
	}

	finder := newColumnFinder(p.opener, snapshot.Given, snapshot.Files)
	for word := range p.assumed {
		if finder.Has(word) && !p.columns[word] {
			p.columns[word], changed = true, true
		}
	}
	return changed && finder.fatal == nil, finder.fatal
}
