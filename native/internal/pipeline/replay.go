package pipeline

import (
	"encoding/json"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/column"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/ledger"
)

// ReplayOptions are those of Replay.
type ReplayOptions struct {
	Table string `json:"table"`
	// Fix holds SQL by the name of a column, for the rows that meet Where. That is empty for all.
	Fix    map[string]string `json:"fix"`
	Where  string            `json:"where"`
	Clean  bool              `json:"clean"`
	DryRun bool              `json:"dry_run"`
}

// Replayed counts the rows that a replay has moved.
type Replayed struct {
	Result Result `json:"result"`
	// ToClean includes the Fixed ones. ToTrash has those that failed as they were judged again, or were displaced.
	ToClean int64 `json:"moved_to_clean"`
	Fixed   int64 `json:"fixed_rows"`
	ToTrash int64 `json:"moved_to_trash"`
}

// Replay judges trash again by today's contract.
func Replay(call Call, options ReplayOptions) (*Replayed, error) {
	return withGate(call, func(g *gate) (*Replayed, error) {
		t, err := g.table(options.Table)
		if err != nil {
			return nil, err
		}
		r := &replay{table: t, j: judging{now: g.Now, leftOut: t.aggregateRules()}}
		if r.fix, err = t.newFix(options); err != nil {
			return nil, err
		}
		if err := g.change(opening{isDry: options.DryRun}, func() error { return r.run(options.Clean) }); err != nil {
			return nil, err
		}
		r.Result = *g.result([]*tableRun{{table: t}}, false)
		return &r.Replayed, nil
	})
}

type replay struct {
	*table
	j   judging
	fix *fix // nil if there is none
	Replayed
}

// A row that enters may make way for another, by taking a key from the one that stood against it, or as its parent.
// So rounds go on until none does. Keys that prefer three rows in a circle would never get there.
const maxRounds = 10

func (r *replay) run(withClean bool) error {
	if err := r.gate.ledger.Load(); err != nil {
		return err
	}
	if withClean {
		if err := r.judgeClean(); err != nil {
			return err
		}
	}
	if err := r.settle(); err != nil || r.fix == nil {
		return err
	}
	r.fixing = catalog.Digest(r.fix.sql)
	if moved, err := r.round(r.fix); err != nil || moved == 0 {
		return err
	}
	return r.settle()
}

// judgeClean moves the rows that break today's rules to trash, and then those that this leaves without a parent.
func (r *replay) judgeClean() error {
	j := r.j
	// UNIQUE holds already, and each row would find itself where it must not be.
	j.leftOut = slices.Concat(j.leftOut, r.uniqueRules(), r.negatedSelfRules())
	for {
		entrants := r.entrantsOn(ledger.Clean, forStored)
		if err := r.inArea(func(opener *input.Opener) error { return r.scanAll(opener, j, entrants) }); err != nil {
			return err
		}
		moved, err := r.split(slices.DeleteFunc(entrants, func(e *entrant) bool { return e.rejected.Count() == 0 }))
		if r.ToTrash += moved; err != nil || moved == 0 || r.selfRules() == nil {
			return err
		}
	}
}

// settle lets in all rows that pass as they are, and gives the rest today's codes.
func (r *replay) settle() error {
	for range maxRounds {
		moved, err := r.round(nil)
		if err != nil || moved == 0 || r.uniqueRules() == nil && !slices.Contains(r.parents, r.Name) {
			return err
		}
	}
	return nil
}

