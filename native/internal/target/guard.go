package target

import (
	"cmp"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// A TableGuard refuses to write into a table. Its own program would not see our files, or would delete them.
// Several goroutines may share one, if the failure of any fails them all.
type TableGuard struct {
	Lister  Lister
	checked sync.Map
}

// Check looks at a resolved directory, and at all those above it. root is the output that it lies in.
func (g *TableGuard) Check(dir, root string) error {
	for ; store.Within(dir, root) && g.take(dir); dir = store.Dir(dir) {
		entries, err := g.Lister.peek(dir)
		kind, kindErr := g.Lister.tableKind(dir, entries)
		if err = cmp.Or(err, kindErr, tableDir{dir, kind}.refuseWriting()); err != nil {
			return err
		}
	}

	var above []string
	for ; g.take(dir); dir = store.Dir(dir) {
		above = append(above, dir)
	}
	table, err := g.Lister.firstTable(above)
	return cmp.Or(err, table.refuseWriting())
}

// take reports whether a directory is still to be checked. The top of a store is its own parent, and so ends a climb.
func (g *TableGuard) take(dir string) bool {
	_, isTaken := g.checked.LoadOrStore(dir, nil)
	return !isTaken
}

func (t tableDir) refuseWriting() error {
	if t.kind == "" {
		return nil
	}
	return fault.New(fault.Value,
		"%s is %s table, which only its own library may write to. Use another directory", t.path, t.kind)
}
