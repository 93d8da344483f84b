package filter

import (
	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
)

// A Sink receives one side of a chunk, a column at a time.
type Sink interface {
	Add(col int, v *column.Vector, rows *column.Selection)
}

// Halves are the two sides of a chunk: their rows, and where those go. Trash may be nil.
type Halves struct {
	Clean, Trash         Sink
	CleanRows, TrashRows *column.Selection
	// NumbersRows is set if the caller adds trash's audit_source_row itself.
	NumbersRows bool
	// Concurrent is set if the sinks can be given several columns at once, and want none verbatim.
	Concurrent bool
}

// Route gives the columns of a judged chunk to the sinks. Each is decoded once, and freed before the next
// unless idle workers can help.
func (p *Pass) Route(chunk *format.Chunk, at format.Position, v Masks, to Halves) {
	addAudit := func(i int, vector *column.Vector, rows *column.Selection) {
		defer vector.Release()
		to.Trash.Add(len(p.columns.data)+i, vector, rows)
	}
	for i := 0; i < len(p.columns.data); {
		if to.Concurrent && p.run.CanSpread(chunk.Len, len(p.columns.data)-i) {
			i += p.spread(chunk, i, to)
			continue
		}
		chunk.Lend(p.columns.data[i], func(vector *column.Vector) { to.add(i, vector) })
		i++
	}

	if to.Trash == nil {
		return
	}
	for i, kind := range p.columns.audit {
		switch {
		case kind == sourceRow && to.NumbersRows:
		case p.columns.keeps(kind):
			addAudit(i, chunk.Column(p.columns.inherited[kind]), to.TrashRows)
		default:
			addAudit(i, p.auditColumn(kind, chunk, at, v, to.TrashRows), column.All(to.TrashRows.Count))
		}
	}
}

// DataColumns returns the chunk's column for each of clean's.
func (p *Pass) DataColumns() []int { return p.columns.data }

// add gives both sides a vector as their column i.
func (h Halves) add(i int, vector *column.Vector) {
	h.Clean.Add(i, vector, h.CleanRows)
	if h.Trash != nil {
		h.Trash.Add(i, vector, h.TrashRows)
	}
}

// spread adds data columns from first on in parallel, as many as fit a chunk's bytes, and returns how many.
// It loads them first, as a chunk is for one goroutine.
func (p *Pass) spread(chunk *format.Chunk, first int, to Halves) int {
	var vectors []*column.Vector
	for size := int64(0); size < format.StretchBytes(p.run) && first+len(vectors) < len(p.columns.data); {
		v := chunk.Column(p.columns.data[first+len(vectors)])
		defer v.Release()
		vectors, size = append(vectors, v), size+v.Size()
	}
	err := p.run.Spread(len(vectors), func(i int) error {
		to.add(first+i, vectors[i])
		return nil
	})
	if err != nil {
		panic(err)
	}
	return len(vectors)
}
