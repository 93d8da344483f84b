package column

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// assemble makes an array, and takes over the caller's references to its buffers and children.
func assemble(t arrow.DataType, rows int, valid kernel.Mask, buffers []*memory.Buffer, children ...arrow.ArrayData) *array.Data {
	all, nulls := append(make([]*memory.Buffer, 1, 1+len(buffers)), buffers...), 0
	if !valid.IsNil() {
		if nulls = rows - valid.Count(); nulls > 0 {
			all[0] = mem.Buffer(mem.Clone(valid.Words()))
		}
	}
	data := array.NewData(t, rows, all, children, nulls, 0)
	for _, b := range all {
		if b != nil {
			b.Release()
		}
	}
	for _, child := range children {
		child.Release()
	}
	return data
}

// NewFixed makes a fixed-width array, which takes over the block values.
func NewFixed[T any](t arrow.DataType, rows int, values []T, valid kernel.Mask) arrow.ArrayData {
	return assemble(t, rows, valid, []*memory.Buffer{mem.Buffer(values)})
}

// NewBools makes a boolean array.
func NewBools(values, valid kernel.Mask) arrow.ArrayData {
	return NewFixed(arrow.FixedWidthTypes.Boolean, values.Rows(), mem.Clone(values.Words()), valid)
}

// NewList makes a list array, which takes over the block offsets and the reference to values.
func NewList[O offset](t arrow.DataType, offsets []O, valid kernel.Mask, values arrow.ArrayData) arrow.ArrayData {
	return assemble(t, len(offsets)-1, valid, []*memory.Buffer{mem.Buffer(offsets)}, values)
}

// NewStruct makes a struct array, which takes over the references to fields.
func NewStruct(t arrow.DataType, rows int, valid kernel.Mask, fields []arrow.ArrayData) arrow.ArrayData {
	return assemble(t, rows, valid, nil, fields...)
}

// NewNulls makes an array of any type in which every row is null.
func NewNulls(t arrow.DataType, rows int) arrow.ArrayData {
	if t.ID() == arrow.NULL {
		return array.NewData(t, rows, []*memory.Buffer{nil}, nil, rows, 0)
	}
	builder := array.NewBuilder(memory.DefaultAllocator, t)
	defer builder.Release()
	builder.AppendNulls(rows)
	return Finish(builder)
}

// Finish returns what one of arrow-go's builders holds.
func Finish(builder array.Builder) arrow.ArrayData {
	built := builder.NewArray()
	defer built.Release()
	built.Data().Retain()
	return built.Data()
}

// Retype returns data under another type with the same layout, and with only the rows of valid not null.
func Retype(data arrow.ArrayData, t arrow.DataType, valid kernel.Mask) arrow.ArrayData {
	if t.ID() == arrow.NULL {
		return NewNulls(t, data.Len())
	}
	buffers, nulls := append([]*memory.Buffer{nil}, data.Buffers()[1:]...), 0
	if !valid.IsNil() {
		shifted := kernel.NewMask(data.Offset() + data.Len())
		shifted.Paste(data.Offset(), valid.Bytes(), 0, data.Len())
		buffers[0], nulls = mem.Buffer(mem.Clone(shifted.Words())), data.Len()-valid.Count()
		defer buffers[0].Release()
	}
	retyped := array.NewData(t, data.Len(), buffers, data.Children(), nulls, data.Offset())
	if Storage(t).ID() == arrow.DICTIONARY {
		retyped.SetDictionary(data.Dictionary())
	}
	return retyped
}

// A TextBuilder collects the values of a string or binary array. Its zero value is empty.
type TextBuilder struct {
	ends  []int32 // starts with a zero, once anything is reserved
	bytes []byte
}

// TextsIn returns a builder that takes over two blocks: text, and the offsets of its rows from 0 to its end.
func TextsIn(offsets []int32, text []byte) *TextBuilder { return &TextBuilder{offsets, text} }

// Reserve makes room for more rows and bytes.
func (b *TextBuilder) Reserve(rows, bytes int) {
	if len(b.bytes)+bytes > math.MaxInt32 {
		panic(fault.New(fault.Memory, "one batch holds more than 2 GB of text. Lower BASALTIC_RED_MAX_RAM_GB to get smaller ones"))
	}
	if b.ends == nil {
		b.ends = append(mem.Get[int32](rows + 1)[:0], 0)
	}
	b.ends, b.bytes = mem.Grow(b.ends, rows), mem.Grow(b.bytes, bytes)
}

