package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// restart readies a ledger for adoption, given the error of opening it. One that is whole goes on knowing what the
// files cannot tell, such as which deliveries were dropped.
func (g *gate) restart(err error) error {
	if err == nil {
		err = g.ledger.Load()
	}
	if err != nil && !fault.Is(err, fault.Unreadable) {
		return err
	}
	g.ledger.Restart(err != nil)
	return nil
}

// adopt has the ledger agree with the files.
func (g *gate) adopt() error {
	kept := map[string][]ledger.Found{}
	for _, dir := range []string{ledger.HeldDir, ledger.DuplicatesDir} {
		found, err := g.ledger.Find("", ledger.State, dir)
		if err != nil {
			return err
		}
		for _, file := range found {
			name := strings.Split(string(file.Name), "/")[1]
			if _, err := g.table(name); err != nil && g.ledger.Head(name) == nil {
				return cannotAdopt(store.Join(g.state, string(file.Name)), "is of no table of the contract")
			}
			kept[name] = append(kept[name], file)
		}
	}

	for _, t := range g.tables {
		if err := t.enter(); err != nil {
			return err
		}
		if err := t.adoptOutputs(); err != nil {
			return err
		}
		if err := t.adoptKept(kept[t.Name]); err != nil {
			return err
		}
		t.adoptHead()
	}
	g.ledger.Total()
	return nil
}

func cannotAdopt(key, problem string) error {
	return &fault.Error{Kind: fault.Mismatch, Path: key, Message: fmt.Sprintf(
		"the ledger cannot be rebuilt, and nothing was changed: %s %s. Move it away", key, problem)}
}

// A stampedFile is one that adoption has found.
type stampedFile struct {
	ledger.File
	key   string
	stamp stamp
}

func (t *table) readStamps() (files []stampedFile, _ error) {
	for _, side := range []ledger.Side{ledger.Clean, ledger.Trash} {
		found, err := t.gate.ledger.Find(t.Name, side, "")
		if err != nil {
			return nil, err
		}
		for _, each := range found {
			file := ledger.File{Side: side, Name: each.Name, Size: each.Size}
			files = append(files, stampedFile{File: file, key: t.gate.ledger.Key(t.placeOf(side, each.Name))})
		}
	}
	slices.SortFunc(files, func(a, b stampedFile) int { return cmp.Compare(a.key, b.key) })

	opener, err := t.gate.Opener.WithOptions(format.Options{Format: "parquet"})
	if err != nil {
		return nil, err
	}
	return files, task.Each(opener.Run.Context, 4*opener.Run.Workers, len(files), func(i int) error {
		f := &files[i]
		err := opener.With(target.File{Path: f.key}, func(t *input.Table) (err error) {
			f.stamp, err = stampOf(t)
			return err
		})
		if fault.Is(err, fault.Unreadable) {
			return cannotAdopt(f.key, "is damaged, or no Parquet file")
		}
		if f.Rows = f.stamp.Rows; err == nil && f.stamp.IsTrash != (f.Side == ledger.Trash) {
			return cannotAdopt(f.key, "belongs to the other of clean and trash")
		}
		return err
	})
}

// adoptOutputs gives each delivery the files that say that they are its own, and forgets one that has lost them all.
func (t *table) adoptOutputs() error {
	files, err := t.readStamps()
	if err != nil {
		return err
	}
	found, replaced, shapes := map[int]*ledger.Delivery{}, map[int]bool{}, map[string]bool{}
	for _, f := range files {
		identity, rows := f.stamp.Delivery, f.stamp.DeliveryRows
		if found[identity.ID] == nil {
			found[identity.ID] = &ledger.Delivery{Identity: identity, Outcome: ledger.Published, Rows: &rows}
		}
		d := found[identity.ID]
		d.Files, replaced[identity.Replaces], shapes[f.stamp.Shape] = append(d.Files, f.File), true, true
		if d.Hash != identity.Hash || d.File != identity.File {
			return cannotAdopt(f.key, "is from another lake")
		}
		if d.RowsOn(ledger.Clean)+d.RowsOn(ledger.Trash) > *d.Rows {
			return cannotAdopt(f.key, fmt.Sprintf("has rows that another file named part-%08d-… has too", d.ID))
		}
	}
	for _, f := range files {
		if replaced[f.stamp.Delivery.ID] {
			return cannotAdopt(f.key, "is of a version that a later one has replaced")
		}
	}

	t.adoptDeliveries(found, replaced)
	switch { // An empty shape fits no terms, and so asks for a migration.
	case len(shapes) == 0 || len(shapes) == 1 && shapes[catalog.Digest(t.shape())]:
		t.head.Shape = t.shape()
	case len(shapes) > 1 || !shapes[catalog.Digest(t.head.Shape)]:
		t.head.Shape = ledger.Shape{}
	}
	return nil
}

