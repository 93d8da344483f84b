package target

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// A tableDir is a directory that another program manages, in which not every row of every file is live.
type tableDir struct {
	path string
	kind string // with its article
}

const delta, iceberg, hudi = "a Delta", "an Iceberg", "a Hudi"

// notItsRows says why the files of a kind of table are not read as any others, and what to do.
func notItsRows(kind string) string {
	return kind + " table, whose files include deleted rows. " + map[string]string{
		delta: "To read its rows, give its directory as the target or in a list of targets",
		iceberg: "To read its rows, load it with pyiceberg, which the extra basaltic-red[iceberg] installs, " +
			"and give the table as the target",
		hudi: "Read it with its own library, and pass the result to filter_table, filter_batches or validate",
	}[kind]
}

// errIsDelta ends the walk of a target that is the very directory of a Delta table.
var errIsDelta = errors.New("the target is a Delta table")

// tableKind returns the kind of table that a directory is, or is a partition of, or else "".
func (l Lister) tableKind(dir string, entries []store.Entry) (string, error) {
	if slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Name == "_delta_log" }) {
		return delta, nil // It may keep the metadata of the others too, for their readers.
	}
	for _, entry := range entries {
		switch name := entry.Name; {
		case name == ".hoodie" || strings.HasPrefix(name, ".hoodie_partition_metadata"):
			return hudi, nil
		case name == "metadata":
			described, err := l.peek(store.Join(dir, name))
			if err != nil || slices.ContainsFunc(described, isIcebergVersion) {
				return iceberg, err
			}
		}
	}
	return "", nil
}

var icebergVersion = regexp.MustCompile(`^v?\d.*\.metadata\.json`)

func isIcebergVersion(e store.Entry) bool { return icebergVersion.MatchString(e.Name) }

// marks are the directories that make the one above them a table, in the order in which they count.
var marks = []struct{ name, kind string }{{"_delta_log", delta}, {".hoodie", hudi}, {"metadata", iceberg}}

// firstTable returns the first of some directories that is a table. Its kind is "" if none is.
// It asks for all their marks at once and lists none of them, as they may be huge.
func (l Lister) firstTable(dirs []string) (tableDir, error) {
	found := make([]tableDir, len(dirs)*len(marks))
	err := l.Run.EachRequest(len(found), func(i int) error {
		dir, mark := dirs[i/len(marks)], marks[i%len(marks)]
		entries, err := l.peek(store.Join(dir, mark.name))
		if len(entries) > 0 && (mark.kind != iceberg || slices.ContainsFunc(entries, isIcebergVersion)) {
			found[i] = tableDir{dir, mark.kind}
		}
		return err
	})
	return cmp.Or(found...), err
}

// peek lists a directory beside or above a target. One that we may not see is not known to be a table.
func (l Lister) peek(dir string) ([]store.Entry, error) {
	entries, err := l.Store.List(l.Run.Context, dir, nil)
	if fault.Skippable(err, dir) || fault.Is(err, fault.Refused) {
		return nil, nil
	}
	return entries, err
}

// checkTable refuses a walk of a table's directory. A glob may go on, as it can be meant for the files themselves.
func (w *walker) checkTable(dir string, entries []store.Entry) error {
	if w.options.Inventory {
		return nil
	}
	kind, err := w.lister.tableKind(dir, entries)
	switch {
	case err != nil || kind == "":
	case w.snapshot.IsDir && kind == delta && dir == w.snapshot.Root && w.lister.Describer != nil && w.options.Tables:
		return errIsDelta
	case w.snapshot.IsDir && !w.options.Tables:
		return fault.New(fault.Value, "%s is %s table, and this call takes only files and directories", dir, kind)
	case w.snapshot.IsDir:
		return fault.New(fault.Value, "%s is %s", dir, notItsRows(kind))
	default:
		w.locked(func() { w.tables = append(w.tables, tableDir{dir, kind}) })
	}
	return err
}

// spreadingName is that of the directories over which Delta, or else Iceberg, spreads files at random.
var spreadingName = regexp.MustCompile(`^([[:alnum:]]{2}|[01]{4}|[01]{8})$`)

// mayBeInTable reports whether a directory is named as a table's partitions or data are.
func mayBeInTable(dir string) bool {
	name := store.Base(dir)
	_, isKey := parseKey(name)
	return store.Dir(dir) != dir && (isKey || name == "data" || spreadingName.MatchString(name))
}

// checkEnclosingTable is checkTable for a root that is a partition, or the data directory, of a table.
func (w *walker) checkEnclosingTable() error {
	for dir := w.snapshot.Root; !w.options.Inventory && mayBeInTable(dir); {
		dir = store.Dir(dir)
		entries, err := w.lister.peek(dir)
		if err = cmp.Or(err, w.checkTable(dir, entries)); err != nil {
			return err
		}
	}
	return nil
}

// warnIfInTable is for a dataset or a list of files, whose maker may have taken them from a table's directory.
func (l Lister) warnIfInTable(given, dir string) error {
	for ; ; dir = store.Dir(dir) {
		entries, err := l.peek(dir)
		kind, kindErr := l.tableKind(dir, entries)
		if kind != "" {
			l.Run.Notes.Add(given+" has files of "+notItsRows(kind)+". This is about", dir)
		}
		if err = cmp.Or(err, kindErr); err != nil || kind != "" || !mayBeInTable(dir) {
			return err
		}
	}
}

// warnIfFileOfTable is for a file that is named on its own.
func (l Lister) warnIfFileOfTable(s *Snapshot) error {
	if match, known := l.Formats.ByName(s.Files[0].Rel); !known || !match.Parquet {
		return nil
	}
	dirs := []string{s.Root}
	for dir := s.Root; mayBeInTable(dir); dir = store.Dir(dir) {
		dirs = append(dirs, store.Dir(dir))
	}
	table, err := l.firstTable(dirs)
	if table.kind != "" {
		l.Run.Notes.Add("the file is part of "+notItsRows(table.kind)+". This is about", table.path)
	}
	return err
}

// warnOfTables names the tables that a glob has taken files from.
func (w *walker) warnOfTables() {
	for _, t := range w.tables {
		if slices.ContainsFunc(w.snapshot.Files, func(f File) bool { return store.Within(f.Path, t.path) }) {
			w.lister.Run.Notes.Add("the glob reaches into "+notItsRows(t.kind)+". This is about", t.path)
		}
	}
}
