package parquet

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// A generalReader is pqarrow's view of the file, opened when a column first needs it.
type generalReader struct {
	once   sync.Once
	loan   *format.Loan
	reader *pqarrow.FileReader
	err    error
}

func (s *source) openGeneral() error {
	properties := arrowparquet.NewReaderProperties(s.Env.Run.Heap())
	properties.BufferedStreamEnabled = true
	properties.BufferSize = 64 << 10
	properties.MaxCompressedPageSize = s.Env.Run.Limit()
	properties.MaxUncompressedPageSize = s.Env.Run.Limit()
	opened, err := arrowfile.NewParquetReader(s.general.loan.Reader(), arrowfile.WithReadProps(properties))
	if err != nil {
		return err
	}
	// The stored Arrow schema is applied afterwards, by retype: pqarrow knows only part of it.
	opened.MetaData().FileMetaData.KeyValueMetadata = nil
	opened.MetaData().Schema = s.bareSchema(opened.MetaData().Schema)
	s.general.reader, err = pqarrow.NewFileReader(opened, pqarrow.ArrowReadProperties{}, s.Env.Run.Heap())
	return err
}

// A generalColumn reads one column of one row group, from its start.
type generalColumn struct {
	loan   *format.Loan
	reader *pqarrow.ColumnReader
	row    int64
	// latest holds the rows that were read last, which may be wanted both as values and verbatim.
	latest arrow.ArrayData
	// hasEmptyPage is set if a data page has no values, which pqarrow takes for the end of the column.
	hasEmptyPage bool
}

// generalRowSize estimates a column's decoded bytes per row, with room for pqarrow's own copies.
func (r *partReader) generalRowSize(col int) (size int64) {
	for _, meta := range r.group.columns[r.columns[col].firstLeaf:r.columns[col].endLeaf] {
		size += 4 * (meta.rawSize + (bytesPerNestedValue+r.view.meanEntry(&meta))*meta.values) / r.group.rows
	}
	return size
}

// meanEntry returns the bytes per entry of a column chunk's dictionary, which each code may grow to, or 0.
func (f *file) meanEntry(meta *chunkMeta) int64 {
	var scratch []byte
	defer func() { mem.Put(scratch) }()
	if first := f.readHeader(&scratch, meta.start); first.kind == pageDictionary {
		return int64(first.rawSize / max(1, first.values))
	}
	return 0
}

// readGeneral returns rows [from, to) of a column as pqarrow has them. Those of one column must be asked for in order.
func (r *partReader) readGeneral(col int, from, to int64) arrow.ArrayData {
	c := r.nested[col]
	if c == nil {
		c = r.openGeneralColumn(col)
		r.nested[col] = c
	}
	if c.row == to {
		return c.latest
	}

	// Rows are skipped by reading them, as SeekToRow fails on lists.
	for c.row < from {
		c.next(min(from-c.row, to-from))
	}
	c.latest = c.next(to - from)
	return c.latest
}

// loadGeneral is readGeneral, in the column's own type.
func (r *partReader) loadGeneral(col int, from, to int64) *column.Vector {
	kind, data := r.schema.Field(col).Type, r.readGeneral(col, from, to)

	// Flat text comes here only as the plain twin. pqarrow has one type for it, which may not be the column's.
	if r.columns[col].flat == nil || !column.IsBytes(column.ValueType(kind)) {
		return column.OwnHeap(r.retype(data, kind, false))
	}
	if categories, ok := kind.(*arrow.DictionaryType); ok {
		return column.Categorize(categories, data)
	}
	return column.Own(column.NewTexts(kind, data.Len(), column.Validity(data), column.Texts(data)))
}

func (r *partReader) openGeneralColumn(col int) *generalColumn {
	general := &r.general
	general.once.Do(func() {
		general.loan = format.Lend(r.File, r.Size)
		general.err = general.loan.Decode(r.openGeneral)
	})

	c, leaves := &generalColumn{loan: general.loan}, map[int]bool{}
	for leaf := r.columns[col].firstLeaf; leaf < r.columns[col].endLeaf; leaf++ {
		leaves[leaf] = true
		c.hasEmptyPage = r.checkPages(r.group, leaf) || c.hasEmptyPage
	}
	if general.err != nil {
		panic(general.err)
	}
	c.decode(func() (err error) {
		c.reader, err = general.reader.GetFieldReader(r.Env.Run.Context, col, leaves, []int{r.index})
		return err
	})
	return c
}

// decode runs a call into pqarrow, and panics with its failure.
func (c *generalColumn) decode(call func() error) {
	if err := c.loan.Decode(call); err != nil {
		panic(err)
	}
}

// next returns so many further rows.
func (c *generalColumn) next(rows int64) (data arrow.ArrayData) {
	c.decode(func() error {
		batch, err := c.reader.NextBatch(rows)
		switch {
		case err != nil:
			return err
		case len(batch.Chunks()) == 1 && int64(batch.Len()) == rows:
			data = batch.Chunk(0).Data()
			return array.Validate(batch.Chunk(0))
		case c.hasEmptyPage:
			return fault.New(fault.Unreadable,
				"a nested column has a page without values, which is not supported. Write it again with larger pages")
		}
		return fault.Damaged("a column has fewer rows than its row group") // pqarrow hides an early end of the data.
	})
	c.row += rows
	return data
}

// retype gives an array of pqarrow's the type from our own reading of the schema, which has the same buffers.
// Only INT96 has others, and is converted unless it is wanted verbatim.
func (f *file) retype(data arrow.ArrayData, t arrow.DataType, verbatim bool) arrow.ArrayData {
	read := column.Storage(data.DataType())
	if t.ID() == arrow.TIMESTAMP && arrow.TypeEqual(read, int96Bytes) {
		if !verbatim {
			return f.int96Micros(data, t)
		}
		t = read
	}
	nested, isNested := t.(arrow.NestedType)
	if isNested && (read.ID() != t.ID() || len(data.Children()) != nested.NumFields()) ||
		!isNested && (column.Width(read) != column.Width(t) || column.IsBytes(read) != column.IsBytes(t)) {
		panic(fault.New(fault.Unreadable, "a column of type %s was read as %s, so it cannot be trusted", t, read))
	}
	var children []arrow.ArrayData
	for i, child := range data.Children() {
		children = append(children, f.retype(child, nested.Fields()[i].Type, verbatim))
	}
	defer column.ReleaseAll(children)
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
