package parquet

import (
	"encoding/binary"
	"io"
	"math"
	"runtime"
	"slices"

	"basalticred/native/internal/fault"
)

// version is the package's, as in _info.py. A test holds the two together.
const version = "0.2.0"

// createdBy has the form that readers parse in order to know a writer's bugs. The compiler stands for the build.
var createdBy = writerName + " version " + version + " (build " + runtime.Version() + ")"

const writerName = "basaltic-red"

// A Writer puts sealed row groups into a file. The same groups always give the same bytes.
type Writer struct {
	config *WriterConfig
	out    io.Writer
	size   int64 // so far
	rows   int64
	groups []listing
	// outgrown is set for each leaf whose categories need wider indices in some row group.
	outgrown []bool
}

// A listing is a row group's entry in the footer. Those of a wide table would fill the budget, and are compressed.
type listing struct {
	data    []byte
	rawSize int // 0 unless it is compressed
}

func newListing(entry []byte) listing {
	if len(entry) < 32<<10 {
		return listing{data: entry}
	}
	return listing{slices.Clone(zstdEncoder().EncodeAll(entry, nil)), len(entry)}
}

func (l listing) entry() []byte {
	if l.rawSize == 0 {
		return l.data
	}
	entry := make([]byte, l.rawSize)
	decompress(codecZstd, entry, l.data)
	return entry
}

// NewWriter starts a file.
func (c *WriterConfig) NewWriter(out io.Writer) (*Writer, error) {
	w := &Writer{config: c, out: out, outgrown: make([]bool, len(c.leaves))}
	return w, w.write([]byte(magic))
}

func (w *Writer) write(data []byte) error {
	n, err := w.out.Write(data)
	w.size += int64(n)
	return err
}

// Append writes a row group.
func (w *Writer) Append(g *Group) error {
	starts := make([]int64, len(g.chunks))
	for i := range g.chunks {
		starts[i] = w.size
		w.outgrown[i] = w.outgrown[i] || g.chunks[i].outgrown
		for _, pages := range [][]byte{g.chunks[i].head, g.chunks[i].pages} {
			if err := w.write(pages); err != nil {
				return err
			}
		}
	}

	var entry encoder
	entry.objectElement(func() { g.describe(&entry, starts, w.size) })
	w.groups = append(w.groups, newListing(entry.buf))
	w.rows += g.Rows
	return nil
}

// Size returns the bytes that have been written.
func (w *Writer) Size() int64 { return w.size }

// Embed writes bytes between two row groups, where readers do not look, and returns their offset.
func (w *Writer) Embed(data []byte) (offset int64, err error) {
	offset = w.size
	return offset, w.write(data)
}

// describe writes the fields of a RowGroup, whose chunks lie at the given offsets and reach to end.
func (g *Group) describe(out *encoder, starts []int64, end int64) {
	var rawSize int64
	out.objects(groupColumns, len(g.chunks), func(i int) {
		rawSize += g.chunks[i].rawSize
		out.i64(chunkFileOffset, 0) // It is deprecated, but required.
		out.object(chunkMetaData, func() { g.chunks[i].describe(out, g.config.codec, starts[i]) })
	})
	out.i64(groupTotalByteSize, rawSize)
	out.i64(groupNumRows, g.Rows)
	out.i64(groupFileOffset, starts[0])
	out.i64(groupTotalCompressedSize, end-starts[0])
}

// describe writes the fields of a ColumnMetaData.
func (c *chunkEncoder) describe(out *encoder, codec Codec, start int64) {
	out.i32(columnType, int(c.physical))
	out.i32s(columnEncodings, c.encodings())
	out.strings(columnPathInSchema, c.path)
	out.i32(columnCodec, int(codec))
	out.i64(columnNumValues, c.values)
	out.i64(columnTotalUncompressedSize, c.rawSize)
	out.i64(columnTotalCompressedSize, int64(len(c.head)+len(c.pages)))
	out.i64(columnDataPageOffset, start+int64(len(c.head)))
	if c.codedPages > 0 {
		out.i64(columnDictionaryPageOffset, start)
	}
	out.object(columnStatistics, func() { c.describeStatistics(out) })
	c.describePages(out)
}

