package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/store"
)

// A Resolution is the user's word on a held delivery.
type Resolution struct {
	Table string `json:"table"`
	// File is its path within the source.
	File   string `json:"file"`
	Action string `json:"action"`
	// Version is 0 if the path has only one that is held.
	Version int `json:"version"`
}

// Resolve publishes or drops a held delivery.
func Resolve(call Call, resolution Resolution) (*Result, error) {
	return withGate(call, func(g *gate) (*Result, error) {
		t, err := g.table(resolution.Table)
		if err != nil {
			return nil, err
		}
		r := &tableRun{table: t}
		// Giving a delivery up is a way out of any state, and so asks little of the others.
		o := opening{forgivesLost: true, ignoresShapes: resolution.Action == actionDrop}
		if err := g.change(o, func() error { return r.resolve(resolution) }); err != nil {
			return nil, err
		}
		return g.result([]*tableRun{r}, false), nil
	})
}

func (r *tableRun) resolve(resolution Resolution) error {
	if err := r.start(); err != nil {
		return err
	}
	d, err := r.find(resolution)
	if err != nil {
		return err
	}
	if resolution.Action == actionDrop {
		r.drop(d, "it was resolved with drop")
		return nil
	}

	c, err := r.again(d)
	if err != nil {
		return err
	}
	c.action = resolution.Action
	r.relate(c)
	isRedelivery := slices.ContainsFunc(r.byFile[d.File], func(other *ledger.Delivery) bool {
		return r.fate(other) == ledger.Published
	})
	switch {
	case c.doubt != "":
		return fault.New(fault.Value, "%s is not the only version at its path: %s. Say replace or append in place of "+
			"publish, or else drop", d.File, c.doubt)
	case !isRedelivery && c.action != actionPublish:
		return fault.New(fault.Value, "no other version of %s is published, so there is nothing to %s. Say publish",
			d.File, strings.Replace(c.action, actionAppend, "append it to", 1))
	}
	return r.drain([]*candidate{c}, false)
}

// find returns the delivery that a resolution is about.
func (r *tableRun) find(resolution Resolution) (*ledger.Delivery, error) {
	// A shell completes the path from the working directory. One that leads nowhere may still be a name.
	key, _ := r.gate.Opener.Store.Resolve(r.gate.Opener.Run.Context, resolution.File)
	if slices.ContainsFunc(r.unsettled, func(d *ledger.Delivery) bool { return shown(d.File) == resolution.File }) {
		key = ""
	}

	var found []*ledger.Delivery
	var held []string
	for _, d := range r.unsettled {
		name := shown(d.File)
		isNamed := slices.Contains([]string{name, fault.Printable(name), store.Join(r.Places.Source, name)},
			resolution.File) || key == store.Join(r.source, name)
		// A duplicate is dropped on its own only by its version, as is needed if its bytes are lost.
		canResolve := d.Outcome == ledger.Held || resolution.Action == actionDrop && resolution.Version != 0
		if isNamed && canResolve && (resolution.Version == 0 || resolution.Version == d.Version) {
			found = append(found, d)
		}
		if d.Outcome == ledger.Held {
			held = append(held, fmt.Sprintf("%s (version %d)", d.File, d.Version))
		}
	}

	const listed = 10
	known := "Nothing is held there"
	if held != nil {
		known = "It holds " + strings.Join(held[:min(len(held), listed)], ", ")
	}
	switch {
	case found == nil:
		return nil, fault.New(fault.Value, "the table %q holds no such delivery as %s. %s", r.Name, resolution.File,
			known)
	case len(found) > 1:
		return nil, fault.New(fault.Value, "several versions of %s are held, so pick one with %s. %s", resolution.File,
			fault.Either("version=", "--version"), known)
	}
	return found[0], nil
}

// drop gives up a delivery, and the duplicates that share its fate.
func (r *tableRun) drop(d *ledger.Delivery, reason string) {
	r.retire(d, ledger.Dropped, reason)
	r.decided[d] = &candidate{Delivery: d, result: r.resultOf(d, reason)}
	for _, other := range r.unsettled {
		if other.Outcome == ledger.Duplicate && other.Twin == d.ID {
			r.drop(other, fmt.Sprintf("it has the bytes of %s, which was dropped", shown(d.File)))
		}
	}
}
