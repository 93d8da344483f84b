package ipc

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A flatReader reads stretches of flat columns straight from uncompressed batches.
type flatReader struct {
	*source
	firstBuffer []int // by column, and then the number of buffers
	texts       []int // the wanted columns of varying length
}

// newFlatReader returns nil unless every column is flat.
func (s *source) newFlatReader(wanted []int) *flatReader {
	if s.bigEndian || s.Env.Plain {
		return nil
	}
	r, buffers := &flatReader{source: s}, 0
	for i, field := range s.schema.Fields() {
		r.firstBuffer = append(r.firstBuffer, buffers)
		switch id := field.Type.ID(); {
		case id == arrow.NULL:
		case id == arrow.BOOL || column.Width(field.Type) > 0 && id != arrow.DICTIONARY && id != arrow.EXTENSION:
			buffers += 2
		case arrow.IsBaseBinary(id):
			buffers += 3
			if slices.Contains(wanted, i) {
				r.texts = append(r.texts, i)
			}
		default:
			return nil
		}
	}
	r.firstBuffer = append(r.firstBuffer, buffers)
	return r
}

// A stretch is some rows of one batch.
type stretch struct {
	*flatReader
	header table
	batch  batch
	from   int64
	rows   int
}

// part returns the part for so many rows of a batch.
func (r *flatReader) part(b batch, from, rows int64, request format.Request) *format.Part {
	part, release := &format.Part{Rows: rows}, func() {}
	switch {
	case !r.IsFar() || request.To > 0 && b.size >= largeBatch: // A slice needs only a few of the rows.
	case b.size >= largeBatch:
		f := &columnFetch{stretch: r.stretchOf(b, from, rows), columns: request.Columns}
		for _, col := range request.Columns {
			for buffer := range r.firstBuffer[col+1] - r.firstBuffer[col] {
				_, length := f.buffer(col, buffer)
				part.FetchBytes += int64(float64(length) * float64(rows) / float64(max(1, b.rows)))
			}
		}
		part.Fetch, release = f.fetch, f.release
	case rows == b.rows:
		part.FetchBytes, release = b.size, r.hold(b).Release
	}
	part.Read = func(yield func(*format.Chunk) error) error {
		defer release()
		return r.stretchOf(b, from, rows).read(yield)
	}
	return part
}

// stretchOf checks the batch's header.
func (r *flatReader) stretchOf(b batch, from, rows int64) stretch {
	s := stretch{flatReader: r, header: r.headerOf(b), batch: b, from: from, rows: int(rows)}
	nodes, columns := s.header.vector(batchNodes, 16)
	_, buffers := s.header.vector(batchBuffers, 16)
	if columns != r.schema.NumFields() || buffers != r.firstBuffer[columns] {
		panic(fault.Damaged("the batch at offset %d does not match the schema", b.offset))
	}
	for i := range columns {
		if s.header.i64(nodes+16*i) != b.rows {
			panic(fault.Damaged("the columns of the batch at offset %d differ in length", b.offset))
		}
	}
	return s
}

// read yields the rows, in shorter stretches if their text takes that.
func (s stretch) read(yield func(*format.Chunk) error) error {
	to := s.from + int64(s.rows)
	mayNotFit := s.batch.size > s.Env.ChunkBytes() // Measuring the text takes two reads for each column.
	for ; s.from < to; s.from += int64(s.rows) {
		for s.rows = int(to - s.from); mayNotFit && s.rows > 1 && s.textBytes() > s.Env.ChunkBytes(); {
			s.rows /= 2
		}
		if err := (&format.Chunk{Len: s.rows, Load: s.load}).Yield(yield); err != nil {
			return err
		}
	}
	return nil
}

// buffer returns where one buffer of a column lies within the body.
func (s stretch) buffer(col, buffer int) (offset, length int64) {
	list, _ := s.header.vector(batchBuffers, 16)
	entry := list + 16*(s.firstBuffer[col]+buffer)
	offset, length = s.header.i64(entry), s.header.i64(entry+8)
	if offset < 0 || length < 0 || length > s.batch.size-offset {
		panic(s.tooShort(col))
	}
	return offset, length
}

func (s stretch) tooShort(col int) error {
	return fault.Damaged("column %q has a buffer that is too short", s.schema.Field(col).Name)
}

// bytes reads part of one buffer of a column into a new block.
func (s stretch) bytes(col, buffer int, from, size int64) []byte {
	offset, length := s.buffer(col, buffer)
	if from < 0 || size < 0 || size > length-from {
		panic(s.tooShort(col))
	}
	s.Env.Run.MustFit("one row", size)
	return s.MustRead(mem.Get[byte](int(size)), s.batch.body+offset+from)
}

func (s stretch) bits(col, buffer int) kernel.Mask {
	raw := s.bytes(col, buffer, s.from/8, (s.from%8+int64(s.rows)+7)/8)
	defer mem.Put(raw)
	return kernel.FromBitmap(raw, int(s.from%8), s.rows)
}

// offsets reads n offsets of a text column, starting at a row of the batch.
func (s stretch) offsets(col int, row int64, n int) []int64 {
	width := int64(s.schema.Field(col).Type.Layout().Buffers[1].ByteWidth)
	raw := s.bytes(col, 1, row*width, int64(n)*width)
	defer mem.Put(raw)
	if width == 4 {
		return column.Convert[int64](mem.Cast[int32](raw))
	}
	return slices.Clone(mem.Cast[int64](raw))
}

func (s stretch) textBytes() (size int64) {
	for _, col := range s.texts {
		size += s.offsets(col, s.from+int64(s.rows), 1)[0] - s.offsets(col, s.from, 1)[0]
	}
	return size
}

func (s stretch) load(col int) *column.Vector {
	t := s.schema.Field(col).Type
	if t.ID() == arrow.NULL {
		return column.Own(column.NewNulls(t, s.rows))
	}
	var valid kernel.Mask
	if nodes, _ := s.header.vector(batchNodes, 16); s.header.i64(nodes+16*col+8) != 0 {
		valid = s.bits(col, 0)
	}
	if t.ID() == arrow.BOOL {
		return column.Own(column.NewBools(s.bits(col, 1), valid))
	}
	if width := int64(column.Width(t)); width > 0 {
		return column.Own(column.NewFixed(t, s.rows, s.bytes(col, 1, s.from*width, int64(s.rows)*width), valid))
	}
	return column.Own(s.loadTexts(col, valid))
}

// loadTexts reads a column whose values vary in length.
func (s stretch) loadTexts(col int, valid kernel.Mask) arrow.ArrayData {
	field, offsets := s.schema.Field(col), s.offsets(col, s.from, s.rows+1)
	if !slices.IsSorted(offsets) {
		panic(fault.Damaged("column %q holds text that is out of bounds", field.Name))
	}
	raw := s.bytes(col, 2, offsets[0], offsets[s.rows]-offsets[0])
	starts := mem.Get[int32](len(offsets))
	texts := column.TextsIn(starts, raw)
	defer texts.Release()
	for row, offset := range offsets {
		starts[row] = int32(offset - offsets[0])
	}

	if column.IsText(field.Type) && !isUTF8(raw, starts) {
		// The format allows any bytes under a null.
		blankNulls(raw, valid, func(row int) (int, int) { return int(starts[row]), int(starts[row+1]) })
		if !isUTF8(raw, starts) {
			panic(fault.Damaged("column %q holds text that is not UTF-8", field.Name))
		}
	}
	return texts.Finish(field.Type, valid)
}
