package parquet

import (
	"encoding/binary"
	"io"
)

// A Writer puts sealed row groups into a file. The same groups always give the same bytes.
type Writer struct {
	config *WriterConfig
	out    io.Writer
	size   int64 // so far
	rows   int64
	groups int
	listed encoder // the row groups' entries in the footer
}

// NewWriter starts a file.
func (c *WriterConfig) NewWriter(out io.Writer) (*Writer, error) {
	w := &Writer{config: c, out: out}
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
		for _, pages := range [][]byte{g.chunks[i].head, g.chunks[i].pages} {
			if err := w.write(pages); err != nil {
				return err
			}
		}
	}

	w.listed.objectElement(func() { g.describe(&w.listed, starts) })
	w.rows += g.Rows
	w.groups++
	return nil
}

// describe writes the fields of a RowGroup, whose chunks lie at the given offsets.
func (g *Group) describe(out *encoder, starts []int64) {
	var rawSize int64
	out.objects(groupColumns, len(g.chunks), func(i int) {
		rawSize += g.chunks[i].rawSize
		out.i64(chunkFileOffset, 0) // It is deprecated, but required.
		out.object(chunkMetaData, func() { g.chunks[i].describe(out, g.config.codec, starts[i]) })
	})
	out.i64(groupTotalByteSize, rawSize)
	out.i64(groupNumRows, g.Rows)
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
	if c.hasCodes {
		out.i64(columnDictionaryPageOffset, start)
	}
	out.object(columnStatistics, func() {
		out.i64(statsNullCount, c.nulls)
		if c.min != nil && !c.withheld {
			out.string(statsMaxValue, string(c.max))
			out.string(statsMinValue, string(c.min))
			out.bool(statsIsMaxValueExact, true)
			out.bool(statsIsMinValueExact, true)
		}
	})
}

// encodings lists those that the chunk's pages may have.
func (c *chunkEncoder) encodings() []int {
	encodings := []int{encodingPlain, encodingRLE}
	if c.hasCodes {
		encodings = append(encodings, encodingDictionary)
	}
	if c.hasDeltas {
		encodings = append(encodings, encodingDelta)
	}
	return encodings
}

// Finish writes the footer, with stamp under stampKey unless it is empty. The file is then complete.
func (w *Writer) Finish(stamp string) error {
	keys, values, err := w.config.metadata()
	if err != nil {
		return err
	}
	if stamp != "" {
		keys, values = append(keys, stampKey), append(values, stamp)
	}

	var footer encoder
	footer.objectElement(func() { w.describe(&footer, keys, values) })
	tail := binary.LittleEndian.AppendUint32(footer.buf, uint32(len(footer.buf)))
	return w.write(append(tail, magic...))
}

// describe writes the fields of the FileMetaData.
func (w *Writer) describe(out *encoder, keys, values []string) {
	out.i32(fileVersion, 2)
	out.objects(fileSchema, len(w.config.elements), func(i int) { w.config.elements[i].encode(out, i == 0) })
	out.i64(fileNumRows, w.rows)
	out.list(fileRowGroups, w.groups, wireStruct)
	out.buf = append(out.buf, w.listed.buf...)
	out.objects(fileKeyValueMetadata, len(keys), func(i int) {
		out.string(keyValueKey, keys[i])
		out.string(keyValueValue, values[i])
	})
	out.string(fileCreatedBy, "basaltic-red")
	// Each column is sorted as its type defines, which tells readers that they may use the bounds.
	out.objects(fileColumnOrders, len(w.config.leaves), func(int) { out.object(columnOrderTypeOrder, nil) })
}
