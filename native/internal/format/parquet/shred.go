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

// shred writes a page for each leaf below field, and drops their encoders from chunks.
func (g *Group) shred(chunks *[]chunkEncoder, field arrow.Field, data arrow.ArrayData, above levels, def, rep uint32) {
	v := &column.Vector{Type: field.Type, Data: data}
	if coded := asCoded(v); coded != nil {
		defer coded.Release()
		v = coded
	}
	if isOptional(field) {
		def++
	}
	var at levels
	valid := v.Validity()
	for i, index := range above.index {
		switch {
		case index >= 0 && valid.Allows(index):
			at.push(def, above.rep[i], index)
		case index >= 0 && !isOptional(field):
			panic(nullInRequired(field.Name))
		default:
			at.push(above.def[i], above.rep[i], -1)
		}
	}
	var children []arrow.Field
	switch t := column.Storage(field.Type).(type) {
	case *arrow.StructType:
		children = t.Fields()
	case *arrow.MapType:
		at = at.intoLists(column.Spans(data), def+1, rep+1)
		def++
		rep++
		data = data.Children()[0]
		children = []arrow.Field{t.KeyField(), t.ItemField()}
	case arrow.ListLikeType:
		g.shred(chunks, t.ElemField(), data.Children()[0], at.intoLists(column.Spans(data), def+1, rep+1), def+1, rep+1)
	default:
		g.addLeaf(&(*chunks)[0], v, at)
		*chunks = (*chunks)[1:]
	}
	for i, child := range children {
		values := column.Field(data, i)
		defer values.Release()
		g.shred(chunks, child, values, at, def, rep)
	}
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
		below.push(def, l.rep[i], from)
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
	for _, kind := range []struct {
		levels []uint32
		most   int
	}{{at.rep, c.maxRep}, {at.def, c.maxDef}} {
		if kind.most > 0 {
			g.appendLevels(func(dst []byte) []byte {
				return kernel.AppendRuns(dst, kind.levels, bits.Len(uint(kind.most)))
			})
		}
	}
	g.addPage(c, v, column.Select(present), len(at.index))
}
