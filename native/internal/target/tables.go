package target

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/vfs"
)

// A table is a directory that another program manages, in which not every row of every file is live.
type table struct {
	path string
	kind string // with its article
}

const notItsRows = "table, whose files include deleted rows. Read it with its own library, " +
	"and pass the result to filter_table, filter_batches or validate"

// tableKind returns the kind of table that a directory is, or is a partition of, or else "".
func (w *walker) tableKind(path string, entries []fs.DirEntry) string {
	describesIceberg := func(e fs.DirEntry) bool { return strings.Contains(e.Name(), ".metadata.json") }
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "_delta_log":
			return "a Delta"
		case name == ".hoodie" || strings.HasPrefix(name, ".hoodie_partition_metadata"):
			return "a Hudi"
		case name == "metadata" && slices.ContainsFunc(w.entriesOf(path+"/metadata"), describesIceberg):
			return "an Iceberg"
		}
	}
	return ""
}

// checkTable refuses a walk of a table's directory. A glob may go on, as it can be meant for the files themselves.
func (w *walker) checkTable(path string, entries []fs.DirEntry) error {
	if w.Inventory {
		return nil
	}
	kind := w.tableKind(path, entries)
	switch {
	case kind == "":
	case w.IsDir:
		return fault.New(fault.Value, "%s is %s %s", path, kind, notItsRows)
	default:
		w.locked(func() { w.tables = append(w.tables, table{path, kind}) })
	}
	return nil
}

// checkEnclosingTable is checkTable for a root that is a partition, or the data directory, of a table.
func (w *walker) checkEnclosingTable() error {
	for dir := w.Root; !w.Inventory; {
		if _, isKey := parseKey(filepath.Base(dir)); !isKey && filepath.Base(dir) != "data" {
			break
		}
		dir = filepath.Dir(dir)
		if err := w.checkTable(dir, w.entriesOf(dir)); err != nil {
			return err
		}
	}
	return nil
}

// warnOfTables names the tables that a glob has taken files from.
func (w *walker) warnOfTables() {
	for _, t := range w.tables {
		if slices.ContainsFunc(w.Files, func(f File) bool { return vfs.Within(f.Path, t.path) }) {
			w.env.Notes.Add("the glob reaches into "+t.kind+" "+notItsRows+". This is about", t.path)
		}
	}
}

func (w *walker) entriesOf(path string) []fs.DirEntry {
	entries, _ := w.env.FS.List(path) // What cannot be listed is not known to be a table.
	return entries
}
