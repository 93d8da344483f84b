package target

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// A walker lists a tree one level at a time, with the directories of a level in parallel.
type walker struct {
	lister  Lister
	options Options
	wanted  partitionFilter
	pattern pattern // nil unless it is a glob

	mu       sync.Mutex // guards what follows
	snapshot *Snapshot
	found    [][]File   // by directory, each in order
	unknown  []File     // those that are skipped for their names alone
	tables   []tableDir // that a glob reaches into
	next     []branch
	// filteredOut is set once a data file has been left out for lacking a key of the partition filter.
	filteredOut bool
}

// A branch is a directory to be listed.
type branch struct {
	rel       string // empty, or ending in a slash
	positions []int  // in the pattern
	// hidden is the passed-over directory that the branch lies in. It is listed only to see if a warning is due.
	hidden string
}

func (w *walker) walk(root string) (err error) {
	s, run := w.snapshot, w.lister.Run
	if s.Root, err = w.lister.Store.Resolve(run.Context, root); err != nil {
		return err
	}
	if err := w.checkEnclosingTable(); err != nil {
		return err
	}
	for level := []branch{{positions: w.pattern.reach(nil, 0)}}; len(level) > 0; level, w.next = w.next, nil {
		slices.SortFunc(level, func(a, b branch) int { return strings.Compare(a.rel, b.rel) })
		if err := run.EachRequest(len(level), func(i int) error { return w.visit(level[i]) }); err != nil {
			return err
		}
	}

	if w.pattern != nil && len(w.found) == 0 {
		// A glob that matches nothing else is meant for the files without a known name.
		s.Files = w.unknown
		s.Skipped = slices.DeleteFunc(s.Skipped, func(skipped Skipped) bool { return skipped.Reason.byName() })
	} else {
		// This puts them in order unless a directory has both files and branches, so the last sort has little to do.
		slices.SortFunc(w.found, func(a, b []File) int { return byPath(a[0], b[0]) })
		s.Files = slices.Concat(w.found...)
	}
	slices.SortFunc(s.Files, byPath)
	return nil
}

func byPath(a, b File) int { return strings.Compare(a.Rel, b.Rel) }

func (w *walker) locked(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

// visit lists one directory, unless its keys rule it out.
func (w *walker) visit(b branch) error {
	dir := store.Join(w.snapshot.Root, b.rel)
	keys, hasAllKeys := KeysOf(dir), true
	if w.snapshot.IsDir && b.hidden == "" {
		var contradicts bool
		contradicts, hasAllKeys = w.wanted.check(keys)
		if contradicts || w.options.Reject != nil && len(keys) > 0 && w.options.Reject(keys) {
			w.locked(func() { w.snapshot.Pruned++ })
			return nil
		}
	}

	entries, err := w.list(b, dir)
	if err != nil {
		return err
	}
	// Entries are far smaller than files, and so quicker to sort.
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	files := make([]File, 0, len(entries))
	for _, entry := range entries {
		if w.consider(b, entry, keys) {
			files = append(files, w.fileOf(b, entry, keys))
		}
	}
	if len(files) == 0 {
		return nil
	}

	w.locked(func() {
		if hasAllKeys {
			w.found = append(w.found, files)
		} else {
			w.filteredOut = true
		}
	})
	return nil
}

// list returns a directory's entries. One that has gone since it was seen has none, and neither has
// a hidden one that we may not read.
func (w *walker) list(b branch, dir string) ([]store.Entry, error) {
	versioned := func(name string) bool {
		return b.hidden == "" && (w.pattern != nil || !isHidden(name, false))
	}
	entries, err := w.lister.Store.List(w.lister.Run.Context, dir, versioned)
	switch {
	case b.hidden != "" && fault.Skippable(err, dir), fault.Missing(err) && (b.rel != "" || !w.snapshot.IsDir):
		return nil, nil
	case err == nil && b.hidden == "":
		err = w.checkTable(dir, entries)
	}
	return entries, err
}

func (w *walker) fileOf(b branch, entry store.Entry, keys []Key) File {
	path := store.Join(w.snapshot.Root, b.rel+entry.Name)
	rel := path[len(path)-len(b.rel)-len(entry.Name):] // The two share their bytes.
	return File{Path: path, Rel: rel, Version: entry.Version, Partition: keys}
}

// consider reports whether an entry is a file to read. It queues a directory, and notes what it skips.
func (w *walker) consider(b branch, entry store.Entry, keys []Key) bool {
	positions, explicit, matches := w.match(b, entry)
	if !matches || !explicit && isLitter(entry.Name) {
		return false
	}
	hidden := !explicit && isHidden(entry.Name, entry.Kind == store.Directory)

	if entry.Kind == store.Directory {
		below := branch{rel: b.rel + entry.Name + "/", positions: positions, hidden: b.hidden}
		if hidden && b.hidden == "" {
			below.hidden = below.rel
		}
		if !slices.Contains(w.options.Exclude, store.Join(w.snapshot.Root, below.rel)) {
			w.locked(func() { w.next = append(w.next, below) })
		}
		return false
	}

	if w.options.Omit != nil && w.options.Omit.Match(b.rel+entry.Name) {
		return false
	}
	if w.options.Include != nil && !w.options.Include.Match(b.rel+entry.Name) {
		if !hidden && b.hidden == "" {
			w.locked(func() { w.snapshot.Unmatched = append(w.snapshot.Unmatched, b.rel+entry.Name) })
		}
		return false
	}
	read, reason := w.screen(entry, hidden || b.hidden != "")
	if reason != "" {
		w.locked(func() {
			w.snapshot.Skipped = append(w.snapshot.Skipped, Skipped{cmp.Or(b.hidden, b.rel+entry.Name), reason})
			if reason.byName() {
				w.unknown = append(w.unknown, w.fileOf(b, entry, keys))
			}
		})
	}
	return read
}
