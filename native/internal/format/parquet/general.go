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
)

// A generalReader is pqarrow's view of the file, opened when a column first needs it.
type generalReader struct {
	once   sync.Once
	reader *pqarrow.FileReader
	err    error
}

func (s *source) openGeneral() error {
	properties := arrowparquet.NewReaderProperties(s.Env.Heap())
	properties.BufferedStreamEnabled = true
	properties.BufferSize = 64 << 10
	properties.MaxCompressedPageSize = s.Env.Limit()
	properties.MaxUncompressedPageSize = s.Env.Limit()
	opened, err := arrowfile.NewParquetReader(s.From(0), arrowfile.WithReadProps(properties))
	if err != nil {
		return err
	}
	// The stored Arrow schema is applied afterwards, by retype: pqarrow knows only part of it.
	opened.MetaData().FileMetaData.KeyValueMetadata = nil
	s.general.reader, err = pqarrow.NewFileReader(opened, pqarrow.ArrowReadProperties{}, s.Env.Heap())
	return err
}

// A generalColumn reads one column of one row group, from its start.
type generalColumn struct {
	reader *pqarrow.ColumnReader
	row    int64
}

// generalRowSize estimates a column's decoded bytes per row, with room for pqarrow's own copies.
func (r *partReader) generalRowSize(col int) (size int64) {
	for _, meta := range r.group.columns[r.columns[col].firstLeaf:r.columns[col].endLeaf] {
		size += 4 * (meta.rawSize + bytesPerNestedValue*meta.values) / r.group.rows
	}
	return size
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *partReader) loadGeneral(col int, from, to int64) *column.Vector {
	r.general.once.Do(func() { r.general.err = fault.Guard(r.openGeneral) })
	c := r.nested[col]
	if c == nil {
		leaves := map[int]bool{}
		for leaf := r.columns[col].firstLeaf; leaf < r.columns[col].endLeaf; leaf++ {
			leaves[leaf] = true
			r.checkPages(r.group, leaf)
		}
		c = &generalColumn{
			reader: must(must(r.general.reader, r.general.err).GetFieldReader(r.Env, col, leaves, []int{r.index})),
		}
		r.nested[col] = c
	}
	// Rows are skipped by reading them, as SeekToRow fails on lists.
	for c.row < from {
		c.next(min(from-c.row, to-from))
	}
	kind, data := r.schema.Field(col).Type, c.next(to-from)
	if r.columns[col].flat == nil {
		return column.OwnHeap(retype(data, kind))
	}
	if column.IsBytes(column.ValueType(kind)) {
		if categories, ok := kind.(*arrow.DictionaryType); ok {
			return column.Categorize(categories, data)
		}
		return column.Own(column.NewTexts(kind, data.Len(), column.Validity(data), column.Texts(data)))
	}
	return column.OwnHeap(retype(data, kind))
}

func (c *generalColumn) next(rows int64) arrow.ArrayData {
	chunks := must(c.reader.NextBatch(rows)).Chunks()
	// pqarrow hides an early end of the data.
	if len(chunks) != 1 || int64(chunks[0].Len()) != rows {
		panic(fault.Damaged("a column has fewer rows than its row group"))
	}
	c.row += rows
	return must(chunks[0].Data(), array.Validate(chunks[0]))
}

// retype gives an array of pqarrow's the type from our own reading of the schema, which has the same layout.
func retype(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	read := column.Storage(data.DataType())
	nested, isNested := t.(arrow.NestedType)
	if isNested && (read.ID() != t.ID() || len(data.Children()) != nested.NumFields()) ||
		!isNested && (column.Width(read) != column.Width(t) || column.IsBytes(read) != column.IsBytes(t)) {
		panic(fault.New(fault.IO, "a column of type %s was read as %s, so it cannot be trusted", t, read))
	}
	var children []arrow.ArrayData
	for i, child := range data.Children() {
		children = append(children, retype(child, nested.Fields()[i].Type))
	}
	defer column.ReleaseAll(children)
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
