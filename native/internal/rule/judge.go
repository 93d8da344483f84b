package rule

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// Rows is a chunk as the rules see it. Its columns are numbered as in the Layout.
type Rows interface {
	Rows() int
	// Borrow returns a column, which stays valid for as long as the chunk does.
	Borrow(i int) *column.Vector
	// Outline tells what is known of a column without reading its rows.
	Outline(i int) column.Outline
}

// A frame holds the columns and intermediate values of one evaluation: those of a
// chunk, or the entries of one dictionary.
type frame struct {
	rows    int
	chunk   Rows     // nil for a dictionary
	inputs  []*place // by slot
	vectors map[int]*column.Vector
	plain   map[int]arrow.ArrayData
	memo    map[*operand]*values
	owned   []interface{ Release() }
}

// frameOf returns a frame in which one slot holds data.
func frameOf(slot int, data arrow.ArrayData) *frame {
	return &frame{rows: data.Len(), plain: map[int]arrow.ArrayData{slot: data}}
}

func own[T interface{ Release() }](f *frame, thing T) T {
	f.owned = append(f.owned, thing)
	return thing
}

// vector returns a slot's column, as codes if it is encoded in any way.
func (f *frame) vector(slot int) *column.Vector {
	if f.vectors[slot] != nil {
		return f.vectors[slot]
	}
	var v *column.Vector
	if path := f.inputs[slot].path; path == nil {
		v = own(f, column.Own(column.NewNulls(arrow.Null, f.rows)))
	} else {
		v = f.chunk.Borrow(path[0])
		for _, i := range path[1:] {
			field := own(f, column.Field(v.Data, i))
			valid := column.BothValid(column.Validity(v.Data), column.Validity(field))
			v = own(f, column.Own(column.Retype(field, field.DataType(), valid)))
		}
	}
	if v.Data != nil {
		if coded := column.Encoded(v.Data); coded != nil {
			v = own(f, coded)
		}
	}
	f.vectors[slot] = v
	return v
}

// data returns a slot's values as a plain array.
func (f *frame) data(slot int) arrow.ArrayData {
	if f.plain[slot] == nil {
		f.plain[slot] = own(f, f.vector(slot).Decode())
	}
	return f.plain[slot]
}

func (f *frame) values(o *operand) *values {
	if f.memo[o] == nil {
		if f.memo == nil {
			f.memo = map[*operand]*values{}
		}
		f.memo[o] = o.eval(f)
	}
	return f.memo[o]
}

// A dictionary with more than this many entries per row of the chunk costs more to judge than the rows.
const maxEntriesPerRow = 8

// perEntry wraps a predicate on one column. It judges a coded column once per
// dictionary entry, and reads no rows at all if the column's outline decides them.
func perEntry(slot int, kind arrow.DataType, inner *predicate) *predicate {
	onNull := sync.OnceValue(func() bool {
		null := column.NewNulls(column.ValueType(kind), 1)
		defer null.Release()
		return inner.eval(frameOf(slot, null)).Has(0)
	})
	verdicts := func(dict *column.Dictionary) *kernel.Table {
		return dict.Verdict(inner, func() *kernel.Table { return column.PerCode(inner.eval(frameOf(slot, dict.Values)), onNull()) })
	}
	return &predicate{eval: func(f *frame) kernel.Mask {
		if f.chunk == nil {
			return inner.eval(f)
		}
		if path := f.inputs[slot].path; len(path) == 1 && f.vectors[slot] == nil {
			outline := f.chunk.Outline(path[0])
			if outline.Bounds != nil && inner.convex && inner.eval(frameOf(slot, outline.Bounds)).Count() == 2 {
				return kernel.Filled(f.rows, true)
			}
			if dict := outline.Dict; dict != nil {
				if passed := verdicts(dict).Verdicts().CountRange(0, dict.Len()); passed == 0 || passed == dict.Len() {
					return kernel.Filled(f.rows, passed > 0)
				}
			}
		}
		if v := f.vector(slot); v.Data == nil && v.Dict.Len() <= maxEntriesPerRow*f.rows {
			return verdicts(v.Dict).Lookup(v.Codes)
		}
		return inner.eval(f)
	}}
}

// Verdicts are the outcome of the rules for one chunk.
type Verdicts struct {
	// Broken holds, for each rule, the rows that break it. It is the zero Mask for a rule that was left out.
	Broken []kernel.Mask
	// Rejected holds the rows that break an error rule.
	Rejected kernel.Mask

	program *Program
	frame   *frame
}

// Judge applies the rules to a chunk. The verdicts must be released before the chunk is.
func (p *Program) Judge(chunk Rows) *Verdicts {
	f := &frame{rows: chunk.Rows(), chunk: chunk, inputs: p.inputs, vectors: map[int]*column.Vector{}, plain: map[int]arrow.ArrayData{}}
	v := &Verdicts{Broken: make([]kernel.Mask, len(p.rules)), Rejected: kernel.NewMask(f.rows), program: p, frame: f}
	done := false
	defer func() {
		if !done {
			v.Release()
		}
	}()
	for i, r := range p.rules {
		if r.holds != nil {
			v.Broken[i] = r.holds.eval(f).Not()
			if clear(f.memo); p.set.Rules[i].Rejects() {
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
		var text *string
		if one := own(v.frame, v.frame.vector(slot).Row(row)); column.Validity(one).Allows(0) {
			text = new(shorten(string(column.Render(one)(nil, 0)), 200))
		}
		cells = append(cells, text)
	}
	return cells
}
