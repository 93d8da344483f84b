package parquet

import (
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
)

// A partReader reads rows [from, to) of one row group, a chunk at a time.
type partReader struct {
	*source
	request     format.Request
	index       int
	group       *rowGroup
	directories []directory
	from, to    int64
	wanted      int64 // the row up to which this and later parts read
	unclaim     func()
	fetch       *groupFetch
	leg         *leg  // nil unless the group is fetched by a relay
	view        *file // that cursors read through

	mu      sync.Mutex      // guards cursors while columns are decoded in parallel
	cursors map[int]*cursor // by column, and by its complement for one that is read verbatim
	bounds  map[int]arrow.ArrayData
	nested  map[int]*generalColumn
	held    atomic.Int64 // by the cursors
	// isCrowded is set once a cursor has had to give up its memory.
	isCrowded atomic.Bool
	asked     []int // the flat columns that the current chunk has loaded
}

func (r *partReader) fetchChunks() (err error) {
	if r.view, err = r.fetch.view(); err == nil && r.leg != nil {
		return r.leg.fetch()
	}
	return err
}

func (r *partReader) read(yield func(*format.Chunk) error) error {
	r.cursors = map[int]*cursor{}
	r.bounds = map[int]arrow.ArrayData{}
	r.nested = map[int]*generalColumn{}
	defer r.release()
	if err := r.fetchChunks(); err != nil {
		return err
	}
	if err := r.preload(); err != nil {
		return err
	}

	step, texts := int64(r.Env.ChunkRows(r.request, r.rowSize())), r.flatTexts()
	isCopiable := r.isCopiable()
	for from := r.from; from < r.to; {
		// The size of text shows only in its pages, so each such column may end the chunk early.
		to := min(from+step, r.to)
		for _, col := range texts {
			r.use(col, false, func(c *cursor) { to = c.fit(from, to, r.Env.ChunkBytes()/int64(len(texts))) })
		}

		r.decodeAhead(from, to)
		chunk := r.chunk(from, to)
		if isCopiable {
			chunk.Stored = r.stored(from, to)
		}
		if err := chunk.Yield(yield); err != nil {
			return err
		}
		r.dropAhead()
		from = to
	}
	return nil
}

// chunk returns rows [from, to) of the row group.
func (r *partReader) chunk(from, to int64) *format.Chunk {
	chunk := &format.Chunk{
		Len:    int(to - from),
		Load:   func(col int) *column.Vector { return r.load(col, from, to) },
		Sketch: func(col int) column.Outline { return r.outline(col, from, to) },
	}
	if r.request.Verbatim {
		chunk.LoadVerbatim = func(col int) *column.Vector { return r.loadVerbatim(col, from, to) }
	}
	return chunk
}

// rowSize estimates the decoded bytes of a row, without the text of its flat columns.
func (r *partReader) rowSize() (size int64) {
	for _, col := range r.request.Columns {
		size += int64(max(4, column.Width(column.ValueType(r.schema.Field(col).Type))))
		if !r.isFlat(col) {
			size += r.generalRowSize(col)
		}
	}
	return size
}

// flatTexts returns the wanted flat columns whose values vary in length.
func (r *partReader) flatTexts() (texts []int) {
	for _, col := range r.request.Columns {
		if r.isFlat(col) && column.IsBytes(r.leaf(col).values) {
			texts = append(texts, col)
		}
	}
	return texts
}

// largestPages returns the most that any one column needs in order to have a page and its dictionary loaded.
func (r *partReader) largestPages() (most int64) {
	for _, col := range r.request.Columns {
		for leaf := r.columns[col].firstLeaf; leaf < r.columns[col].endLeaf; leaf++ {
			meta := &r.group.columns[leaf]
			// The whole chunk is a bound that costs no read. The pages are looked at only if that is too much.
			switch whole := meta.size + meta.rawSize; {
			case whole <= r.Env.Run.Share()/2:
				most = max(most, whole)
			case !r.isFlat(col):
				most = max(most, r.largestPage(meta))
			case r.leg != nil && r.leg.fetch() != nil: // The error comes up again when the part is read.
				return 0
			default:
				r.listPages(&r.directories[col], meta, r.wanted, r.group.rows)
				most = max(most, r.directories[col].largest())
			}
		}
	}
	return most
}

