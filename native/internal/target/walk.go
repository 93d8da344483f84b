package target

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"basalticred/native/internal/format"
	"basalticred/native/internal/format/registry"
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
	found       [][]File // each in order
	next        []branch
	leftOut     []string
	filteredOut bool
}

// A branch is a directory to be listed.
type branch struct {
	rel       string // empty, or ending in a slash
	positions []int  // in the pattern
	// hidden is the passed-over directory that the branch lies in. It is listed only to see if a warning is due.
	hidden string
}

// wellKnown are the hidden names that are passed over without a word.
var wellKnown = []string{
	"_gold_metadata.json", "_temporary", "_delta_log", "_spark_metadata", "_symlink_format_manifest",
	"__MACOSX", "__pycache__",
	".git", ".hg", ".svn", ".venv", ".ipynb_checkpoints", ".idea", ".vscode", ".Trash", ".snapshot", ".dvc", ".cache",
}

// unsupported are the extensions of data that a user may expect to be read.
var unsupported = []string{".xls", ".xlsb", ".xlsm", ".ods", ".gz", ".zst", ".bz2", ".xz", ".zip", ".lz4", ".snappy"}

func isHidden(name string, isDir bool) bool {
	_, isKey := parseKey(name)
	return name[0] == '.' || name[0] == '_' && !(isDir && isKey)
}

func (w *walker) walk(positions []int) error {
	if err := w.refuseEnclosingTable(); err != nil {
		return err
	}
	for level := []branch{{positions: positions}}; len(level) > 0; level, w.next = w.next, nil {
		slices.SortFunc(level, func(a, b branch) int { return strings.Compare(a.rel, b.rel) })
		if err := w.env.Each(len(level), func(i int) error { return w.visit(level[i]) }); err != nil {
			return err
		}
	}
	// The runs are in order unless a directory has both files and branches, so the last sort has little to do.
	slices.SortFunc(w.found, func(a, b []File) int { return byPath(a[0], b[0]) })
	w.Files = slices.Concat(w.found...)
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
		err = w.refuseTable(path, entries)
	}
	if err != nil {
		return err
	}
	names := w.classify(b, entries)
	if !wantsFiles {
		w.locked(func() { w.filteredOut = w.filteredOut || len(names) > 0 })
		return nil
	}
	slices.Sort(names)
	const perTask = 2048
	return w.env.Each((len(names)+perTask-1)/perTask, func(i int) error {
		return w.add(dir, b, names[i*perTask:min((i+1)*perTask, len(names))])
	})
}

// classify queues a directory's branches, notes what is left out, and returns the names of its data files.
func (w *walker) classify(b branch, entries []fs.DirEntry) (names []string) {
	for _, entry := range entries {
		name, isDir := entry.Name(), entry.IsDir()
		hidden, below := isHidden(name, isDir), branch{hidden: b.hidden}
		if w.pattern != nil {
			var explicit bool
			below.positions, explicit = w.step(b.positions, name)
			complete := slices.Contains(below.positions, len(w.pattern))
			goesOn := slices.ContainsFunc(below.positions, func(at int) bool { return at < len(w.pattern) })
			hidden = hidden && !explicit
			if isDir && !goesOn || entry.Type().IsRegular() && !complete || len(below.positions) == 0 {
				continue
			}
		}
		if hidden && (slices.Contains(wellKnown, name) || strings.HasPrefix(name, "._")) {
			continue
		}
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
		_, isData := registry.ByName(w.env, name)
		visible := !hidden && b.hidden == ""
		switch {
		case isData && visible && entry.Type().IsRegular():
			names = append(names, name)
		case isData || visible && mayLeadToData(entry):
			w.locked(func() { w.leftOut = append(w.leftOut, cmp.Or(b.hidden, b.rel+name)) })
		}
	}
	return names
}

func mayLeadToData(entry fs.DirEntry) bool {
	extension := strings.ToLower(filepath.Ext(entry.Name()))
	return entry.Type()&fs.ModeSymlink != 0 || slices.Contains(unsupported, extension)
}

func (w *walker) add(dir *vfs.Dir, b branch, names []string) error {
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
		files = append(files, File{Path: path, Rel: path[len(root):], Stat: stat})
	}
	if len(files) > 0 {
		w.locked(func() { w.found = append(w.found, files) })
	}
	return nil
}
