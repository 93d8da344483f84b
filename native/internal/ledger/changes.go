package ledger

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"basalticred/native/internal/store"
)

// An edit is what a delivery had before the call changed it.
type edit struct {
	table  string
	places []Place
}

func placesOf(table string, d *Delivery) (places []Place) {
	for _, file := range d.Files {
		places = append(places, Place{table, file.Side, file.Name})
	}
	if d.Kept != "" {
		places = append(places, Place{table, State, d.Kept})
	}
	return places
}

// Restart makes the next receipt a base, which has every delivery. With forget, that is none so far.
func (l *Ledger) Restart(forget bool) {
	l.summary.Base, l.committed = l.number+1, nil
	if forget {
		l.deliveries, l.summary.Heads = map[string]map[int]*Delivery{}, map[string]*Head{}
		l.unfinished, l.elsewhere = nil, map[Place]string{}
	}
}

// RunAfter makes sure that the call's number is above one that a delivery has in its rank.
func (l *Ledger) RunAfter(run int) { l.summary.Runs = max(l.summary.Runs, run) }

// Start makes a table known.
func (l *Ledger) Start(table string, head *Head) { l.summary.Heads[table] = head }

// Edit comes before a change to a delivery. One that is new becomes part of the table.
func (l *Ledger) Edit(table string, d *Delivery) {
	if _, isEdited := l.before[d]; isEdited {
		return
	}
	if l.before == nil {
		l.before = map[*Delivery]edit{}
	}

	e := edit{table: table}
	if l.Delivery(table, d.ID) == d {
		e.places = placesOf(table, d)
	}
	l.before[d] = e
	l.Assume(table, d)
}

// Forget takes a delivery out of a ledger that is being rebuilt, and leaves its files alone.
func (l *Ledger) Forget(table string, id int) { delete(l.deliveries[table], id) }

// Assume puts a delivery into a ledger that is being rebuilt. Its files are in their places already.
func (l *Ledger) Assume(table string, d *Delivery) {
	if l.deliveries[table] == nil {
		l.deliveries[table] = map[int]*Delivery{}
	}
	l.deliveries[table][d.ID] = d
}

// Note adds to the history.
func (l *Ledger) Note(e Event) { l.events = append(l.events, e) }

// StagingPrefix returns what the key of each staged file must start with.
func (l *Ledger) StagingPrefix() string {
	l.hasStaged.Store(true)
	return l.inStaging(l.token + "-")
}

// Stage says where a file is until the commit. It gets its place only if a delivery has it then.
func (l *Ledger) Stage(p Place, key string) { l.elsewhere[p] = key }

func (l *Ledger) encodeHeads() ([]byte, error) { return json.Marshal(l.summary.Heads) }

// Total brings the totals of each table up to date.
func (l *Ledger) Total() {
	if l.deliveries == nil {
		return
	}
	for table, head := range l.summary.Heads {
		head.Totals = Totals{}
		for _, d := range l.deliveries[table] {
			head.Totals.add(d)
		}
	}
}

func (t *Totals) add(d *Delivery) {
	t.CleanRows += d.RowsOn(Clean)
	t.TrashRows += d.RowsOn(Trash)
	for _, file := range d.Files {
		t.Files += digestOf(file.Side, file.Name, file.Size)
	}
	if d.Outcome == Held {
		t.Held++
	}
}

// changes compares each edited delivery with what it had: its staged files are to move, and those it has lost to go.
func (l *Ledger) changes() changes {
	c := changes{Deliveries: map[string][]*Delivery{}, Events: l.events}
	byID := func(a, b *Delivery) int {
		return cmp.Or(cmp.Compare(l.before[a].table, l.before[b].table), cmp.Compare(a.ID, b.ID))
	}
	for _, d := range slices.SortedFunc(maps.Keys(l.before), byID) {
		e := l.before[d]
		c.Deliveries[e.table] = append(c.Deliveries[e.table], d)
		stays := map[Place]bool{}
		for _, p := range placesOf(e.table, d) {
			stays[p] = true
			if l.elsewhere[p] != "" {
				c.Moves = append(c.Moves, move{store.Base(l.elsewhere[p]), p})
			}
		}
		c.Removals = append(c.Removals, slices.DeleteFunc(e.places, func(p Place) bool { return stays[p] })...)
	}
	if l.summary.Base > l.number {
		c.Deliveries = l.everything()
	}
	return c
}

func (l *Ledger) everything() map[string][]*Delivery {
	all := map[string][]*Delivery{}
	for table := range l.deliveries {
		all[table] = l.Deliveries(table)
	}
	return all
}