func (r *partReader) release() {
	defer r.unclaim()
	defer r.fetch.release()
	defer r.leg.release()
	r.dropAhead()
	for _, c := range r.cursors {
		c.release()
	}
	for _, bounds := range r.bounds {
		column.ReleaseAll([]arrow.ArrayData{bounds})
	}
}

// cursor takes a key of r.cursors, and makes the cursor on its first use.
func (r *partReader) cursor(key int) *cursor {
	r.mu.Lock()
	c := r.cursors[key]
	r.mu.Unlock()
	if c == nil {
		c = r.newCursor(key)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.cursors[key] = c
	}
	return c
}

func (r *partReader) newCursor(key int) *cursor {
	col := max(key, ^key)
	c := &cursor{
		leaf:      r.leaf(col),
		file:      r.view,
		kind:      r.schema.Field(col).Type,
		meta:      r.meta(r.group, col),
		directory: &r.directories[col],
	}
	if key < 0 {
		c.values, c.kind = int96Bytes, int96Bytes
	}
	r.view.listPages(c.directory, c.meta, r.wanted, r.group.rows)
	return c
}

// use runs fn on a column's cursor. A cursor keeps its page and dictionary for the next chunk,
// unless it is done or a wide table has filled the worker's share: it then pays by decoding them again.
// Several goroutines may call it, each for another column.
func (r *partReader) use(col int, done bool, fn func(*cursor)) {
	c := r.cursor(col)
	r.held.Add(-c.held())
	defer func() {
		others := r.held.Load()
		if done {
			c.release()
		} else if others > 0 && others+c.held() > r.Env.Run.Spare(len(r.request.Columns)) {
			r.isCrowded.Store(true)
			c.release()
		}
		r.held.Add(c.held())
	}()
	fn(c)
}

func (r *partReader) load(col int, from, to int64) (v *column.Vector) {
	switch kind := r.schema.Field(col).Type; {
	case kind.ID() == arrow.NULL:
		return column.Own(column.NewNulls(kind, int(to-from)))
	case !r.isFlat(col):
		return r.loadGeneral(col, from, to)
	}
	r.asked = append(r.asked, col)
	r.use(col, to == r.to, func(c *cursor) {
		if a := c.ahead; a.vector != nil && a.from == from && a.to == to {
			v, c.ahead = a.vector, decoded{}
		} else {
			v = c.read(from, to)
		}
	})
	return v
}

// loadVerbatim implements format.Chunk.LoadVerbatim. Only INT96 loses anything by being decoded.
func (r *partReader) loadVerbatim(col int, from, to int64) (v *column.Vector) {
	switch {
	case col >= len(r.columns) || !r.columns[col].hasInt96():
	case !r.isFlat(col):
		v = column.OwnHeap(r.retype(r.readGeneral(col, from, to), r.schema.Field(col).Type, true))
	case r.hasCursor(col):
		r.use(^col, to == r.to, func(c *cursor) { v = c.read(from, to) })
	}
	return v
}

// outline tells what the footer and the dictionary say of rows [from, to), if the column has no nulls.
func (r *partReader) outline(col int, from, to int64) (outline column.Outline) {
	if !r.hasCursor(col) {
		return outline
	}
	if meta := r.meta(r.group, col); meta.stats.nulls != 0 && r.columns[col].flat.repetition != required {
		return outline
	}

	// Bounds of floats hide NaN, and those of text may be cut short, so only integers' are used.
	if l := r.leaf(col); l.physical == typeInt32 || l.physical == typeInt64 {
		if _, known := r.bounds[col]; !known {
			r.bounds[col] = r.boundsOf(col, r.groups[r.index:r.index+1])
		}
		outline.Bounds = r.bounds[col]
		outline.Tight = outline.Bounds != nil && r.meta(r.group, col).stats.exact
	}

	// The dictionary is looked up after use, which may have dropped it to save memory.
	r.use(col, false, func(c *cursor) {
		if c.allCoded(from, to) {
			c.loadDictionary()
		}
	})
	if c := r.cursors[col]; c.allCoded(from, to) {
		outline.Dict = c.dict
	}
	return outline
}
