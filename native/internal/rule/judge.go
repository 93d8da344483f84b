package rule

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// Rows is a chunk as the rules see it. Its columns are numbered as in the Scope.
type Rows interface {
	Rows() int
	// Borrow returns a column, which stays valid for as long as the chunk does.
	Borrow(i int) *column.Vector
	// Outline tells what is known of a column without reading its rows.
	Outline(i int) column.Outline
	// Marks returns the rows whose key, by its number, is repeated or has no parent. The caller may change it.
	Marks(key int) kernel.Mask
}

// Verdicts are the outcome of the rules for one chunk.
type Verdicts struct {
	// Broken holds, for each rule, the rows that break it. It is the zero Mask for a rule that was left out.
	Broken []kernel.Mask
	// Rejected holds the rows that break an error rule.
	Rejected kernel.Mask

	program *Program
	frame   *frame
	shown   map[int]func(row int) *string // by slot
}

// Evaluate is Judge without the rules, for a caller that only wants the values of keys.
func (p *Program) Evaluate(chunk Rows) *Verdicts {
	f := &frame{
		rows:    chunk.Rows(),
		chunk:   chunk,
		inputs:  p.inputs,
		vectors: map[int]*column.Vector{},
		plain:   map[int]arrow.ArrayData{},
	}
	return &Verdicts{Broken: make([]kernel.Mask, len(p.rules)), Rejected: kernel.NewMask(f.rows), program: p, frame: f}
}

// Judge applies the rules to a chunk. The verdicts must be released before the chunk is.
// It panics with a fault.Rule at a cell whose value only the user can tell.
func (p *Program) Judge(chunk Rows) *Verdicts {
	v := p.Evaluate(chunk)
	f := v.frame
	done := false
	defer func() {
		if !done {
			v.Release()
		}
	}()
	for i, r := range p.rules {
		if r.holds != nil {
			v.Broken[i] = r.holds.eval(f).Not()
			p.audit(i, f, v.Broken[i])
			clear(f.memo)
			if p.set.Rules[i].Rejects() {
				v.Rejected.Or(v.Broken[i])
			}
		}
	}
	done = true
	return v
}

// Release frees what judging has decoded.
func (v *Verdicts) Release() {
	for _, thing := range v.frame.owned {
		thing.Release()
	}
	v.frame.owned = nil
}

// ForNull returns the rows that break rule i because of a null, and not because of a bad value.
func (v *Verdicts) ForNull(i int) kernel.Mask {
	r, f := v.program.rules[i], v.frame
	nullIn := func(slots []int) kernel.Mask {
		present := kernel.Filled(f.rows, true)
		for _, slot := range slots {
			present.And(f.vector(slot).Validity())
		}
		return present.Not()
	}
	blamed := nullIn(r.slots).And(v.Broken[i])
	if r.fails != nil && blamed.Count() > 0 {
		blamed.AndNot(r.fails.eval(f).AndNot(nullIn(r.required)))
	}
	return blamed
}

// Cells returns the text of the values that rule i read in one row, in the order of Program.Subjects. A null is nil.
func (v *Verdicts) Cells(i, row int) (cells []*string) {
	for _, slot := range v.program.rules[i].slots {
		if v.shown[slot] == nil {
			if v.shown == nil {
				v.shown = map[int]func(int) *string{}
			}
			v.shown[slot] = showing(v.frame.vector(slot), v.program.inputs[slot].uuid)
		}
		cells = append(cells, v.shown[slot](row))
	}
	return cells
}

// showing returns a function that gives the text of a row, or nil for a null.
func showing(vector *column.Vector, isUUID bool) func(row int) *string {
	data := vector.Data
	if data == nil {
		data = vector.Dict.Values
	}
	valid, render := column.Validity(data), column.Render(data)
	return func(row int) *string {
		if vector.Data == nil {
			row = int(vector.Codes[row])
		}
		switch {
		case row == data.Len() || !valid.Allows(row):
			return nil
		case isUUID:
			return new(string(cell.AppendUUID(nil, column.Texts(data)(row))))
		}
		return new(Excerpt(string(render(nil, row))))
	}
}

// Vectors returns the columns that rule i read, in the same order. They stay valid as long as the verdicts.
func (v *Verdicts) Vectors(i int) (vectors []*column.Vector) {
	for _, slot := range v.program.rules[i].slots {
		vectors = append(vectors, v.frame.vector(slot))
	}
	return vectors
}
