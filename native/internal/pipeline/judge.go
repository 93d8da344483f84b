package pipeline

import (
	"errors"
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/input"
	"basalticred/native/internal/keys"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// judge decides on the members of a batch, and records that.
func (r *tableRun) judge(members []*candidate) error {
	for _, c := range members {
		if failure := r.faultOfName(c); failure != nil {
			c.sifted = &Sifted{Failure: failure}
		}
	}
	return r.inArea(func(opener *input.Opener) error {
		h, err := r.siftMembers(opener, members)
		for i := 0; i < len(members) && err == nil; i++ {
			err = r.record(members[i])
		}
		if err == nil && h != nil {
			_, err = h.evict()
		}
		return err
	})
}

// faultOfName returns why a candidate is held without being read, or nil.
func (t *table) faultOfName(c *candidate) *fault.Error {
	if c.Outcome == ledger.Duplicate && !t.takes(string(c.File)) {
		return fault.New(fault.Value, "the delivery that it was a duplicate of is gone, but include or exclude now "+
			"leaves it out. If its rows are wanted, change that. If not, drop it")
	}

	// The content could tell the format, but a half-finished upload under a temporary name would pass that way.
	formats := t.gate.Opener.Formats
	formats.Forced = t.Read.Format
	if match, isKnown := formats.ForFile(store.Base(string(c.File))); isKnown || !match.Walked() {
		return nil
	}
	return fault.New(fault.Value, "its name tells of no known format. If it is data, read = { format = ... } says "+
		"which it has. If not, drop it, and put such files in exclude")
}

// isOpen reports whether a candidate has yet to get its result.
func isOpen(c *candidate) bool { return c.sifted == nil }

// siftMembers gives each member its result, and returns the heat that those are by, or nil.
func (r *tableRun) siftMembers(opener *input.Opener, members []*candidate) (*heat, error) {
	if !slices.ContainsFunc(members, isOpen) {
		return nil, nil
	}
	j, err := r.judgingOf(members[0])
	if err != nil {
		return nil, err
	}
	f, err := r.filter(opener, j)
	if err != nil {
		return nil, err
	}

	// Damage to a column that no rule reads shows only once it is written. If the others have been judged against
	// such a delivery's keys, they are judged again without it.
	for {
		open := slices.DeleteFunc(slices.Clone(members), func(c *candidate) bool { return !isOpen(c) })
		h, err := r.compete(opener, f, open)
		if err != nil {
			return nil, err
		}
		isAsForeseen, err := r.siftOpen(opener, f, h, open)
		if err != nil || isAsForeseen {
			return h, err
		}
	}
}

func (c *candidate) entrant() *entrant {
	return &entrant{Input: c.purposed(), delivery: new(c.identity())}
}

func (c *candidate) purposed() Input {
	in := c.input
	if c.action != "" {
		in.Purpose = forReleased
	}
	return in
}

// judgingOf says how a batch is judged, given its first member. In a table that refers to itself that is its only one.
func (r *tableRun) judgingOf(c *candidate) (j judging, err error) {
	j = judging{now: c.Now, leaving: c.predecessor, isShared: r.gate.Cluster != nil}
	e := c.entrant()
	isHopeless := func() bool {
		return c.action == "" && slices.ContainsFunc(r.selfRules(), func(i int) bool {
			return r.rules[i].Rejects() && float64(e.broken[i].Count())/float64(max(1, e.rows)) > r.rules[i].Tolerance
		})
	}
	if j.entering, err = r.ownParents(j, []*entrant{e}, isHopeless); isFaultOf(err, e.Input) {
		c.sifted, err = &Sifted{Failure: fault.From(err)}, nil
	}
	return j, err
}

// compete has the candidates take their turns under UNIQUE, and foresees which are published.
// It returns nil if there is no such rule. The heat's first files are theirs.
func (r *tableRun) compete(opener *input.Opener, f *filter.Filter, open []*candidate) (*heat, error) {
	var entering []*entrant
	for _, c := range open {
		c.isAdmitted, entering = c.doubt == "", append(entering, c.entrant())
	}
	if r.uniqueRules() == nil {
		return nil, nil
	}
	h := r.newHeat(opener, entering, r.entrantsOn(ledger.Clean, forStored))
	defer h.release()
	err := eachEntrant(opener, entering, func(i int) error {
		err := r.scan(opener, f, entering[i], h)
		if isFaultOf(err, entering[i].Input) {
			open[i].sifted, open[i].isAdmitted, err = &Sifted{Failure: fault.From(err)}, false, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := h.start(func(i int) bool { return !isOpen(open[i]) }); err != nil {
		return nil, err
	}

	filesOf := map[*ledger.Delivery][]int{}
	for file := h.seated; file < len(h.files); file++ {
		filesOf[h.files[file].stored.delivery] = append(filesOf[h.files[file].stored.delivery], file)
	}
	for i := 0; i < len(open) && err == nil; i++ {
		if isOpen(open[i]) {
			err = r.settleTurn(h, h.Enter([]int{i}, filesOf[open[i].predecessor]), entering[i], open[i])
		}
	}
	return h, err
}

// settleTurn adds what a candidate has lost in its turn to its counts, and seats its rows if it still passes.
func (r *tableRun) settleTurn(h *heat, turn *keys.Turn, e *entrant, c *candidate) error {
	for clause, lost := range turn.Lost {
		if lost > 0 {
			e.counts.Rules[h.key(clause).Rule].Failed += lost
		}
	}
	e.counts.Files[0].Trash += turn.Rejected
	report, err := r.report(e.filter, &target.Snapshot{}, e.counts)
	if err != nil {
		return err
	}

	if c.isAdmitted = c.isAdmitted && (report.OK || c.action != ""); c.isAdmitted {
		c.displaced = turn.Displaced
		turn.Admit()
	} else {
		turn.Refuse()
	}
	return nil
}

// siftOpen writes the candidates, and reports whether all that the heat has admitted are published.
// If not, only those that are not get their results.
func (r *tableRun) siftOpen(opener *input.Opener, f *filter.Filter, h *heat, open []*candidate) (bool, error) {
	var sifted []*candidate
	var siftings []sifting
	for i, c := range open {
		if isOpen(c) {
			sifted, siftings = append(sifted, c), append(siftings, r.siftingOf(c, h, i))
		}
	}
	results, err := r.siftAll(opener, f, siftings)
	if err != nil {
		return false, err
	}

	isAsForeseen := true
	for i, c := range sifted {
		passes := results[i].Failure == nil && (results[i].Report.OK || c.action != "")
		if passes && !c.isAdmitted && c.doubt == "" {
			return false, errors.New("two passes over " + string(c.File) + " have come to different verdicts")
		}
		if !passes && c.isAdmitted {
			c.sifted, c.isAdmitted, isAsForeseen = &results[i], false, isAsForeseen && h == nil
		}
	}
	for i := 0; i < len(sifted) && isAsForeseen; i++ {
		sifted[i].sifted = &results[i]
	}
	return isAsForeseen, nil
}

func (r *tableRun) siftingOf(c *candidate, h *heat, file int) sifting {
	s := sifting{Input: c.purposed(), Delivery: c.identity(), IsReleased: c.action != ""}
	if c.isAdmitted {
		s.Prefix = r.gate.stagingKey()
	}
	if h == nil {
		return s
	}
	s.Repeats, s.Displaced = map[int][]byte{}, map[int][]byte{}
	for clause, number := range h.numbers {
		if lost := h.Lost(file, clause); !lost.IsNil() {
			s.Repeats[number] = lost.Bytes()
		}
		if displaced := h.Displaced(file, clause); !displaced.IsNil() {
			s.Displaced[h.key(clause).Rule] = displaced.Bytes()
		}
	}
	return s
}
