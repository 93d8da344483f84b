package pipeline

import (
	"cmp"
	"maps"
	"slices"

	"basalticred/native/internal/ledger"
	"basalticred/native/internal/target"
)

// A table is a design within a call.
type table struct {
	*design
	gate   *gate
	source string
	dirs   ledger.Dirs
	// parents are the tables that it refers to, which may include itself. paths are the files that it does.
	parents, paths []string
	termsDigest    string
	// fixing is as in a past, once a replay has come to its fix.
	fixing string
	// head is the ledger's. A table that has never run has one that the ledger does not know.
	head *ledger.Head
	// isMigrated is set once this call has rewritten its files.
	isMigrated bool
}

func (g *gate) newTable(terms Terms) (t *table, err error) {
	t = &table{gate: g}
	if t.design, err = g.Contract.design(g.Opener, terms); err != nil {
		return nil, err
	}
	resolve := func(key, path string) string {
		resolved, problem := g.Opener.Store.Resolve(g.Opener.Run.Context, path)
		g.claims, err = append(g.claims, claim{resolved, t.place(key), key == "source"}), cmp.Or(err, problem)
		return resolved
	}
	t.termsDigest = t.digest()
	t.source = resolve("source", terms.Places.Source)
	t.dirs = ledger.Dirs{Clean: resolve("clean", terms.Places.Clean), Trash: resolve("trash", terms.Places.Trash)}

	for _, query := range slices.Sorted(maps.Keys(terms.Places.Subqueries)) {
		t.parents = append(t.parents, terms.Places.Subqueries[query].Tables...)
		t.paths = append(t.paths, terms.Places.Subqueries[query].Paths...)
	}
	slices.Sort(t.parents)
	t.parents = slices.Compact(t.parents)
	return t, err
}

// enter makes the table known to the ledger, and its deliveries ready to be changed.
func (t *table) enter() error {
	g := t.gate
	if g.ledger.Head(t.Name) == nil {
		guard := target.TableGuard{Lister: g.Opener.Lister()}
		if err := cmp.Or(guard.Check(t.dirs.Clean, t.dirs.Clean), guard.Check(t.dirs.Trash, t.dirs.Trash)); err != nil {
			return err
		}
		g.ledger.Start(t.Name, t.head)
	}
	t.head.Clean, t.head.Trash = t.locations()
	return g.ledger.Load()
}

func (t *table) deliveries() []*ledger.Delivery { return t.gate.ledger.Deliveries(t.Name) }

func (t *table) edit(d *ledger.Delivery) { t.gate.ledger.Edit(t.Name, d) }

func (t *table) placeOf(side ledger.Side, name ledger.Name) ledger.Place {
	return ledger.Place{Table: t.Name, Side: side, Name: name}
}

func (t *table) findHead() {
	if t.head = t.gate.ledger.Head(t.Name); t.head == nil {
		t.head = &ledger.Head{Shape: t.shape(), Since: t.gate.Now}
	}
}
