// Package target turns a file, a directory or a glob into a list of data files with their Hive partition keys.
package target

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/vfs"
)

// A File is one data file of a target.
type File struct {
	// Path is absolute, and Rel is from the target's root, with slashes.
	Path string `json:"path"`
	Rel  string `json:"rel"`
	vfs.Stat
}

// A Target is a list of files, in byte order of their relative paths.
type Target struct {
	// Given is the target as the user wrote it.
	Given string
	// Root is the resolved directory that relative paths start from.
	Root  string
	IsDir bool
	Files []File
	// Pruned counts the topmost directories that were skipped.
	Pruned int
	// Skipped lists what may be data and is not among Files, in byte order.
	Skipped []Skipped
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
	// Quiet drops the warnings.
	Quiet bool
}

// List finds the files of a target.
func List(env *format.Env, given string, options Options) (*Target, error) {
	filter, err := parseFilter(options.PartitionFilter)
	if err = cmp.Or(err, registry.CheckFormat(env)); err != nil {
		return nil, err
	}
	if given == "" {
		return nil, fault.Errno(syscall.ENOENT, "", `the path is empty. Write "." for the current directory`)
	}
	t := &Target{Given: given}
	w := &walker{env: env, Options: options, Target: t, filter: filter}
	stat, isDir, err := env.FS.Stat(given)
	switch {
	case isDir:
		t.Root, t.IsDir = vfs.Resolve(given), true
		err = w.walk(nil)
	case options.Inventory && err == nil:
		err = fault.Errno(syscall.ENOTDIR, given, "%s is a file, but a lake is a directory", given)
	case err == nil:
		dir, name := filepath.Split(given)
		t.Root = vfs.Resolve(dir)
		t.Files = []File{{Path: filepath.Join(t.Root, name), Rel: name, Stat: stat}}
	case vfs.Missing(err) && strings.ContainsAny(given, wildcards) && !options.Inventory:
		err = w.glob(given)
	}
	if err != nil {
		return nil, err
	}
	return t, w.conclude()
}

func (w *walker) conclude() error {
	slices.SortFunc(w.Skipped, func(a, b Skipped) int { return strings.Compare(a.Rel, b.Rel) })
	w.Skipped = slices.Compact(w.Skipped)
	empty := len(w.Files) == 0
	if empty && w.Pruned == 0 && !w.filteredOut && !w.Inventory {
		return w.noDataFiles()
	}
	if w.Quiet {
		return nil
	}

	notes := &w.env.Notes
	for _, skipped := range w.Skipped {
		notes.Add(skipped.Reason.warning(), skipped.Rel)
	}
	w.warnOfTables()
	if len(w.filter) > 0 && !w.IsDir {
		notes.Add("partition_filter has no effect on a file or a glob, only on a directory")
	}
	if empty && !w.Inventory {
		notes.Add("every partition is pruned, so no file is read. Check partition_filter and the rules on keys for",
			w.Given)
	}
	return nil
}

func (w *walker) noDataFiles() error {
	message := w.Given + " has no data files. The known extensions are " + strings.Join(registry.Extensions(), ", ")
	for _, skipped := range w.Skipped {
		if advice := skipped.Reason.advice(); !strings.Contains(message, advice) {
			message += fmt.Sprintf(". %s is passed over, as it %s. %s", skipped.Rel, skipped.Reason, advice)
		}
	}
	return fault.Errno(syscall.ENOENT, w.Given, "%s", message)
}

// Size returns the bytes of the files.
func Size(files []File) (size int64) {
	for _, file := range files {
		size += file.Size
	}
	return size
}