func (c *chunkEncoder) describeStatistics(out *encoder) {
	out.i64(statsNullCount, c.nulls)
	if c.min != nil && !c.withheld {
		out.string(statsMaxValue, string(c.max))
		out.string(statsMinValue, string(c.min))
		out.bool(statsIsMaxValueExact, true)
		out.bool(statsIsMinValueExact, true)
	}
	if c.isFloat() {
		out.i64(statsNaNCount, c.nans)
	}
}

// describePages counts the pages by encoding, which tells a reader whether the dictionary has every value.
func (c *chunkEncoder) describePages(out *encoder) {
	type pages struct{ kind, encoding, count int }
	counts := slices.DeleteFunc([]pages{
		{pageDictionary, encodingPlain, min(1, int(c.codedPages))},
		{pageData, encodingDictionary, int(c.codedPages)},
		{pageData, encodingPlain, int(c.plainPages)},
	}, func(p pages) bool { return p.count == 0 })
	out.objects(columnEncodingStats, len(counts), func(i int) {
		out.i32(pagesType, counts[i].kind)
		out.i32(pagesEncoding, counts[i].encoding)
		out.i32(pagesCount, counts[i].count)
	})
}

// encodings lists those that the chunk's pages may have.
func (c *chunkEncoder) encodings() []int {
	if c.codedPages > 0 {
		return []int{encodingPlain, encodingRLE, encodingDictionary}
	}
	return []int{encodingPlain, encodingRLE}
}

// Finish writes the footer, with stamp under stampKey unless it is empty. The file is then complete.
func (w *Writer) Finish(stamp string) error {
	keys, values, err := w.config.metadata(w.outgrown)
	if err != nil {
		return err
	}
	if stamp != "" {
		keys, values = append(keys, stampKey), append(values, stamp)
	}

	// The row groups' entries go between the two halves of the FileMetaData.
	start := w.size
	var footer encoder
	w.describeColumns(&footer)
	err = w.write(footer.buf)
	for i := 0; i < len(w.groups) && err == nil; i++ {
		err = w.write(w.groups[i].entry())
	}
	if err != nil {
		return err
	}
	footer.buf = footer.buf[:0]
	w.describeRest(&footer, keys, values)

	size := w.size - start + int64(len(footer.buf))
	if size > math.MaxInt32 {
		return fault.New(fault.Value, "it has too many columns and rows for the footer of one Parquet file. Split it")
	}
	return w.write(append(binary.LittleEndian.AppendUint32(footer.buf, uint32(size)), magic...))
}

// describeColumns writes the fields of the FileMetaData, up to the start of its list of row groups.
func (w *Writer) describeColumns(out *encoder) {
	out.i32(fileVersion, 1) // Readers agree on no meaning for 2.
	out.objects(fileSchema, len(w.config.elements), func(i int) { w.config.elements[i].encode(out, i == 0) })
	out.i64(fileNumRows, w.rows)
	out.list(fileRowGroups, len(w.groups), wireStruct)
}

// describeRest writes the fields after that list, and the byte that ends the struct.
func (w *Writer) describeRest(out *encoder, keys, values []string) {
	out.objects(fileKeyValueMetadata, len(keys), func(i int) {
		out.string(keyValueKey, keys[i])
		out.string(keyValueValue, values[i])
	})
	out.string(fileCreatedBy, createdBy)
	// Each column is sorted as its type defines, which tells readers that they may use the bounds.
	out.objects(fileColumnOrders, len(w.config.leaves), func(int) { out.object(columnOrderTypeOrder, nil) })
	out.buf = append(out.buf, 0)
}
