// Package parquet reads and writes Parquet.
//
// Flat columns are read here, page by page: dictionary codes reach the rules and
// the writer without being decoded. Nested columns go through arrow-go's pqarrow,
// which is also the twin that tests compare the flat path with. The few nested
// forms that pqarrow misreads go to pyarrow.
package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
)

// A row group with more rows than this is divided among workers.
const maxPartRows = 1 << 20

type source struct {
	*file
	*layout
	general generalReader
}

// A hostedSource leaves the rows to pyarrow, and still describes the file from its footer.
type hostedSource struct {
	format.Source
	own *source
}

func (s hostedSource) Locators() []format.Locator            { return s.own.Locators() }
func (s hostedSource) Extremes(int) (arrow.ArrayData, int64) { return nil, 0 }

func (s hostedSource) Close() {
	s.Source.Close()
	s.own.Close()
}

// Open opens a Parquet file.
func Open(opened format.File) (format.Source, error) {
	f, err := openFile(opened)
	if err != nil {
		return nil, err
	}
	s := &source{file: f}
	var result format.Source = s
	err = fault.Guard(func() (err error) {
		if s.layout, err = f.findLayout(); err != nil {
			return err
		}
		for _, group := range s.groups {
			if len(group.columns) != len(s.paths) {
				return fault.Damaged("a row group has %d columns, but the schema has %d", len(group.columns), len(s.paths))
			}
		}
		if s.irregular || s.nestsHadoopLZ4() {
			rows, err := hosted.Open(f.Env, hosted.Parquet, f.Path)
			result = hostedSource{rows, s}
			return err
		}
		return nil
	})
	if err != nil {
		f.freeTail()
		return nil, err
	}
	return result, nil
}

// Stamp returns what a footer holds under StampKey, and closes the file.
func Stamp(opened format.File) (string, error) {
	defer opened.Close()
	f, err := openFile(opened)
	if err != nil {
		return "", err
	}
	defer f.freeTail()
	return f.value(StampKey), nil
}

func (s *source) nestsHadoopLZ4() bool {
	return len(s.groups) > 0 && slices.ContainsFunc(s.columns, func(c topColumn) bool {
		return c.flat == nil && s.groups[0].columns[c.firstLeaf].codec == codecHadoopLZ4
	})
}

func (s *source) Schema() *arrow.Schema { return s.schema }

func (s *source) isFlat(col int) bool { return s.columns[col].flat != nil && !s.Env.Plain }

func (s *source) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	divisible := !slices.ContainsFunc(request.Columns, func(col int) bool { return !s.isFlat(col) })
	index, base := 0, int64(0) // the row group, and its first row
	for ; index < len(s.groups) && base+s.groups[index].rows <= request.From; index++ {
		base += s.groups[index].rows
	}
	row, end := base, int64(1<<62)
	if divisible {
		row = request.From
	}
	if request.To > 0 {
		end = request.To
	}
	var directories []directory
	return func() (*format.Part, error) {
		for ; index < len(s.groups) && row == base+s.groups[index].rows; index++ {
			base, directories = row, nil
		}
		if index == len(s.groups) || row >= end {
			return nil, nil
		}
		group := &s.groups[index]
		if directories == nil {
			directories = make([]directory, len(s.columns))
		}
		left := min(base+group.rows, end) - row
		rows := left
		if parts := (left + maxPartRows - 1) / maxPartRows; divisible {
			rows = (left + parts - 1) / parts
		}
		r := &partReader{source: s, request: request, index: index, group: group, directories: directories, from: row - base, to: row - base + rows}
		row += rows
		last := row == end || index == len(s.groups)-1 && rows == left
		share := float64(rows) / float64(group.rows) / float64(len(s.groups))
		return &format.Part{Rows: rows, Bytes: int64(float64(s.Size) * share), Last: last, Read: r.read}, nil
	}, row, nil
}

// A partReader reads rows [from, to) of one row group, a chunk at a time.
type partReader struct {
	*source
	request     format.Request
	index       int
	group       *rowGroup
	directories []directory
	from, to    int64

	cursors map[int]*cursor
	bounds  map[int]arrow.ArrayData
	nested  map[int]*generalColumn
	held    int64 // by the cursors
}

func (r *partReader) read(yield func(*format.Chunk) error) error {
	r.cursors, r.bounds, r.nested = map[int]*cursor{}, map[int]arrow.ArrayData{}, map[int]*generalColumn{}
	defer r.release()
	var rowSize int64
	var texts []int
	for _, col := range r.request.Columns {
		kind := column.ValueType(r.schema.Field(col).Type)
		if rowSize += int64(max(4, column.Width(kind))); r.isFlat(col) && column.IsBytes(kind) {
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

func (r *partReader) release() {
	for _, c := range r.cursors {
		c.release()
	}
	for _, bounds := range r.bounds {
		column.ReleaseAll([]arrow.ArrayData{bounds})
	}
}

// use runs fn on a column's cursor. A cursor keeps its page and dictionary for the next chunk,
// unless it is done or a wide table has filled the worker's share: it then pays by decoding them again.
func (r *partReader) use(col int, done bool, fn func(*cursor)) {
	c := r.cursors[col]
	if c == nil {
		kind := r.schema.Field(col).Type
		c = &cursor{leaf: r.leaf(col), file: r.file, kind: kind, meta: r.meta(r.group, col), directory: &r.directories[col]}
		r.listPages(c.directory, c.meta, r.group.rows)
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
