package keys

import (
	"cmp"
	"slices"
)

// A Turn is the attempt of some files to enter the table. It must be admitted or refused before the next.
type Turn struct {
	// Lost counts the entering rows that break each clause, and Rejected those that break one that rejects.
	Lost     []int64
	Rejected int64
	// Displaced counts the rows that lose their seat to them.
	Displaced int64

	contest  *Contest
	entering []int
	wins     []win
	unseated []uint32
}

// A win is that of an entering row over a seated one.
type win struct {
	winner, loser uint32
	clause        int
}

// Enter judges the rows of some files as one lot, with those of the leaving files taken out of the table.
func (c *Contest) Enter(entering, leaving []int) *Turn {
	t := &Turn{contest: c, entering: entering, Lost: make([]int64, len(c.clauses))}
	c.each(leaving, func(n uint32) { t.unseat(n) })

	// A row that is beaten under one clause is out of the way for the later ones. If its winner fails one of
	// those it stays after all, and they have to be judged again.
	var pins []uint32
	for known := -1; known < len(pins); {
		known = len(pins)
		t.judgeRejecting()
		for _, w := range t.wins {
			if c.states[w.loser] &^= beaten; c.states[w.loser]&pinned == 0 && !t.survives(w.winner, len(c.clauses)) {
				c.states[w.loser] |= pinned
				pins = append(pins, w.loser)
			}
		}
	}
	for _, n := range pins {
		c.states[n] &^= pinned
	}

	t.wins = slices.DeleteFunc(t.wins, func(w win) bool { return !t.survives(w.winner, len(c.clauses)) })
	for _, w := range t.wins {
		if t.unseat(w.loser) {
			t.Displaced++
		}
	}
	for i, k := range c.clauses {
		if !k.Rejects {
			t.judge(i)
		}
	}
	return t
}

func (t *Turn) unseat(n uint32) (wasSeated bool) {
	if wasSeated = t.contest.states[n]&seated != 0; wasSeated {
		t.contest.unseat(n)
		t.unseated = append(t.unseated, n)
	}
	return wasSeated
}

func (t *Turn) judgeRejecting() {
	t.wins, t.Rejected = t.wins[:0], 0
	for i, k := range t.contest.clauses {
		if k.Rejects {
			t.judge(i)
			t.Rejected += t.Lost[i]
		}
	}
}

// survives reports whether an entering row is left by so many of the clauses.
func (t *Turn) survives(n uint32, clauses int) bool {
	id := t.contest.ids[n]
	for _, k := range t.contest.clauses[:clauses] {
		if k.Rejects && k.lost.has(id) {
			return false
		}
	}
	return true
}

// judge applies a clause to the entering rows that the earlier ones have left.
func (t *Turn) judge(i int) {
	c, k := t.contest, t.contest.clauses[i]
	each := func(visit func(uint32, *group)) {
		c.each(t.entering, func(n uint32) {
			if g := k.groupOf(n); g != nil && t.survives(n, i) {
				visit(n, g)
			}
		})
	}
	t.Lost[i] = 0
	for _, file := range t.entering {
		clear(k.lost.wordsOf(file))
	}

	c.round++
	each(func(n uint32, g *group) {
		if g.isShared = g.round == c.round; !g.isShared || c.prefers(k, n, g.best) {
			g.best, g.round = n, c.round
		}
	})
	each(func(n uint32, g *group) {
		if n != g.best || g.isShared && k.Keep == KeepNone || !t.takesSeat(i, n, g) {
			k.lost.set(c.ids[n])
			t.Lost[i]++
		}
	})
}

// takesSeat reports whether no seated row with its key stands in an entering row's way.
func (t *Turn) takesSeat(i int, n uint32, g *group) bool {
	c, k := t.contest, t.contest.clauses[i]
	switch {
	case g.seated == 0:
		return true
	case !k.Rejects: // It moves nothing.
		return false
	case c.states[g.holder]&(beaten|pinned) == beaten:
		return true
	case !c.prefers(k, n, g.holder):
		return false
	}
	c.states[g.holder] |= beaten
	t.wins = append(t.wins, win{n, g.holder, i})
	return true
}

// prefers reports whether a clause keeps the first of two contenders, and not the second.
func (c *Contest) prefers(k *clause, n, other uint32) bool {
	direction := int(k.Keep)
	if k.Keep == KeepNone {
		return false
	}
	order, _ := k.members[k.places[n]-1:].order()
	otherOrder, _ := k.members[k.places[other]-1:].order()
	later := cmp.Or(cmp.Compare(c.ranks[c.ids[n].file()], c.ranks[c.ids[other].file()]), cmp.Compare(n, other))
	return cmp.Or(compareOrders(order, otherOrder, direction), direction*later) > 0
}

// Admit seats the rows that have not been rejected.
func (t *Turn) Admit() {
	c := t.contest
	for _, w := range t.wins {
		c.clauses[w.clause].displaced.set(c.ids[w.loser])
	}
	c.each(t.entering, func(n uint32) {
		if t.survives(n, len(c.clauses)) {
			c.seat(n)
		}
	})
}

// Refuse leaves the table as it was before the turn.
func (t *Turn) Refuse() {
	for _, n := range t.unseated {
		t.contest.seat(n)
	}
}
