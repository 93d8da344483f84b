package parquet

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// Levels place the values of a nested column. Each entry stands for a value, or for a null or empty list above one.
// Its definition level counts the optional and repeated steps of its path that are there. Its repetition
// level is the depth of the list that it continues, or 0 if it starts a row.
//
// A stretch is n entries in a row that differ only in the repetition level of the first. A long list is then one.
type stretch struct {
	def, firstRep, rep uint32
	index, n           int // into the array at the current depth; index is ended for entries that stop above it
}

const ended = math.MinInt

// part returns the entries [from, to) of s.
func (s stretch) part(from, to int) stretch {
	if from > 0 {
		s.firstRep = s.rep
	}
	s.index, s.n = s.index+from, to-from
	return s
}

type levels []stretch

// shredValues is how many values are shredded at a time, as their levels can take many times their own room.
const shredValues = 64 << 10

// addNested adds the selected rows of a nested column to the encoders of its leaves.
func (g *Group) addNested(chunks []chunkEncoder, field arrow.Field, data arrow.ArrayData, rows *column.Selection) {
	for from := 0; from < data.Len(); {
		to := data.Len()
		for to > from+1 && column.Elements(data, from, to) > shredValues {
			to = from + (to-from)/2
		}

		var selected levels
		for start, end := range kernel.FromBitmap(rows.Mask.Bytes(), from, to-from).Runs() {
			selected = append(selected, stretch{index: from + start, n: end - start})
		}
		rest := chunks
		g.shred(&rest, field, data, selected, 0, 0)
		from = to
	}
}

// shred adds to each leaf below field, and drops their encoders from chunks. above places the rows of
// data, and def and rep are the highest levels of the field's parent.
func (g *Group) shred(chunks *[]chunkEncoder, field arrow.Field, data arrow.ArrayData, above levels, def, rep uint32) {
	above, data = above.narrow(data)
	defer data.Release()
	v := &column.Vector{Type: field.Type, Data: data}
	if coded := asCoded(v); coded != nil {
		defer coded.Release()
		v = coded
	}
	if isOptional(field) {
		def++
	}
	at := above.intoValues(field, v.Validity(), def)

	switch t := column.Storage(field.Type).(type) {
	case *arrow.StructType:
		g.shredFields(chunks, t.Fields(), data, at, def, rep)
	case *arrow.MapType:
		pairs := at.intoLists(column.Spans(data), def+1, rep+1)
		g.shredFields(chunks, []arrow.Field{t.KeyField(), t.ItemField()}, data.Children()[0], pairs, def+1, rep+1)
	case arrow.ListLikeType:
		items := at.intoLists(column.Spans(data), def+1, rep+1)
		g.shred(chunks, t.ElemField(), data.Children()[0], items, def+1, rep+1)
	default:
		g.addLeaf(&(*chunks)[0], v, at)
		*chunks = (*chunks)[1:]
	}
}

// shredFields is shred for each field of a struct array.
func (g *Group) shredFields(
	chunks *[]chunkEncoder, fields []arrow.Field, data arrow.ArrayData, at levels, def, rep uint32,
) {
	for i, field := range fields {
		values := column.Field(data, i)
		defer values.Release()
		g.shred(chunks, field, values, at, def, rep)
	}
}

// narrow returns the slice of data that the entries lie in, and the entries as they lie in that.
func (l levels) narrow(data arrow.ArrayData) (levels, arrow.ArrayData) {
	from, to := data.Len(), 0
	moved := make(levels, len(l))
	for i, s := range l {
		if s.index != ended {
			from, to = min(from, s.index), s.index+s.n
			s.index -= from
		}
		moved[i] = s
	}
	return moved, column.Slice(data, min(from, to), to)
}

// intoValues raises the entries that have a value of field to the level def, and ends those that have a null.
func (l levels) intoValues(field arrow.Field, valid kernel.Mask, def uint32) levels {
	below := make(levels, 0, len(l))
	for _, s := range l {
		if s.index == ended {
			below = append(below, s)
			continue
		}
		for from, to := 0, 0; from < s.n; from = to {
			to = from + sameValidity(valid, s.index+from, s.n-from)
			part := s.part(from, to)
			switch {
			case valid.Allows(part.index):
				part.def = def
			case isOptional(field):
				part.index = ended
			default:
				panic(nullInRequired(field.Name))
			}
			below = append(below, part)
		}
	}
	return below
}

// sameValidity returns how many rows from first on, up to most, are all null or all not.
func sameValidity(valid kernel.Mask, first, most int) int {
	for n := 1; n < most && !valid.IsNil(); n++ {
		if valid.Has(first+n) != valid.Has(first) {
			return n
		}
	}
	return most
}

// intoLists replaces each entry that is a list by its elements. The first of those continues whatever its list does.
func (l levels) intoLists(span func(int) (int, int), def, rep uint32) (below levels) {
	for _, s := range l {
		if s.index == ended {
			below = append(below, s)
			continue
		}
		for i := range s.n {
			list := s.part(i, i+1)
			if from, to := span(list.index); from < to {
				list = stretch{def, list.firstRep, rep, from, to - from}
			} else {
				list.index = ended
			}
			below = append(below, list)
		}
	}
	return below
}

func (g *Group) addLeaf(c *chunkEncoder, v *column.Vector, at levels) {
	p, before := &c.open, c.open.size()
	present := kernel.NewMask(v.Rows())
	for _, s := range at {
		if s.index != ended {
			present.SetRange(s.index, s.index+s.n)
		}
		p.entries += s.n
		p.def = appendLevel(p.def, s.def, s.def, s.n)
		if c.maxRep > 0 {
			p.rep = appendLevel(p.rep, s.firstRep, s.rep, s.n)
		}
	}
	c.addValues(v, column.Select(present), g.config.hash)
	g.count(c, before)
}

// appendLevel appends n levels to a block: first, and then others.
func appendLevel(block []uint32, first, others uint32, n int) []uint32 {
	block = append(mem.Grow(block, n), first)
	for range n - 1 {
		block = append(block, others)
	}
	return block
}