const newAgain = "Those that the source still has are new again"

// adoptDeliveries puts those that were found in place of what the ledger had. replaced holds the IDs that they replace.
func (t *table) adoptDeliveries(found map[int]*ledger.Delivery, replaced map[int]bool) {
	l, notes := t.gate.ledger, &t.gate.Opener.Run.Notes
	for _, known := range t.deliveries() {
		switch d := found[known.ID]; {
		case d != nil:
			d.Seen, d.Displaced = known.Seen, known.Displaced
		case known.Files != nil && replaced[known.ID]:
			known.Outcome, known.Files = ledger.Replaced, nil
		case known.Files != nil:
			l.Forget(t.Name, known.ID)
			notes.Add("all files of some deliveries to "+t.Name+" are gone. "+newAgain, string(known.File))
		}
	}

	for _, id := range slices.Sorted(maps.Keys(found)) {
		d := found[id]
		l.Assume(t.Name, d)
		if lost := *d.Rows - d.RowsOn(ledger.Clean) - d.RowsOn(ledger.Trash); lost > 0 {
			notes.Add("some deliveries to "+t.Name+" have rows in neither clean nor trash. To have one judged "+
				"anew from the source, remove its other files too and adopt again",
				fmt.Sprintf("%s of %s (part-%08d-…)", plural(lost, "row"), d.File, d.ID))
		}
	}
}

// adoptKept has the next step of the run judge the kept files that the ledger did not know.
func (t *table) adoptKept(files []ledger.Found) error {
	l, unknown := t.gate.ledger, map[ledger.Name]int64{}
	for _, file := range files {
		unknown[file.Name] = file.Size
	}
	for _, d := range t.deliveries() {
		if _, isThere := unknown[d.Kept]; d.Kept != "" && !isThere {
			l.Forget(t.Name, d.ID)
			t.gate.Opener.Run.Notes.Add("the kept bytes of some deliveries to "+t.Name+" are gone. "+newAgain,
				string(d.File))
		}
		delete(unknown, d.Kept)
	}

	var found []*ledger.Delivery
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		d := keptDelivery(name, unknown[name])
		if d == nil {
			return cannotAdopt(l.Key(t.placeOf(ledger.State, name)), "is no kept delivery")
		}
		found = append(found, d)
	}
	// Each is compared with the versions before it, so those come first.
	slices.SortStableFunc(found, func(a, b *ledger.Delivery) int { return cmp.Compare(a.ID, b.ID) })
	byFile := map[ledger.Name][]*ledger.Delivery{}
	for _, d := range t.deliveries() {
		byFile[d.File] = append(byFile[d.File], d)
	}
	for _, d := range found {
		if err := t.adoptOneKept(d, byFile[d.File]); err != nil {
			return err
		}
		byFile[d.File] = append(byFile[d.File], d)
	}
	return nil
}

// adoptOneKept takes in a delivery that is known only by its kept file, given the other versions at its path.
func (t *table) adoptOneKept(d *ledger.Delivery, others []*ledger.Delivery) error {
	l := t.gate.ledger
	key := l.Key(t.placeOf(ledger.State, d.Kept))
	earlier := slices.DeleteFunc(slices.Clone(others), func(other *ledger.Delivery) bool { return other.ID >= d.ID })
	if _, err := t.gate.fingerprint(&d.Identity, key, nil, earlier); err != nil {
		return err
	}

	known := l.Delivery(t.Name, d.ID)
	if known == nil {
		l.Assume(t.Name, d)
		return nil
	}
	if known.Hash != d.Hash || known.Kept != "" {
		return cannotAdopt(key, "has the number of another delivery")
	}
	known.Kept = d.Kept // It has been published since, and the commit removes what it no longer has.
	t.edit(known)
	known.Kept = ""
	return nil
}

// adoptHead works out the head again from the deliveries. It has everything counted afresh that depends on the table.
func (t *table) adoptHead() {
	head := t.head
	head.Listing, head.Recent, head.Changes, head.Losses = "", nil, head.Changes+1, head.Losses+1
	head.SeenLosses = map[string]int{}
	for _, name := range t.parents { // Nothing says that they have lost no rows.
		head.SeenLosses[name] = -1
	}

	for _, d := range t.deliveries() {
		head.LastID, head.Since = max(head.LastID, d.ID), min(head.Since, d.Now)
		t.gate.ledger.RunAfter(d.Rank.Run)
		if d.Outcome != ledger.Published {
			continue
		}
		head.Recent = append(head.Recent, ledger.Sample{Rows: *d.Rows, Trash: d.RowsOn(ledger.Trash)})
		if head.LastPublished == nil || *head.LastPublished < d.Now {
			head.LastPublished = new(d.Now)
		}
	}
	head.Recent = head.Recent[max(0, len(head.Recent)-recentDeliveries):]
}
