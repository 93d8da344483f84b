package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/store"
)

// relative returns the way from one key to another.
func relative(from, to string) string {
	up := ""
	for ; !store.Within(to, from); from = store.Dir(from) {
		if up += "../"; store.Dir(from) == from {
			return to
		}
	}
	return up + strings.TrimPrefix(to[len(from):], "/")
}

func (t *table) locations() (clean, trash ledger.Location) {
	locate := func(dir, written string) ledger.Location {
		way := strings.ToValidUTF8(relative(t.gate.state, dir), "?")
		return ledger.Location{FromState: way, Written: catalog.Digest(written)}
	}
	return locate(t.dirs.Clean, t.Places.CleanAsWritten), locate(t.dirs.Trash, t.Places.TrashAsWritten)
}

func (t *table) checkOutput(key string, was, now ledger.Location) error {
	if t.head.LastID == 0 || was.FromState == now.FromState || was.Written == now.Written {
		return nil
	}
	return t.gate.Contract.mistake(t.place(key),
		"it was %s, as seen from the state directory, and an output cannot be renamed. Put that back", was.FromState)
}

// checkNames refuses a contract that has lost track of what the ledger knows, and gives each table its head.
func (g *gate) checkNames() error {
	for _, t := range g.tables {
		t.findHead()
		clean, trash := t.locations()
		err := cmp.Or(t.checkOutput("clean", t.head.Clean, clean), t.checkOutput("trash", t.head.Trash, trash))
		if err != nil {
			return err
		}
	}

	for _, name := range g.ledger.Tables() {
		head := g.ledger.Head(name)
		if _, err := g.table(name); err == nil || head.LastID == 0 {
			continue
		}
		heir := slices.IndexFunc(g.tables, func(t *table) bool {
			clean, trash := t.locations()
			return clean.FromState == head.Clean.FromState || trash.FromState == head.Trash.FromState
		})
		if heir >= 0 {
			return g.Contract.mistake(g.tables[heir].place(""), "its outputs are those of the table %q, and a table "+
				"cannot be renamed. Put that name back", name)
		}
		if head.Totals.Held > 0 {
			return g.Contract.mistake("table."+name,
				"it has been removed, but has held files. Put it back, and resolve them first")
		}
	}
	return nil
}