// Append adds a row. A null row is appended as empty text.
func (b *TextBuilder) Append(text []byte) {
	if len(b.ends) == cap(b.ends) || cap(b.bytes)-len(b.bytes)-len(text) < mem.Slack {
		b.Reserve(1, len(text))
	}
	n := len(b.bytes)
	if len(text) <= 16 && cap(text) >= 16 { // One fixed move beats a call for short cells.
		*(*[16]byte)(b.bytes[n : n+16]) = [16]byte(text[:16])
		b.bytes = b.bytes[:n+len(text)]
	} else {
		b.bytes = append(b.bytes, text...)
	}
	b.ends = append(b.ends, int32(len(b.bytes)))
}

// AppendSpans adds a row for each span of data from bounds[i]+gap to bounds[i+1]. It is Append without a call per row.
func (b *TextBuilder) AppendSpans(data []byte, bounds []int32, gap int32) {
	rows := len(bounds) - 1
	b.Reserve(rows, int(bounds[rows]-bounds[0]-gap*int32(rows)))
	room, end := b.bytes[:cap(b.bytes)], len(b.bytes)
	ends := b.ends[len(b.ends):][:rows]
	for i := range ends {
		from, to := int(bounds[i]+gap), int(bounds[i+1])
		if to-from <= 32 && from+32 <= cap(data) { // The next row overwrites the excess.
			src, dst := (*[32]byte)(data[from:from+32]), (*[32]byte)(room[end:])
			*(*[16]byte)(dst[:]) = [16]byte(src[:])
			*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
		} else {
			copy(room[end:], data[from:to])
		}
		end += to - from
		ends[i] = int32(end)
	}
	b.bytes, b.ends = room[:end], b.ends[:len(b.ends)+rows]
}

// Rows returns the number of rows so far.
func (b *TextBuilder) Rows() int { return max(0, len(b.ends)-1) }

// Release frees what Finish has not taken.
func (b *TextBuilder) Release() {
	mem.Put(b.ends)
	mem.Put(b.bytes)
	*b = TextBuilder{}
}

// Finish returns the rows as an array of type t, and empties the builder.
func (b *TextBuilder) Finish(t arrow.DataType, valid kernel.Mask) arrow.ArrayData {
	b.Reserve(0, 0)
	defer b.Release()
	var index *memory.Buffer
	rows := b.Rows()
	switch {
	case isView(Storage(t)):
		index = mem.Buffer(b.views())
	case hasLargeOffsets(t):
		wide := mem.Get[int64](len(b.ends))
		for i, end := range b.ends {
			wide[i] = int64(end)
		}
		index = mem.Buffer(wide)
	default:
		index, b.ends = mem.Buffer(b.ends), nil
	}
	bytes := mem.Buffer(b.bytes)
	b.bytes = nil
	return assemble(t, rows, valid, []*memory.Buffer{index, bytes})
}

func (b *TextBuilder) views() []view {
	views := mem.Zeroed[view](b.Rows())
	for i := range views {
		text := b.bytes[b.ends[i]:b.ends[i+1]]
		binary.LittleEndian.PutUint32(views[i][:], uint32(len(text)))
		if len(text) <= maxInline {
			copy(views[i][4:], text)
		} else {
			copy(views[i][4:8], text)
			binary.LittleEndian.PutUint32(views[i][12:], uint32(b.ends[i]))
		}
	}
	return views
}

// NewTexts makes a string or binary array with the text of each row that valid allows.
func NewTexts(t arrow.DataType, rows int, valid kernel.Mask, text func(row int) []byte) arrow.ArrayData {
	var b TextBuilder
	defer b.Release()
	b.Reserve(rows, 0)
	for row := range rows {
		if valid.Allows(row) {
			b.Append(text(row))
		} else {
			b.Append(nil)
		}
	}
	return b.Finish(t, valid)
}

// Narrow returns the low width bytes of each value, in a new block.
func Narrow[T uint32 | int64](values []T, width int) []byte {
	switch width {
	case 1:
		return narrow[uint8](values)
	case 2:
		return narrow[uint16](values)
	case 4:
		return narrow[uint32](values)
	}
	return narrow[uint64](values)
}

func narrow[To kernel.Unsigned, From uint32 | int64](values []From) []byte {
	out := mem.Get[To](len(values))
	for i, value := range values {
		out[i] = To(value)
	}
	return mem.Cast[byte](out)
}

// NewBatch makes a record batch, which takes over the references to columns.
func NewBatch(schema *arrow.Schema, rows int, columns []arrow.ArrayData) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(columns))
	for i, data := range columns {
		arrays[i] = array.MakeFromData(data)
		data.Release()
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(schema, arrays, int64(rows))
}

// ReleaseAll releases the arrays that are not nil.
func ReleaseAll(columns []arrow.ArrayData) {
	for _, data := range columns {
		if data != nil {
			data.Release()
		}
	}
}
