package parquet

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// levels place the values of a nested column. Each entry stands for a value, or for a null or empty list above one.
type levels struct {
	def, rep []uint32
	index    []int // into the array at the current depth, or -1 for an entry that has ended
}

func newLevels(rows int) levels {
	l := levels{make([]uint32, rows), make([]uint32, rows), make([]int, rows)}
	for i := range l.index {
		l.index[i] = i
	}
	return l
}

func (l *levels) push(def, rep uint32, index int) {
	l.def = append(l.def, def)
	l.rep = append(l.rep, rep)
	l.index = append(l.index, index)
}

// shred writes a page for each leaf below field, and drops their encoders from chunks. above places the rows of
// data, and def and rep are the highest levels of the field's parent.
//
// An entry's definition level counts the optional and repeated steps of its path that are there. Its repetition
// level is the depth of the list that it continues, or 0 if it starts a row.
func (g *Group) shred(chunks *[]chunkEncoder, field arrow.Field, data arrow.ArrayData, above levels, def, rep uint32) {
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

// intoValues raises the entries that have a value of field to the level def, and ends those that have a null.
func (l levels) intoValues(field arrow.Field, valid kernel.Mask, def uint32) (below levels) {
	for i, index := range l.index {
		switch {
		case index >= 0 && valid.Allows(index):
			below.push(def, l.rep[i], index)
		case index >= 0 && !isOptional(field):
			panic(nullInRequired(field.Name))
		default:
			below.push(l.def[i], l.rep[i], -1)
		}
	}
	return below
}

// intoLists replaces each entry that is a list by its elements.
func (l levels) intoLists(span func(int) (int, int), def, rep uint32) (below levels) {
	for i, index := range l.index {
		from, to := 0, 0
		if index >= 0 {
			from, to = span(index)
		}
		if from == to {
			below.push(l.def[i], l.rep[i], -1)
			continue
		}
		below.push(def, l.rep[i], from) // The first element continues whatever its list does.
		for from++; from < to; from++ {
			below.push(def, rep, from)
		}
	}
	return below
}

func (g *Group) addLeaf(c *chunkEncoder, v *column.Vector, at levels) {
	present := kernel.NewMask(v.Rows())
	for _, index := range at.index {
		if index >= 0 {
			present.Set(index)
		}
	}

	g.page = g.page[:0]
	g.appendLevelRuns(at.rep, c.maxRep)
	g.appendLevelRuns(at.def, c.maxDef)
	g.addPage(c, v, column.Select(present), len(at.index))
}

// appendLevelRuns adds levels that go up to most. A page leaves out those that can only be 0.
func (g *Group) appendLevelRuns(levels []uint32, most int) {
	if most > 0 {
		g.appendLevels(func(dst []byte) []byte { return kernel.AppendRuns(dst, levels, bits.Len(uint(most))) })
	}
}
