package rule

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
)

// A frame holds the columns and intermediate values of one evaluation: those of a
// chunk, or the entries of one dictionary.
type frame struct {
	rows    int
	chunk   Rows     // nil for a dictionary
	inputs  []*place // by slot
	vectors map[int]*column.Vector
	plain   map[int]arrow.ArrayData
	memo    map[*operand]*values
	recent  []*operand // those of memo that may be forgotten, oldest first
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

// outline returns what is known of a slot without decoding it, or nothing if that has been done.
func (f *frame) outline(slot int) column.Outline {
	if path := f.inputs[slot].path; len(path) == 1 && f.vectors[slot] == nil {
		return f.chunk.Outline(path[0])
	}
	return column.Outline{}
}

// data returns a slot's values as a plain array.
func (f *frame) data(slot int) arrow.ArrayData {
	if f.plain[slot] == nil {
		f.plain[slot] = own(f, f.vector(slot).Decode())
	}
	return f.plain[slot]
}

// values computes an operand, or returns what it has computed before.
func (f *frame) values(o *operand) *values {
	if v := f.memo[o]; v != nil {
		return v
	}
	if f.memo == nil {
		f.memo = map[*operand]*values{}
	}

	mark := f.mark()
	v := o.eval(f)
	f.forget(mark)
	f.memo[o] = v
	// Columns and their readings serve the whole rule. Booleans are small, and computing one evaluates all below it
	// twice, so that forgetting them would double the work with each level.
	if !o.isColumn() && !o.isShared && o.class != classBool {
		f.recent = append(f.recent, o)
	}
	return v
}

// A rule keeps about this many intermediate values. Most have fewer, and so compute nothing twice.
const maxRecent = 16

// mark returns the place from which forget drops values.
func (f *frame) mark() int {
	if len(f.memo) == 0 { // It is cleared between rules.
		f.recent = f.recent[:0]
	}
	return len(f.recent)
}

// forget drops the values that have been computed since mark, if they are piling up.
func (f *frame) forget(mark int) {
	if len(f.recent) > maxRecent {
		for _, o := range f.recent[mark:] {
			delete(f.memo, o)
		}
		f.recent = f.recent[:mark]
	}
}
