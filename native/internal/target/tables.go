package target

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
)

// refuseTable fails if a directory is a Delta or Iceberg table.
func (w *walker) refuseTable(path string, entries []fs.DirEntry) error {
	if w.Inventory || !w.IsDir {
		return nil
	}
	describesIceberg := func(e fs.DirEntry) bool { return strings.Contains(e.Name(), ".metadata.json") }
	for _, entry := range entries {
		kind := "a Delta"
		if entry.Name() == "metadata" && slices.ContainsFunc(w.entriesOf(path+"/metadata"), describesIceberg) {
			kind = "an Iceberg"
		} else if entry.Name() != "_delta_log" {
			continue
		}
		return fault.New(
			fault.Value,
			"%s is %s table, whose files include deleted rows. Read it with its own library, "+
				"and pass the result to filter_table, filter_batches or validate",
			path,
			kind,
		)
	}
	return nil
}

// refuseEnclosingTable fails if the root is a partition, or the data directory, of such a table.
func (w *walker) refuseEnclosingTable() error {
	for dir := w.Root; w.IsDir && !w.Inventory; {
		if _, isKey := parseKey(filepath.Base(dir)); !isKey && filepath.Base(dir) != "data" {
			break
		}
		dir = filepath.Dir(dir)
		if err := w.refuseTable(dir, w.entriesOf(dir)); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) entriesOf(path string) []fs.DirEntry {
	entries, _ := w.env.FS.List(path) // What cannot be listed is not known to be a table.
	return entries
}
