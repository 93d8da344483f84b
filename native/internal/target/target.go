// Package target lists what a user names into a snapshot of data files.
// That is a file, a directory, a glob, a version of a table, or a list of those.
package target

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// A File is one data file of a snapshot.
type File struct {
	// Path is its resolved key, and Rel is from the snapshot's root.
	Path string `json:"path"`
	Rel  string `json:"rel"`
	// Version is the one that was listed. It is zero for a file that was not.
	Version   store.Version `json:"version"`
	Partition []Key         `json:"partition,omitempty"`

	// Table is nil unless the file is part of one. Only then is the rest set.
	Table *Table `json:"table,omitempty"`
	// Constants holds, by the name of a column, the value that every row has if the file does not store that column:
	// the typed value of a partition, or a default. It is the bytes of one value of the column's Arrow type.
	Constants map[string][]byte `json:"constants,omitempty"`
	// StoredRows, unless nil, is how many rows the table has noted for the file, deleted ones included.
	StoredRows *int64 `json:"stored_rows,omitempty"`
	// Deleted, unless nil, is a bitmap of the rows that are no longer in the table, compressed with zlib.
	Deleted []byte `json:"deleted,omitempty"`
}

// A Snapshot holds the files that a target had when it was listed. Those of a directory or a glob are
// in byte order of their relative paths. Those of a table are in its order, and those of a list in its members'.
//
// INVARIANT: no two files have the same Path.
type Snapshot struct {
	// Given is the target as the user wrote it.
	Given string
	// Root is the resolved directory that relative paths start from. A stream or a list may have none.
	Root  string
	IsDir bool
	Files []File
	// Pruned counts the topmost directories that were left out for their keys.
	Pruned int
	// Skipped lists what may be data and is not among Files, in byte order.
	Skipped []Skipped
	// Unmatched holds the relative paths of the visible files that neither Include nor Omit matches, in any order.
	Unmatched []string

	// Table is set for a version of a table, and Name is then what the Describer knows it as.
	Table *Table
	Name  string
	// Members is set for a list. Their files have their own relative paths.
	Members []*Snapshot

	// live holds the paths of all files of a table, also those that a partition filter has left out.
	live   map[string]bool
	isFile bool
}

// A Lister lists the targets of one call.
type Lister struct {
	Run     *task.Run
	Store   store.Store
	Formats registry.Formats
	// Describer is nil if every target is a path.
	Describer Describer
}

// Options narrow a listing.
type Options struct {
	// PartitionFilter is a path of key=value pairs, or empty.
	PartitionFilter string
	// Reject, unless nil, prunes the directories for whose keys it returns true. It is called concurrently.
	Reject func(keys []Key) bool
	// Exclude lists resolved directories to leave out.
	Exclude []string
	// Inventory is for maps: the target must be a directory, and may be empty or a table of another program.
	Inventory bool
	// Landing is for a contract's source, which may be empty and is no glob. It has every visible file, whatever its
	// format, whose relative path Include matches and Omit does not.
	Landing       bool
	Include, Omit Patterns
	// Quiet drops the warnings.
	Quiet bool
	// Tables lets the target be a table. The caller must then take its rows from package input, and never take
	// a file for a delivery: the next version may have the same rows in other files.
	Tables bool
}

func (o Options) mayBeEmpty() bool { return o.Inventory || o.Landing }

// List finds the files of a target.
func (l Lister) List(given string, options Options) (*Snapshot, error) {
	s, err := l.list(given, options)
	if err == nil && len(s.Files) == 0 && !options.mayBeEmpty() && !options.Quiet {
		l.Run.Notes.Add(
			"every partition is pruned, so no file is read. Check partition_filter and the rules on keys for", s.Given)
	}
	if err == nil && s.isFile && !options.Quiet {
		err = l.warnIfFileOfTable(s)
	}
	return s, err
}

func (l Lister) list(given string, options Options) (*Snapshot, error) {
	if l.IsDescribed(given) {
		return l.listDescribed(given, given, options)
	}
	wanted, err := parsePartitionFilter(options.PartitionFilter)
	if err != nil {
		return nil, err
	}
	if given == "" {
		return nil, fault.Refuse(syscall.ENOENT, "", `the path is empty. Write "." for the current directory`)
	}

	w := &walker{lister: l, options: options, wanted: wanted, snapshot: &Snapshot{Given: given}}
	info, err := l.Store.Stat(l.Run.Context, given)
	switch {
	case info.Kind == store.Directory:
		w.snapshot.IsDir = true
		err = w.walk(given)
	case options.Inventory && err == nil:
		err = NotALake(given)
	case err == nil:
		err = w.single(given, info.Version)
	case fault.Missing(err) && strings.ContainsAny(given, wildcards) && !options.mayBeEmpty():
		err = w.glob(given)
	}
	if err == errIsDelta {
		return l.listDescribed(given, w.snapshot.Root, options)
	}
	if err != nil {
		return nil, err
	}
	return w.snapshot, w.conclude()
}

// NotALake is the error for a file that is given where only a directory will do.
func NotALake(given string) error {
	return fault.Refuse(syscall.ENOTDIR, given, "%s is a file, but a lake is a directory", given)
}

// single lists one file, whose own name stays as it is even if that is a link.
func (w *walker) single(given string, version store.Version) (err error) {
	dir, name := store.Split(given)
	s := w.snapshot
	s.isFile = true
	s.Root, err = w.lister.Store.Resolve(w.lister.Run.Context, dir)
	s.Files = []File{{Path: store.Join(s.Root, name), Rel: name, Version: version, Partition: KeysOf(s.Root)}}
	return err
}

// conclude fails if nothing was found, and otherwise warns of what was left out.
func (w *walker) conclude() error {
	s := w.snapshot
	s.sortSkipped()
	if len(s.Files) == 0 && !w.options.mayBeEmpty() && s.Pruned == 0 && !w.filteredOut {
		return s.noDataFiles()
	}
	if w.options.Quiet {
		return nil
	}

	notes := &w.lister.Run.Notes
	for _, skipped := range s.Skipped {
		notes.Add(skipped.Reason.warning(), skipped.Rel)
	}
	w.warnOfTables()
	if len(w.wanted) > 0 && !s.IsDir {
		notes.Add("partition_filter has no effect on a file or a glob, only on a directory")
	}
	return nil
}

func (s *Snapshot) sortSkipped() {
	slices.SortFunc(s.Skipped, func(a, b Skipped) int { return strings.Compare(a.Rel, b.Rel) })
	s.Skipped = slices.Compact(s.Skipped)
}

func (s *Snapshot) noDataFiles() error {
	message := s.Given + " has no data files. The known extensions are " + strings.Join(registry.Extensions(), ", ")
	for _, skipped := range s.Skipped {
		if advice := skipped.Reason.advice(); !strings.Contains(message, advice) {
			message += fmt.Sprintf(". %s is passed over, as it %s. %s", skipped.Rel, skipped.Reason, advice)
		}
	}
	return fault.Refuse(syscall.ENOENT, s.Given, "%s", message)
}

// Paths names each file for Python. A path that is not UTF-8 is spelled out, or JSON could make two the same.
func (s *Snapshot) Paths() []string {
	paths := make([]string, len(s.Files))
	for i, file := range s.Files {
		if paths[i] = file.Path; !utf8.ValidString(file.Path) {
			paths[i] = strconv.Quote(file.Path)
		}
	}
	return paths
}

// Size returns the bytes of the files.
func Size(files []File) (size int64) {
	for _, file := range files {
		size += file.Version.Size
	}
	return size
}
