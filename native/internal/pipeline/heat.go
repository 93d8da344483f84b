package pipeline

import (
	"slices"

	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/keys"
	"basalticred/native/internal/rule"
)

// A heat gathers the keys of some entering files, and of the clean rows that they may repeat, for a keys.Contest.
type heat struct {
	table  *table
	opener *input.Opener
	// numbers holds those of the keys of UNIQUE, which are the contest's clauses.
	numbers    []int
	scatterers []*keys.Scatterer
	// goesByNumber is set if rows of one delivery may meet from different files, so that their places tell no order.
	goesByNumber bool

	// files are the contest's: those that enter, and then those that are seated.
	files  []*entrant
	index  map[*entrant]int
	ranks  []int
	seated int
	*keys.Contest
}

// newHeat returns nil if the table has no UNIQUE. It must be released.
func (t *table) newHeat(opener *input.Opener, entering, seated []*entrant) *heat {
	h := &heat{table: t, opener: opener, files: slices.Concat(entering, seated), index: map[*entrant]int{}}
	for number, key := range t.set.Keys() {
		if key.Use == rule.Unique {
			h.numbers = append(h.numbers, number)
		}
	}
	if h.numbers == nil {
		return nil
	}
	h.seated = len(entering)
	h.goesByNumber = slices.ContainsFunc(entering, func(e *entrant) bool { return e.stored != nil })

	byRank := func(a, b *entrant) int { return a.delivery.Compare(b.delivery) }
	sorted := slices.SortedFunc(slices.Values(h.files), byRank)
	for i, e := range h.files {
		rank, _ := slices.BinarySearchFunc(sorted, e, byRank)
		h.index[e], h.ranks = i, append(h.ranks, rank)
	}
	h.startScattering()
	return h
}

func (h *heat) startScattering() {
	h.release()
	for range h.numbers {
		share := h.opener.Run.Share() / 2 / int64(len(h.numbers))
		h.scatterers = append(h.scatterers, keys.NewScatterer(h.opener.Scratch, share, h.opener.IsPlain()))
	}
}

func (h *heat) release() {
	if h == nil {
		return
	}
	for _, scatterer := range h.scatterers {
		scatterer.Release()
	}
	h.scatterers = nil
}

func (h *heat) key(clause int) rule.Key { return h.table.set.Keys()[h.numbers[clause]] }

// A keyedChunk has the values of its keys at hand.
type keyedChunk struct {
	*format.Chunk
	at       format.Position
	verdicts *rule.Verdicts
	numbers  numbering
}

func (h *heat) addEntering(e *entrant, chunk keyedChunk) error {
	for clause := range h.numbers {
		if err := h.add(clause, e, chunk, chunk.verdicts.Rejected.Clone().Not()); err != nil {
			return err
		}
	}
	return nil
}

func (h *heat) add(clause int, e *entrant, chunk keyedChunk, wanted kernel.Mask) error {
	if wanted.Count() == 0 {
		return nil
	}
	file, values := h.index[e], chunk.verdicts.Key(h.numbers[clause])
	if h.goesByNumber && h.key(clause).Keep != keys.KeepNone {
		rank := keys.Part{Small: slices.Repeat([]int64{int64(h.ranks[file])}, chunk.Len)}
		values.Order = append(values.Order, rank, keys.Part{Small: chunk.numbers(chunk.Chunk, chunk.at)})
	}
	first := keys.NewRowID(file, e.attempt, chunk.at.Row())
	return h.scatterers[clause].Add(values, values.Comparable().And(wanted), first)
}

// start makes the contest, once the entering files have been scanned. Those for which isOut returns true take no part.
func (h *heat) start(isOut func(file int) bool) error {
	clauses := make([]keys.Clause, len(h.numbers))
	finish := func() error {
		for i, scatterer := range h.scatterers {
			pile, err := scatterer.Finish()
			if clauses[i].Pile.Merge(pile); err != nil {
				return err
			}
			clauses[i].Keep, clauses[i].Rejects = h.key(i).Keep, h.table.rules[h.key(i).Rule].Rejects()
		}
		return nil
	}
	if err := finish(); err != nil {
		return err
	}
	h.startScattering()
	if err := h.scanSeated(clauses); err != nil {
		return err
	}
	if err := finish(); err != nil {
		return err
	}
	h.release()

	var sources []keys.Source
	var end int64
	for i, e := range h.files {
		source := keys.Source{Word: end, Rows: e.rows, Attempt: e.attempt}
		if i < h.seated && isOut(i) {
			source.Rows, source.Attempt = 0, keys.Dropped
		}
		sources, end = append(sources, source), source.End()
	}
	var err error
	if h.Contest, err = keys.NewContest(h.opener.Run, h.opener.Scratch, sources, h.ranks, clauses); err != nil {
		return err
	}
	for file := h.seated; file < len(h.files); file++ {
		h.Seat(file)
	}
	return nil
}

