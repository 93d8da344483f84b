package parquet

import (
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A Group is a row group being encoded in memory. Groups are independent of
// each other and of their place in the file, so workers encode them in parallel.
type Group struct {
	config *WriterConfig
	chunks []chunkEncoder
	// Rows counts what has been added to the first column.
	Rows int64

	page, packed []byte // scratch
}

// A chunkEncoder holds the finished pages of one leaf column.
type chunkEncoder struct {
	*outLeaf
	dict dictionaryPage
	// Readers expect no page of codes after a plain one.
	wentPlain, hasCodes bool
	// Whether plain integers are better delta-packed is tried on the first page that has enough.
	deltaTried, hasDeltas bool

	head, pages   []byte // the dictionary page, and the data pages
	rawSize       int64
	values, nulls int64
	extremes
}

// NewGroup starts a row group.
func (c *WriterConfig) NewGroup() *Group {
	g := &Group{config: c, chunks: make([]chunkEncoder, len(c.leaves))}
	for i := range g.chunks {
		g.chunks[i].outLeaf = &c.leaves[i]
	}
	return g
}

// Size returns the bytes that the group holds.
func (g *Group) Size() (size int64) {
	for i := range g.chunks {
		size += int64(cap(g.chunks[i].head) + cap(g.chunks[i].pages) + g.chunks[i].dict.size())
	}
	return size
}

// Release frees the group.
func (g *Group) Release() {
	for i := range g.chunks {
		g.chunks[i].dict.release()
		mem.Put(g.chunks[i].head)
		mem.Put(g.chunks[i].pages)
	}
	g.chunks = nil
	g.freeScratch()
}

func (g *Group) freeScratch() {
	mem.Put(g.page)
	mem.Put(g.packed)
	g.page, g.packed = nil, nil
}

// Add appends the selected rows of one column as a page. Every column must be given the same rows.
func (g *Group) Add(col int, v *column.Vector, rows *column.Selection) {
	if col == 0 {
		g.Rows += int64(rows.Count)
	}
	chunks := g.chunks[g.config.firstLeaf[col]:g.config.firstLeaf[col+1]]
	field := g.config.schema.Field(col)
	switch {
	case rows.Count == 0:
	case len(chunks[0].path) > 1:
		taken := column.Take(v.Data, rows)
		defer taken.Release()
		g.shred(&chunks, field, taken, newLevels(taken.Len()), 0, 0)
	default:
		g.addFlat(&chunks[0], v, rows)
	}
}

// addFlat adds a page to a column that is not nested. Its definition levels are its validity mask.
func (g *Group) addFlat(c *chunkEncoder, v *column.Vector, rows *column.Selection) {
	if coded := asCoded(v); coded != nil {
		defer coded.Release()
		v = coded
	}
	present, valid := rows, v.Validity()
	if !valid.IsNil() {
		present = column.Select(valid.Clone().And(rows.Mask))
	}

	g.page = g.page[:0]
	switch {
	case c.maxDef == 0 && present.Count < rows.Count:
		panic(nullInRequired(c.name))
	case c.maxDef == 0:
	case present.Count == rows.Count:
		g.appendLevels(func(dst []byte) []byte { return kernel.AppendRepeat(dst, rows.Count, 1, 1) })
	default:
		g.appendLevels(func(dst []byte) []byte { return kernel.AppendMask(dst, rows.Bits(valid)) })
	}
	g.addPage(c, v, present, rows.Count)
}

func nullInRequired(name string) error {
	return fault.New(fault.Value, "column %q holds a null, though its schema says that it cannot", name)
}

// asCoded returns a coded vector for a dictionary or run-end encoded array, and nil for any other vector.
func asCoded(v *column.Vector) *column.Vector {
	if v.Data == nil {
		return nil
	}
	return column.Encoded(v.Data)
}

// Seal finishes the group, ready for Writer.Append.
func (g *Group) Seal() {
	for i := range g.chunks {
		c := &g.chunks[i]
		// The entries of a dictionary are the values that were coded, unless it has unused categories too.
		if !c.categorical || c.dict.origin == nil {
			c.add(c.leaf, c.dict.plain, c.dict.count)
		}
		if c.hasCodes {
			g.appendPage(c, &c.head, c.dict.plain, g.config.codec.compress, pageDictionary, func(header *encoder) {
				header.object(headerDictionaryPage, func() {
					header.i32(dictionaryNumValues, c.dict.count)
					header.i32(dictionaryEncoding, encodingPlain)
				})
			})
		}
		c.dict.release()
	}
	g.freeScratch()
}
