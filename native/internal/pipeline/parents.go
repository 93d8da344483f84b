package pipeline

import (
	"cmp"
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// selfRules returns the rules that look for a row's parent in the table itself.
func (t *table) selfRules() []int {
	return t.rulesWith(func(key rule.Key) bool {
		return !key.IsNegated && slices.Contains(t.Places.Subqueries[key.Query].Tables, t.Name)
	})
}

// negatedSelfRules returns those that look there for what a row must not have. They cannot judge a row that is clean.
func (t *table) negatedSelfRules() []int {
	return t.rulesWith(func(key rule.Key) bool {
		return key.IsNegated && slices.Contains(t.Places.Subqueries[key.Query].Tables, t.Name)
	})
}

// ownParents finds which of some entering rows may be the parents of the others: those that pass, with the ones
// that do not taken away until none is left. It gives up early once isHopeless, unless that is nil.
func (t *table) ownParents(j judging, entrants []*entrant, isHopeless func() bool) ([]ViewFile, error) {
	if t.selfRules() == nil {
		return nil, nil
	}

	// The first round leaves the references out. Each later one can only add to the absent rows, so the rounds end.
	leftOut := slices.Concat(j.leftOut, t.aggregateRules())
	j.leftOut, j.isShared = slices.Concat(leftOut, t.selfRules()), false
	for round := 0; ; round++ {
		if err := t.inArea(func(opener *input.Opener) error { return t.scanAll(opener, j, entrants) }); err != nil {
			return nil, err
		}

		isSettled := round > 0
		if round == 0 {
			j.entering, j.leftOut = make([]ViewFile, len(entrants)), leftOut
		}
		for i, e := range entrants {
			absent := e.rejected.Clone().Or(maskOf(j.entering[i].Absent, e.rows))
			isSettled = isSettled && slices.Equal(absent.Bytes(), j.entering[i].Absent)
			j.entering[i] = ViewFile{*cmp.Or(e.copied, &e.Input), absent.Bytes()}
		}
		if isSettled || round > 0 && isHopeless != nil && isHopeless() {
			return j.entering, nil
		}
	}
}

// parentsAmong is ownParents for any data. A subquery reads copies, as it cannot reach the caller's memory.
func (t *table) parentsAmong(files []target.File, j judging) ([]ViewFile, error) {
	opener, err := t.opener(t.gate.Opener, forChecks)
	if err == nil && len(files) == 1 && files[0].Path == input.InMemory {
		err = opener.KeepInput()
	}
	var entrants []*entrant
	for i := 0; i < len(files) && err == nil; i++ {
		copied := &Input{Path: ledger.Name(t.gate.stagingKey()), Purpose: forStored}
		err = opener.With(files[i], func(table *input.Table) error {
			if err := table.Infer(nil, 0); err != nil {
				return err
			}
			_, err := publish.Copy{Key: string(copied.Path), Codec: t.layout.Codec}.Write(opener, table)
			return err
		})
		if err == nil {
			entrants = append(entrants, &entrant{Input: Input{Purpose: forChecks}, listed: &files[i], copied: copied})
		} else if j.skipsErrors && fault.Skippable(err, files[i].Path) { // The check itself tells of it.
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	j.skipsErrors = false
	return t.ownParents(j, entrants, nil)
}