// scanSeated scatters those keys of clean that may be among the entering ones.
func (h *heat) scanSeated(entering []keys.Clause) error {
	t, run, seated := h.table, h.opener.Run, h.files[h.seated:]
	if len(seated) == 0 || !slices.ContainsFunc(entering, func(c keys.Clause) bool { return c.Pile.Records > 0 }) {
		return nil
	}
	sieves, room := make([]*keys.Sieve, len(entering)), run.Budget/16/int64(len(entering))
	for i := 0; i < len(sieves) && !h.opener.IsPlain(); i++ {
		var err error
		if sieves[i], err = keys.NewSieve(h.opener.Scratch, entering[i].Pile, room); err != nil {
			return err
		}
	}

	opener, err := t.opener(h.opener, forStored)
	if err != nil {
		return err
	}
	f, err := t.filter(opener, judging{now: t.gate.Now, leftOut: t.rulesBut(t.uniqueRules()...)})
	if err != nil {
		return err
	}
	return eachEntrant(opener, seated, func(i int) error {
		return f.Attempt(seated[i].file(), filter.RuleColumns, func(p *filter.Pass) error {
			return h.scanSeatedFile(p, seated[i], sieves)
		})
	})
}

func (h *heat) scanSeatedFile(p *filter.Pass, e *entrant, sieves []*keys.Sieve) error {
	numbers, err := e.numberingOf(p.Table, h.goesByNumber)
	if err != nil {
		return err
	}
	scanPart := func(chunks format.Chunks) (struct{}, error) {
		return struct{}{}, chunks(func(chunk *format.Chunk, at format.Position) (err error) {
			p.Evaluate(chunk, at, func(v *rule.Verdicts) {
				for clause := 0; clause < len(sieves) && err == nil; clause++ {
					wanted := kernel.Filled(chunk.Len, true)
					if sieves[clause] != nil {
						wanted = sieves[clause].Passes(v.KeyAlone(h.numbers[clause]))
					}
					err = h.add(clause, e, keyedChunk{chunk, at, v, numbers}, wanted)
				}
			})
			return err
		})
	}
	return format.Gather(h.opener.Run, p.Table, p.Request, scanPart, func(struct{}) {})
}

// mark gives a file the rows that the contest has put out, and reports whether there are any.
func (h *heat) mark(file int) bool {
	e := h.files[file]
	for clause := range h.numbers {
		e.breaks(h.table.design, h.key(clause).Rule, h.Lost(file, clause))
		e.breaks(h.table.design, h.key(clause).Rule, h.Displaced(file, clause))
	}
	return e.rejected.Count() > 0
}

// evict moves the seated rows that have been displaced to trash. It returns their number.
func (h *heat) evict() (int64, error) {
	var losing []*entrant
	for file := h.seated; file < len(h.files); file++ {
		// The file of a delivery that has been replaced is gone.
		if stored := h.files[file].stored; slices.Contains(stored.delivery.Files, stored.File) && h.mark(file) {
			losing = append(losing, h.files[file])
		}
	}
	return h.table.split(losing)
}

// judgeTogether judges stored files as one lot, against the clean ones that are seated. It then has the rows that
// they displace moved to trash, and returns their number.
func (t *table) judgeTogether(j judging, entering, seated []*entrant) (displaced int64, err error) {
	err = t.inArea(func(opener *input.Opener) error {
		f, err := t.filter(opener, j)
		if err != nil {
			return err
		}
		h := t.newHeat(opener, entering, seated)
		defer h.release()
		err = eachEntrant(opener, entering, func(i int) error { return t.scan(opener, f, entering[i], h) })
		if err != nil || h == nil {
			return err
		}

		if err := h.start(func(int) bool { return false }); err != nil {
			return err
		}
		h.Enter(format.All(len(entering)), nil).Admit()
		for file := range entering {
			h.mark(file)
		}
		displaced, err = h.evict()
		return err
	})
	return displaced, err
}