// round judges all of trash, with a fix unless that is nil. It returns the number of rows that it has moved to clean.
// After a fix, the codes of the others may be those of their fixed values.
func (r *replay) round(f *fix) (moved int64, err error) {
	entrants, run := r.entrantsOn(ledger.Trash, forEntering), r.gate.Opener.Run
	if entrants == nil {
		return 0, nil
	}
	pasts := make([]past, len(entrants))
	err = run.Each(len(entrants), func(i int) (err error) {
		switch pasts[i], err = r.readAgain(entrants[i]); {
		case err != nil || f == nil:
		case pasts[i].Fix == r.fixing:
			entrants[i].isBarred = true
		default:
			err = f.apply(entrants[i])
		}
		return err
	})
	j := r.j
	if err == nil {
		j.entering, err = r.ownParents(j, entrants, nil)
	}
	if err != nil {
		return 0, err
	}
	displaced, err := r.judgeTogether(j, entrants, r.entrantsOn(ledger.Clean, forStored))
	if err != nil {
		return 0, err
	}

	all := make([]*rewriting, len(entrants))
	err = run.Each(len(entrants), func(i int) (err error) {
		all[i], err = r.rewritingOf(entrants[i], pasts[i], f == nil)
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, e := range entrants {
		moved += e.rows - int64(e.rejected.Count())
		if !e.fixed.IsNil() {
			r.Fixed += int64(e.fixed.AndNot(e.rejected).Count())
		}
	}
	r.ToClean, r.ToTrash = r.ToClean+moved, r.ToTrash+displaced
	if moved > 0 && r.selfRules() != nil {
		r.head.Losses++ // as in publishing
	}
	return moved, r.rewrite(slices.DeleteFunc(all, func(each *rewriting) bool { return each == nil }))
}

// rewritingOf returns nil if a file of trash can stay. Rows go to clean as they were mended, and stay as they were.
func (r *replay) rewritingOf(e *entrant, p past, recodes bool) (_ *rewriting, err error) {
	original := r.inputOf(*e.stored, forStored)
	w := &rewriting{delivery: e.stored.delivery, old: []ledger.File{e.stored.File}, past: p}
	w.routes = []route{{from: original, verdicts: e, toTrash: true}}
	if int64(e.rejected.Count()) < e.rows {
		w.routes = append(w.routes, route{from: e.Input, verdicts: e, toClean: true})
		return w, nil
	}

	isCoded := true
	if recodes {
		err = r.with(original, func(t *input.Table) (err error) {
			isCoded, err = r.hasCodes(t, e.broken)
			return err
		})
	}
	if isCoded {
		return nil, err
	}
	return w, err
}

// hasCodes reports whether a file of trash has today's rules, and says of each row that it breaks just these.
func (t *table) hasCodes(trash *input.Table, broken []kernel.Mask) (bool, error) {
	rules, err := json.Marshal(t.spec.Settings.Rules)
	if stored, _ := trash.Schema().Metadata().GetValue(input.RulesKey); err != nil || stored != string(rules) {
		return false, err
	}
	name, row, left := input.ErrorCodeColumn, 0, 0
	if len(t.rules) > filter.RulesInCode {
		name = input.ViolatedRulesColumn
	}
	for _, mask := range broken {
		left += mask.Count()
	}

	isSame := true
	err = trash.Read(format.Request{}, trash.Schema().FieldIndices(name), func(batch *input.Batch) error {
		rulesOf := brokenRulesOf(batch.Columns[0])
		for i := range batch.Rows {
			for _, broke := range rulesOf(i) {
				isSame = isSame && int(broke) < len(broken) && !broken[broke].IsNil() && broken[broke].Has(row)
				left--
			}
			row++
		}
		return nil
	})
	return isSame && left == 0, err
}

// brokenRulesOf reads a column of codes, or one of lists. What the function returns lasts until it is called again.
func brokenRulesOf(data arrow.ArrayData) func(row int) []uint32 {
	if data.DataType().ID() == arrow.LIST {
		span, indices := column.Spans(data), column.Values[uint32](data.Children()[0])
		return func(row int) []uint32 {
			from, to := span(row)
			return indices[from:to]
		}
	}
	codes, indices := column.Values[uint64](data), []uint32(nil)
	return func(row int) []uint32 {
		indices = indices[:0]
		for code := codes[row]; code != 0; code &= code - 1 {
			indices = append(indices, uint32(bits.TrailingZeros64(code)))
		}
		return indices
	}
}
