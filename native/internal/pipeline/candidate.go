package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"basalticred/native/internal/ledger"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// A candidate is a delivery that is being decided on. One that is new has no Outcome, and is not in the ledger yet.
type candidate struct {
	*ledger.Delivery
	input Input
	// action is what the user has resolved it with, or empty.
	action string

	// predecessor is the published version that it is judged in place of. superseded are the held versions
	// whose place it takes, whatever becomes of it.
	predecessor *ledger.Delivery
	superseded  []*ledger.Delivery
	// doubt, unless empty, says why it cannot be published without the user's word.
	doubt string

	// sifted is nil until it has been judged. isAdmitted is set if it is to be published.
	sifted     *Sifted
	isAdmitted bool
	displaced  int64
	result     DeliveryResult
}

// isLive reports whether a delivery's rows are, or may yet be, in the table. d may be nil.
func isLive(d *ledger.Delivery) bool {
	return d != nil && (d.Outcome == ledger.Published || d.Outcome == ledger.Held || d.Outcome == ledger.Duplicate)
}

// fate is a delivery's outcome, or that of the one that it is a duplicate of.
func (t *table) fate(d *ledger.Delivery) ledger.Outcome {
	for d.Outcome == ledger.Duplicate {
		twin := t.gate.ledger.Delivery(t.Name, d.Twin)
		if !isLive(twin) { // It is about to be judged afresh.
			return ledger.Duplicate
		}
		d = twin
	}
	return d.Outcome
}

// contentOf is the same for deliveries that have the same bytes and partition keys.
func (t *table) contentOf(d *ledger.Delivery) string {
	if !strings.Contains(string(d.File), "=") {
		return d.Hash
	}
	var pairs []string
	for _, key := range target.KeysOf(store.Dir(string(d.File))) {
		pairs = append(pairs, fmt.Sprintf("%q=%q", key.Name, *cmp.Or(key.Value, new(target.NullKey))))
	}
	slices.Sort(pairs)
	return d.Hash + strings.Join(pairs, "")
}

// identity is the one that it has if it is published.
func (c *candidate) identity() ledger.Identity {
	identity := c.Identity
	if len(c.superseded) > 0 {
		identity.Rank = c.superseded[0].Rank
	}
	if c.predecessor != nil && c.doubt == "" {
		identity.Rank, identity.Replaces = c.predecessor.Rank, c.predecessor.ID
	}
	return identity
}

// ousted returns the versions whose place it may take.
func (c *candidate) ousted() []*ledger.Delivery {
	if c.predecessor != nil && c.doubt == "" {
		return append(slices.Clone(c.superseded), c.predecessor)
	}
	return c.superseded
}

// relate finds out what a candidate is to the other versions at its path. It returns the one that has taken its
// place already, or nil.
func (r *tableRun) relate(c *candidate) (successor *ledger.Delivery) {
	c.predecessor, c.superseded, c.doubt = nil, nil, ""
	replaces := r.OnRedelivery == actionReplace
	var published, doubled *ledger.Delivery
	for _, other := range r.byFile[c.File] {
		fate, isLater := r.fate(other), other.Version > c.Version
		switch {
		case other == c.Delivery:
		case fate == ledger.Published:
			if published = other; slices.Contains(c.Extends, other.ID) || slices.Contains(other.Extends, c.ID) {
				doubled = other
			}
			if replaces && isLater {
				successor = other
			}
		case fate == ledger.Held && replaces && !isLater:
			c.superseded = append(c.superseded, other)
		case fate == ledger.Held && replaces && c.Outcome == ledger.Held:
			successor = other
		}
	}

	if !replaces { // One that it has grown from is the version that it corrects, whatever has come between.
		published = cmp.Or(doubled, published)
	}
	switch {
	case published == nil, c.action == actionAppend, c.Outcome == ledger.Duplicate:
	case c.action == actionReplace, replaces && successor == nil:
		c.predecessor = published
	case published.Version > c.Version && (r.OnRedelivery != actionAppend || doubled != nil):
		c.predecessor, c.doubt = published, fmt.Sprintf("version %d of its path has been published since, so this "+
			"one can most likely be dropped", published.Version)
	case r.OnRedelivery != actionAppend:
		c.predecessor, c.doubt = published, fmt.Sprintf("its path has been published with other bytes (version %d), "+
			"so it may be a correction or the next export", published.Version)
	case doubled != nil:
		c.predecessor, c.doubt = published, fmt.Sprintf("it starts with the same bytes as version %d, so appending it "+
			"would double those rows", doubled.Version)
	}
	if c.action != "" {
		return nil
	}
	return successor
}

// twinOf returns the delivery that a candidate is a duplicate of, or nil.
func (r *tableRun) twinOf(c *candidate) (twin *ledger.Delivery) {
	formatOf := func(d *ledger.Delivery) string {
		match, _ := r.gate.Opener.Formats.ByName(store.Base(string(d.File)))
		return match.Extension
	}
	// To share the fate of one that is held must not take rows out, or undo a renaming that has cured it.
	mayWait := c.Outcome != ledger.Held && c.predecessor == nil
	for _, other := range r.byContent[r.contentOf(c.Delivery)] {
		switch {
		case c.doubt != "" || other == c.Delivery || slices.Contains(c.ousted(), other):
		case other.Outcome == ledger.Published:
			return other
		case other.Outcome == ledger.Held && mayWait && formatOf(other) == formatOf(c.Delivery):
			twin = cmp.Or(twin, other)
		}
	}
	return twin
}

func (r *tableRun) hasDuplicates(d *ledger.Delivery) bool {
	return slices.ContainsFunc(r.byContent[r.contentOf(d)], func(other *ledger.Delivery) bool {
		return other.Outcome == ledger.Duplicate && other.Twin == d.ID
	})
}
