package parquet

import (
	"sync"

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

	cursors map[int]*cursor
	bounds  map[int]arrow.ArrayData
	nested  map[int]*generalColumn
	held    int64 // by the cursors
}

func (r *partReader) read(yield func(*format.Chunk) error) error {
	r.cursors = map[int]*cursor{}
	r.bounds = map[int]arrow.ArrayData{}
	r.nested = map[int]*generalColumn{}
	defer r.release()
	if err := r.preload(); err != nil {
		return err
	}
	var rowSize int64
	var texts []int
	for _, col := range r.request.Columns {
		kind := column.ValueType(r.schema.Field(col).Type)
		rowSize += int64(max(4, column.Width(kind)))
		if r.isFlat(col) && column.IsBytes(kind) {
			texts = append(texts, col)
		} else if !r.isFlat(col) {
			rowSize += r.generalRowSize(col)
		}
	}
	step := int64(r.Env.ChunkRows(r.request, rowSize))
	for from := r.from; from < r.to; {
		to := min(from+step, r.to)
		for _, col := range texts {
			r.use(col, false, func(c *cursor) { to = c.fit(from, to, r.Env.ChunkBytes()/int64(len(texts))) })
		}
		chunk := &format.Chunk{
			Len:    int(to - from),
			Load:   func(col int) *column.Vector { return r.load(col, from, to) },
			Sketch: func(col int) column.Outline { return r.outline(col, from, to) },
		}
		if err := chunk.Yield(yield); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// largestPages returns the most that any one column needs in order to have a page and its dictionary loaded.
func (r *partReader) largestPages() (most int64) {
	for _, col := range r.request.Columns {
		for leaf := r.columns[col].firstLeaf; leaf < r.columns[col].endLeaf; leaf++ {
			meta, d := &r.group.columns[leaf], &r.directories[col]
			need := meta.size + meta.rawSize
			if need > r.Env.Share()/2 && r.isFlat(col) {
				r.listPages(d, meta, r.wanted, r.group.rows)
				need = d.largest()
			} else if need > r.Env.Share()/2 {
				need = r.largestPage(meta)
			}
			most = max(most, need)
		}
	}
	return most
}

func (r *partReader) release() {
	defer r.unclaim()
	for _, c := range r.cursors {
		c.release()
	}
	for _, bounds := range r.bounds {
		column.ReleaseAll([]arrow.ArrayData{bounds})
	}
}

func (r *partReader) newCursor(col int) *cursor {
	c := &cursor{
		leaf:      r.leaf(col),
		file:      r.file,
		kind:      r.schema.Field(col).Type,
		meta:      r.meta(r.group, col),
		directory: &r.directories[col],
	}
	r.listPages(c.directory, c.meta, r.wanted, r.group.rows)
	return c
}

// preload loads the first page of each column in parallel. A short slice is one part, and that is
// nearly all of its work.
func (r *partReader) preload() error {
	var size int64
	for _, meta := range r.group.columns {
		size += meta.rawSize
	}
	if r.request.To == 0 || r.to-r.from > format.DefaultBatchRows || size > r.Env.Share()/4 || size < 1<<20 {
		return nil
	}
	var mu sync.Mutex
	return r.Env.Each(len(r.request.Columns), func(i int) error {
		if col := r.request.Columns[i]; r.isFlat(col) && r.leaf(col).values.ID() != arrow.NULL {
			c := r.newCursor(col)
			defer func() {
				mu.Lock()
				defer mu.Unlock()
				r.cursors[col], r.held = c, r.held+c.held()
			}()
			c.load(&c.span(r.from, r.to)[0])
			if c.page.coded() {
				c.loadDictionary()
			}
		}
		return nil
	})
}

// use runs fn on a column's cursor. A cursor keeps its page and dictionary for the next chunk,
// unless it is done or a wide table has filled the worker's share: it then pays by decoding them again.
func (r *partReader) use(col int, done bool, fn func(*cursor)) {
	c := r.cursors[col]
	if c == nil {
		c = r.newCursor(col)
		r.cursors[col] = c
	}
	r.held -= c.held()
	fn(c)
	if done || r.held > 0 && r.held+c.held() > r.Env.Share()/2 {
		c.release()
	}
	r.held += c.held()
}

func (s *source) leaf(col int) leaf {
	return leaf{s.columns[col].flat, column.ValueType(s.schema.Field(col).Type)}
}

func (s *source) meta(group *rowGroup, col int) *chunkMeta {
	return &group.columns[s.columns[col].firstLeaf]
}

func (r *partReader) load(col int, from, to int64) (v *column.Vector) {
	switch kind := r.schema.Field(col).Type; {
	case kind.ID() == arrow.NULL:
		return column.Own(column.NewNulls(kind, int(to-from)))
	case !r.isFlat(col):
		return r.loadGeneral(col, from, to)
	}
	r.use(col, to == r.to, func(c *cursor) { v = c.read(from, to) })
	return v
}

func (r *partReader) outline(col int, from, to int64) (outline column.Outline) {
	if !r.isFlat(col) || r.leaf(col).values.ID() == arrow.NULL {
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
	}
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
