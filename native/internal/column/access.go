// Package column holds the values of one column for a stretch of rows, as an
// Arrow array or as dictionary codes, and selects rows from them. It stands in
// for arrow/compute, whose filter returns wrong booleans and starts goroutines
// that do not recover.
package column

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

func buffer(data arrow.ArrayData, i int) []byte {
	if buffers := data.Buffers(); i < len(buffers) && buffers[i] != nil {
		return buffers[i].Bytes()
	}
	return nil
}

// Values returns the values of a fixed-width array as T, which must be as wide.
func Values[T any](data arrow.ArrayData) []T { return slots[T](data, 1, data.Len()) }

func slots[T any](data arrow.ArrayData, i, n int) []T {
	if data.Len() == 0 {
		return make([]T, n)
	}
	return mem.Cast[T](buffer(data, i))[data.Offset():][:n]
}

// Raw returns the bytes of a fixed-width array's values.
func Raw(data arrow.ArrayData) []byte {
	width := Width(data.DataType())
	if data.Len() == 0 {
		return nil
	}
	return buffer(data, 1)[data.Offset()*width:][:data.Len()*width]
}

// Bools returns the values of a boolean array.
func Bools(data arrow.ArrayData) kernel.Mask { return bitmap(data, 1) }

func bitmap(data arrow.ArrayData, i int) kernel.Mask {
	if data.Len() == 0 {
		return kernel.NewMask(0)
	}
	return kernel.FromBitmap(buffer(data, i), data.Offset(), data.Len())
}

// Validity returns the rows that are not null, or the zero Mask if all are. It does not follow codes or runs.
func Validity(data arrow.ArrayData) kernel.Mask {
	if data.DataType().ID() == arrow.NULL {
		return kernel.NewMask(data.Len())
	}
	if union, ok := data.DataType().(arrow.UnionType); ok {
		return unionValidity(data, union).And(ownValidity(data))
	}
	return ownValidity(data)
}

// unionValidity asks each row's member, since a union has no bitmap of its own.
func unionValidity(data arrow.ArrayData, t arrow.UnionType) kernel.Mask {
	members := make([]kernel.Mask, len(data.Children()))
	for i, member := range data.Children() {
		members[i] = Validity(member)
	}
	position := func(row int) int { return data.Offset() + row }
	if t.Mode() == arrow.DenseMode {
		offsets := slots[int32](data, 2, data.Len())
		position = func(row int) int { return int(offsets[row]) }
	}
	codes, memberOf := Values[int8](data), t.ChildIDs()
	return kernel.MaskOf(data.Len(), func(row int) bool { return members[memberOf[codes[row]]].Allows(position(row)) })
}

func ownValidity(data arrow.ArrayData) kernel.Mask {
	if data.NullN() == 0 || len(buffer(data, 0)) == 0 {
		return kernel.Mask{}
	}
	return bitmap(data, 0)
}

// BothValid returns the rows that two validity masks both allow. It changes neither.
func BothValid(a, b kernel.Mask) kernel.Mask {
	if a.IsNil() {
		return b
	}
	return a.Clone().And(b)
}

// Spans returns a function that gives each row's range in the values of a list or the bytes of a string.
func Spans(data arrow.ArrayData) func(row int) (from, to int) {
	switch t := Storage(data.DataType()).(type) {
	case *arrow.FixedSizeListType:
		size, first := int(t.Len()), data.Offset()
		return func(row int) (int, int) { return (first + row) * size, (first + row + 1) * size }
	case *arrow.ListViewType:
		return viewSpans(Values[int32](data), slots[int32](data, 2, data.Len()))
	case *arrow.LargeListViewType:
		return viewSpans(Values[int64](data), slots[int64](data, 2, data.Len()))
	}
	if hasLargeOffsets(data.DataType()) {
		return offsetSpans(slots[int64](data, 1, data.Len()+1))
	}
	return offsetSpans(slots[int32](data, 1, data.Len()+1))
}

type offset interface{ int32 | int64 }

func offsetSpans[O offset](offsets []O) func(int) (int, int) {
	return func(row int) (int, int) { return int(offsets[row]), int(offsets[row+1]) }
}

func viewSpans[O offset](starts, sizes []O) func(int) (int, int) {
	return func(row int) (int, int) { return int(starts[row]), int(starts[row] + sizes[row]) }
}

// ASCIILengths returns the size of each row of a string or binary array, if it has offsets and only ASCII.
// That is the number of its characters too.
func ASCIILengths(data arrow.ArrayData) ([]int64, bool) {
	switch Storage(data.DataType()).ID() {
	case arrow.STRING, arrow.BINARY:
		return asciiLengths(slots[int32](data, 1, data.Len()+1), buffer(data, 2))
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return asciiLengths(slots[int64](data, 1, data.Len()+1), buffer(data, 2))
	}
	return nil, false
}

func asciiLengths[O offset](offsets []O, text []byte) ([]int64, bool) {
	if !kernel.IsASCII(text[offsets[0]:offsets[len(offsets)-1]]) {
		return nil, false
	}
	lengths := make([]int64, len(offsets)-1)
	for row, end := range offsets[1:] {
		lengths[row] = int64(end - offsets[row])
	}
	return lengths, true
}

// Field returns field i of a struct array, for the struct's rows. It leaves out the struct's own nulls.
func Field(data arrow.ArrayData, i int) arrow.ArrayData {
	return Slice(data.Children()[i], data.Offset(), data.Offset()+data.Len())
}

// Slice returns rows [from, to) of data, which it shares.
func Slice(data arrow.ArrayData, from, to int) arrow.ArrayData {
	return array.NewSliceData(data, int64(from), int64(to))
}

// A view is the sixteen bytes that stand for one value of a view array.
type view = [16]byte

const maxInline = 12

// Texts returns a function that gives the bytes of each row that is not null, in any string or binary layout.
func Texts(data arrow.ArrayData) func(row int) []byte {
	t, bytes := Storage(data.DataType()), buffer(data, 2)
	switch {
	case isView(t):
		views := Values[view](data)
		return func(row int) []byte {
			v := &views[row]
			size := binary.LittleEndian.Uint32(v[:])
			if size <= maxInline {
				return v[4 : 4+size]
			}
			return buffer(data, 2+int(binary.LittleEndian.Uint32(v[8:])))[binary.LittleEndian.Uint32(v[12:]):][:size]
		}
	case t.ID() == arrow.FIXED_SIZE_BINARY:
		raw, width := Raw(data), Width(t)
		return func(row int) []byte { return raw[row*width:][:width] }
	case hasLargeOffsets(t):
		offsets := slots[int64](data, 1, data.Len()+1)
		return func(row int) []byte { return bytes[offsets[row]:offsets[row+1]] }
	}
	offsets := slots[int32](data, 1, data.Len()+1)
	return func(row int) []byte { return bytes[offsets[row]:offsets[row+1]] }
}
