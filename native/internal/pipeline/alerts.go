package pipeline

import (
	"fmt"
	"slices"
	"time"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/input"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/rule"
)

// alerts follow from the ledger and the clock alone, so a retry cannot erase one. Unless all is set,
// only orphans count.
func (t *table) alerts(all bool) (alerts []filter.Failure) {
	if held := t.head.Totals.Held; all && held > 0 {
		alerts = append(alerts, filter.Failure{Cause: filter.HeldDeliveries, Count: int64(held)})
	}
	last := t.head.Since
	if t.head.LastPublished != nil {
		last = *t.head.LastPublished
	}
	if waited := t.gate.Now - last; all && t.every > 0 && waited > t.every.Microseconds() {
		alerts = append(alerts, filter.Failure{Cause: filter.Overdue, Count: waited / time.Second.Microseconds()})
	}

	var orphans int64
	for _, found := range t.head.Orphans {
		if found.Fails {
			orphans += found.Rows
		}
	}
	if orphans > 0 {
		alerts = append(alerts, filter.Failure{Cause: filter.Orphans, Count: orphans})
	}
	return alerts
}

// watchParents comes before a call's work. A reference that is new to the contract counts losses from now on.
func (t *table) watchParents() {
	seen := map[string]int{}
	for _, parent := range t.parentTables() {
		losses, isKnown := t.head.SeenLosses[parent.Name]
		if seen[parent.Name] = losses; !isKnown {
			seen[parent.Name] = parent.head.Losses
		}
	}
	t.head.SeenLosses = seen
}

func (t *table) parentTables() []*table {
	return slices.DeleteFunc(slices.Clone(t.gate.tables), func(other *table) bool {
		return !slices.Contains(t.parents, other.Name)
	})
}

// countOrphans counts the references of clean again, if a table that they go to has lost rows. While there are
// orphans, any change may have cured them.
func (t *table) countOrphans() error {
	changes, hasLost := []any{t.termsDigest, t.head.Changes}, false
	for _, parent := range t.parentTables() {
		hasLost = hasLost || t.head.SeenLosses[parent.Name] != parent.head.Losses
		t.head.SeenLosses[parent.Name], changes = parent.head.Losses, append(changes, parent.head.Changes)
	}
	counted := catalog.Digest(changes...)
	if !hasLost && (t.head.Orphans == nil || t.head.Counted == counted) {
		return nil
	}

	found, err := t.findOrphans()
	if t.head.Orphans, t.head.Counted = found, counted; found == nil {
		t.head.Counted = ""
	}
	for _, orphans := range found {
		if !orphans.Fails {
			t.gate.Opener.Run.Notes.Add("some clean rows have lost what they refer to, though too few to fail the run",
				fmt.Sprintf("%s of %s (%s)", plural(orphans.Rows, "row"), t.Name, orphans.Rule))
		}
	}
	return err
}

func (t *table) findOrphans() (found []ledger.Orphans, _ error) {
	references := t.rulesWith(func(key rule.Key) bool {
		return len(t.Places.Subqueries[key.Query].Tables) > 0 && !t.set.HasAggregates(key.Rule) &&
			!slices.Contains(t.negatedSelfRules(), key.Rule)
	})
	if err := t.gate.ledger.Load(); err != nil {
		return nil, err
	}
	entrants := t.entrantsOn(ledger.Clean, forStored)
	if references == nil || entrants == nil {
		return nil, nil
	}
	j := judging{now: t.gate.Now, leftOut: t.rulesBut(references...)}
	if err := t.inArea(func(opener *input.Opener) error { return t.scanAll(opener, j, entrants) }); err != nil {
		return nil, err
	}

	for _, i := range references {
		var broken, rows int64
		for _, e := range entrants {
			broken, rows = broken+int64(e.broken[i].Count()), rows+e.rows
		}
		if r := t.rules[i]; broken > 0 {
			fails := r.Rejects() && float64(broken)/float64(rows) > r.Tolerance
			found = append(found, ledger.Orphans{Rule: r.Name, Rows: broken, Fails: fails})
		}
	}
	return found, nil
}
