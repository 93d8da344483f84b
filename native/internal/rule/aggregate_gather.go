package rule

import (
	"fmt"
	"math/big"

	"basalticred/native/internal/aggregate"
	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A Partial is what one aggregate has gathered from some rows. Those of different rows merge in any order.
type Partial struct {
	Function aggregate.Function `json:"function"`
	State    aggregate.State    `json:"state"`
	Kind     valueKind          `json:"kind"`
	// Families holds, for each family of kinds that had values, the first such file. More than one is a mistake.
	Families map[string]string `json:"families,omitempty"`
}

// MergePartials returns the partials of one rule with others added. Either may be nil.
func MergePartials(partials, others []Partial) []Partial {
	if partials == nil && others != nil {
		partials = make([]Partial, len(others))
	}
	for j, other := range others {
		partials[j].merge(other)
	}
	return partials
}

func (p *Partial) merge(other Partial) {
	switch {
	case other.Families == nil: // The type of a column without values says nothing.
	case p.Families == nil:
		p.Kind, p.Families = other.Kind, map[string]string{}
	default:
		p.Kind = p.Kind.union(other.Kind)
	}
	for family, file := range other.Families {
		if first, known := p.Families[family]; !known || file < first {
			p.Families[family] = file
		}
	}
	p.Function = other.Function
	p.State.Merge(p.Function, other.State)
}

// NoPartials returns the partials of rule i for no rows. It returns nil if the rule has no aggregate in this file.
func (p *Program) NoPartials(i int) (partials []Partial) {
	for _, a := range p.rules[i].aggregates {
		partials = append(partials, Partial{Function: aggregate.Function(a.call.text)})
	}
	return partials
}

// Partials returns what the aggregates of rule i gather from the chunk, or nil as NoPartials does.
func (v *Verdicts) Partials(i int) []Partial {
	p, f := v.program, v.frame
	partials := p.NoPartials(i)
	if partials == nil {
		return nil
	}
	defer clear(f.memo)

	for j := range partials {
		a, partial := &p.rules[i].aggregates[j], &partials[j]
		if a.kind.Class == classNull {
			partial.State.Count = int64(a.count(f))
		} else if partial.State = a.gather(p, i, f); partial.State.Count > 0 {
			partial.Kind, partial.Families = a.kind, map[string]string{a.kind.family(): p.file}
		}
		a.watch.look(f)
	}
	p.audit(i, f, kernel.Filled(f.rows, true))
	return partials
}

// count returns the rows that an aggregate counts. It decodes no column that is known to have no null.
func (a *boundAggregate) count(f *frame) int {
	var present kernel.Mask
	switch o := a.value; {
	case a.counted != nil:
		present = a.counted.eval(f)
	case o == nil:
	case !o.isColumn():
		present = f.values(o).valid
	default:
		if outline := f.outline(o.slot); outline.Dict == nil && outline.Bounds == nil {
			present = f.vector(o.slot).Validity()
		}
	}
	if present.IsNil() {
		return f.rows
	}
	return present.Count()
}

// gather returns the state of a chunk's values. It takes a coded column's once per entry, with its rows as weight.
func (a *boundAggregate) gather(p *Program, i int, f *frame) aggregate.State {
	if o := a.value; o.isColumn() && aggregate.Function(a.call.text).Selects() {
		// Every row of a file is gathered, so it does not matter which chunk has the extreme.
		if outline := f.outline(o.slot); outline.Tight {
			state := a.stateOf(frameOf(o.slot, outline.Bounds).values(o), kernel.Filled(2, true), nil)
			state.Count = int64(f.rows)
			return state
		}
	}

	source := a.value
	if a.text != nil {
		source = a.text
	}
	var tally []uint32
	if source.isColumn() {
		// An entry costs about as much as two rows.
		if coded := f.vector(source.slot); coded.Data == nil && 2*coded.Dict.Len() <= f.rows {
			tally = coded.Tally()
			defer mem.Put(tally)
			f = frameOf(source.slot, coded.Dict.Values)
		}
	}

	v := f.values(a.value)
	isPresent := func(row int) bool { return tally == nil || tally[row] > 0 }
	if a.text != nil {
		a.refuseUnread(p, i, v, isPresent)
	}
	if tally == nil {
		return a.stateOf(v, kernel.Filled(f.rows, true).And(v.valid), nil)
	}
	rows := kernel.MaskOf(f.rows, isPresent).And(v.valid)
	weights, release := only(tally[:f.rows], rows)
	defer release()
	return a.stateOf(v, rows, weights)
}

// refuseUnread fails at a cell of rows that an aggregate could not read, as leaving it out would falsify the result.
func (a *boundAggregate) refuseUnread(p *Program, i int, v *values, isPresent func(row int) bool) {
	for row, outcome := range v.outcomes {
		if outcome == cell.Unreadable && isPresent(row) {
			const reason = "%s cannot read the cell %q of %s as a %s. %s, which sends such rows to trash"
			panic(p.refusal(i, fmt.Sprintf(reason,
				a.call.source, shorten(string(v.cell(row)), 60), a.text, a.value.dim, oneType)))
		}
	}
}

// stateOf returns the state of some rows, given their weights.
func (a *boundAggregate) stateOf(v *values, rows kernel.Mask, weights aggregate.Weights) aggregate.State {
	function := aggregate.Function(a.call.text)
	switch {
	case rows.Count() == 0:
		return aggregate.State{}
	case a.value.class == classText:
		return aggregate.OfTexts(function, v.text, rows, weights)
	case a.value.class == classFloat:
		floats, release := only(v.floats, rows)
		defer release()
		return aggregate.OfFloats(function, floats, weights)
	case v.wide == nil:
		integers, release := only(v.small, rows)
		defer release()
		return aggregate.OfIntegers(function, integers, weights, a.value.scale)
	}

	var wide []*big.Int
	for row := range rows.Ones() {
		wide = append(wide, v.wide[row])
	}
	return aggregate.OfBigIntegers(function, wide, weights, a.value.scale)
}

// only returns the values of some rows.
func only[T uint32 | int64 | float64](all []T, rows kernel.Mask) (kept []T, release func()) {
	if rows.Count() == len(all) {
		return all, func() {}
	}
	kept = mem.Get[T](rows.Count())
	kernel.Compress(kept, all, rows)
	return kept, func() { mem.Put(kept) }
}
