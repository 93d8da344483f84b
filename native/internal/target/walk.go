package target

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"basalticred/native/internal/format"
	"basalticred/native/internal/vfs"
)

// A walker lists a tree one level at a time, with the directories of a level in parallel.
type walker struct {
	env *format.Env
	Options
	filter  filter
	pattern []string // of a glob, by segment

	mu sync.Mutex // guards what follows
	*Target
	found [][]File // each in order
	// unknown holds the files that are skipped for their names, and are not empty.
	unknown     []File
	tables      []table // that a glob reaches into
	next        []branch
	filteredOut bool
}

// A branch is a directory to be listed.
type branch struct {
	rel       string // empty, or ending in a slash
	positions []int  // in the pattern
	// hidden is the passed-over directory that the branch lies in. It is listed only to see if a warning is due.
	hidden string
}

func (w *walker) walk(positions []int) error {
	if err := w.checkEnclosingTable(); err != nil {
		return err
	}
	for level := []branch{{positions: positions}}; len(level) > 0; level, w.next = w.next, nil {
		slices.SortFunc(level, func(a, b branch) int { return strings.Compare(a.rel, b.rel) })
		if err := w.env.Each(len(level), func(i int) error { return w.visit(level[i]) }); err != nil {
			return err
		}
	}

	// A glob that matches nothing else is meant for the files without a known name.
	if w.pattern != nil && len(w.found) == 0 {
		w.Files = w.unknown
		w.Skipped = slices.DeleteFunc(w.Skipped, func(s Skipped) bool { return s.Reason.byName() })
	} else {
		// The runs are in order unless a directory has both files and branches, so the last sort has little to do.
		slices.SortFunc(w.found, func(a, b []File) int { return byPath(a[0], b[0]) })
		w.Files = slices.Concat(w.found...)
	}
	slices.SortFunc(w.Files, byPath)
	return nil
}

func byPath(a, b File) int { return strings.Compare(a.Rel, b.Rel) }

func (w *walker) locked(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

func (w *walker) visit(b branch) error {
	path := filepath.Join(w.Root, b.rel)
	wantsFiles := true
	if keys := keysOf(path); w.IsDir && b.hidden == "" {
		var contradicts bool
		contradicts, wantsFiles = w.filter.check(keys)
		if contradicts || w.Reject != nil && len(keys) > 0 && w.Reject(keys) {
			w.locked(func() { w.Pruned++ })
			return nil
		}
	}
	dir, err := w.env.FS.OpenDir(path)
	var entries []fs.DirEntry
	if err == nil {
		defer dir.Close()
		entries, err = dir.Entries()
	}
	if err != nil && (b.hidden != "" || vfs.Missing(err) && (b.rel != "" || !w.IsDir)) {
		return nil
	}
	if err == nil && b.hidden == "" {
		err = w.checkTable(path, entries)
	}
	if err != nil {
		return err
	}
	names, reasons := w.classify(b, entries)
	if !wantsFiles {
		w.locked(func() { w.filteredOut = w.filteredOut || len(names) > 0 })
		return nil
	}
	slices.Sort(names)
	const perTask = 2048
	return w.env.Each((len(names)+perTask-1)/perTask, func(i int) error {
		return w.add(dir, b, names[i*perTask:min((i+1)*perTask, len(names))], reasons)
	})
}

// classify queues a directory's branches, and notes what is hidden or a link. It returns the names
// of the other files that may be data, and the reason for each of those that is to be skipped.
func (w *walker) classify(b branch, entries []fs.DirEntry) (names []string, reasons map[string]Reason) {
	reasons = map[string]Reason{}
	for _, entry := range entries {
		name, isDir := entry.Name(), entry.IsDir()
		below, explicit := branch{hidden: b.hidden}, false
		if w.pattern != nil {
			below.positions, explicit = w.step(b.positions, name)
			complete := slices.Contains(below.positions, len(w.pattern))
			goesOn := slices.ContainsFunc(below.positions, func(at int) bool { return at < len(w.pattern) })
			if isDir && !goesOn || entry.Type().IsRegular() && !complete || len(below.positions) == 0 {
				continue
			}
		}
		if !explicit && isLitter(name) {
			continue
		}

		hidden := !explicit && isHidden(name, isDir)
		if isDir {
			below.rel = b.rel + name + "/"
			if hidden && b.hidden == "" {
				below.hidden = below.rel
			}
			if !slices.Contains(w.Exclude, filepath.Join(w.Root, below.rel)) {
				w.locked(func() { w.next = append(w.next, below) })
			}
			continue
		}

		switch read, reason := w.screen(entry, hidden || b.hidden != ""); {
		case read:
			names = append(names, name)
		case reason.byName():
			names, reasons[name] = append(names, name), reason
		case reason != "":
			w.locked(func() { w.Skipped = append(w.Skipped, Skipped{cmp.Or(b.hidden, b.rel+name), reason}) })
		}
	}
	return names, reasons
}

func (w *walker) add(dir *vfs.Dir, b branch, names []string, reasons map[string]Reason) error {
	files := make([]File, 0, len(names))
	root := strings.TrimSuffix(w.Root, "/") + "/"
	for _, name := range names {
		stat, err := dir.Stat(name)
		if vfs.Missing(err) {
			continue
		}
		if err != nil {
			return err
		}
		path := root + b.rel + name
		file := File{Path: path, Rel: path[len(root):], Stat: stat}
		if reason, skipped := reasons[name]; !skipped {
			files = append(files, file)
		} else if stat.Size > 0 {
			w.locked(func() {
				w.unknown = append(w.unknown, file)
				w.Skipped = append(w.Skipped, Skipped{file.Rel, reason})
			})
		}
	}
	if len(files) > 0 {
		w.locked(func() { w.found = append(w.found, files) })
	}
	return nil
}
