package parquet

import (
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A Group is a row group being encoded in memory. Groups are independent of
// each other and of their place in the file, so workers encode them in parallel.
//
// INVARIANT: a small group has closed no page, so that it can be joined with another.
type Group struct {
	config *WriterConfig
	chunks []chunkEncoder
	// Rows counts what has been added to the first column.
	Rows  int64
	added int // bytes, before they were compressed

	sealed       bool
	page, packed []byte // scratch
}

// A group is small below both of these. They bound the share of the encoding that is left for whoever joins groups.
const (
	smallRows  = 32 << 10
	smallBytes = 2 << 20
)

// NewGroup starts a row group.
func (c *WriterConfig) NewGroup() *Group {
	g := &Group{config: c, chunks: make([]chunkEncoder, len(c.leaves))}
	for i := range g.chunks {
		g.chunks[i].outLeaf = &c.leaves[i]
	}
	return g
}

// IsSmall reports whether the group is better joined with its neighbours than written as it is.
func (g *Group) IsSmall() bool {
	return !g.sealed && g.Rows < smallRows && g.added < max(smallBytes, len(g.chunks)*minPageBytes)
}

// Size returns the bytes of the group's pages and dictionaries. The same rows always give the same size.
func (g *Group) Size() (size int64) {
	for i := range g.chunks {
		c := &g.chunks[i]
		size += int64(len(c.head) + len(c.pages) + c.open.size() + c.dict.size())
	}
	return size
}

// Release frees the group. It does nothing to a nil one.
func (g *Group) Release() {
	if g == nil {
		return
	}
	for i := range g.chunks {
		g.chunks[i].release()
	}
	g.chunks = nil
	g.freeScratch()
}

func (g *Group) freeScratch() {
	mem.Put(g.page)
	mem.Put(g.packed)
	g.page, g.packed = nil, nil
}

// Add appends the selected rows of one column. Every column must be given the same rows.
func (g *Group) Add(col int, v *column.Vector, rows *column.Selection) {
	if col == 0 {
		g.Rows += int64(rows.Count)
	}
	chunks := g.chunks[g.config.firstLeaf[col]:g.config.firstLeaf[col+1]]
	switch {
	case rows.Count == 0:
	case len(chunks[0].path) > 1:
		g.addNested(chunks, g.config.schema.Field(col), v.Data, rows)
	default:
		g.addFlat(&chunks[0], v, rows)
	}
}

// addFlat adds to a column that is not nested. Its definition levels are its validity mask.
func (g *Group) addFlat(c *chunkEncoder, v *column.Vector, rows *column.Selection) {
	if coded := asCoded(v); coded != nil {
		defer coded.Release()
		v = coded
	}
	present, valid := rows, v.Validity()
	if !valid.IsNil() {
		present = column.Select(valid.Clone().And(rows.Mask))
	}

	before := c.open.size()
	switch {
	case present.Count == rows.Count:
		c.open.valid.add(kernel.Mask{}, rows.Count)
	case c.maxDef == 0:
		panic(nullInRequired(c.name))
	default:
		c.open.valid.add(rows.Bits(valid), rows.Count)
	}
	c.open.entries += rows.Count
	c.addValues(v, present, g.config.hash)
	g.count(c, before)
}

// count notes how far a column's open page has grown from a size, and closes it if it is large enough.
func (g *Group) count(c *chunkEncoder, before int) {
	const pageEntries = 128 << 10 // Nulls take next to no room.
	g.added += c.open.size() - before
	if !g.IsSmall() && (c.open.size() >= g.config.pageBytes || c.open.entries >= pageEntries) {
		g.closePage(c)
	}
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

// Join appends the rows of a small group, which is then of no more use, and reports whether it could.
func (g *Group) Join(small *Group) bool {
	for i := range g.chunks {
		if !g.chunks[i].sharesCategories(&small.chunks[i]) {
			return false
		}
	}

	g.Rows += small.Rows
	for i := range g.chunks {
		c, other := &g.chunks[i], &small.chunks[i]
		before := c.open.size()
		if !c.takeCodes(other) { // Then its values come over plain, and are hashed when the page is closed.
			other.open.dropCodes(other.leaf, &other.dict)
		}
		c.open.extend(&other.open)
		c.unique = c.unique || other.unique
		other.release()
		g.count(c, before)
	}
	return true
}

// Park is for a group that gets no more rows from its source. It seals a large one. A small one
// is left open to be joined, without its tables for the source's codes.
func (g *Group) Park() {
	if !g.IsSmall() {
		g.Seal()
	}
	for i := range g.chunks {
		c := &g.chunks[i]
		c.dict.forgetSource()
		if c.trial != nil && !g.sealed { // Another goroutine will seal it.
			c.trial = new(*c.trial)
		}
	}
}

// Seal finishes the group, ready for Writer.Append. It does nothing the second time.
func (g *Group) Seal() {
	if g.sealed {
		return
	}
	g.sealed = true
	for i := range g.chunks {
		c := &g.chunks[i]
		g.closePage(c)
		c.outgrown = c.mayOutgrowIndices()
		g.closeDictionary(c)
	}
	g.freeScratch()
}
