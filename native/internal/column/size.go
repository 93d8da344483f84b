package column

import "github.com/apache/arrow-go/v18/arrow"

// Size returns the bytes in the buffers of data.
func Size(data arrow.ArrayData) int64 { return int64(data.SizeInBytes()) }

// Footprint estimates the bytes that a copy of the rows of data would take up.
// Unlike Size, it leaves out the parts of shared buffers that a slice does not cover.
func Footprint(data arrow.ArrayData) int64 { return footprint(data, 0, data.Len()) }

func footprint(data arrow.ArrayData, from, to int) (size int64) {
	t, rows := Storage(data.DataType()), int64(to-from)
	switch {
	case rows == 0:
		return 0
	case Width(t) > 0:
		return rows * int64(Width(t))
	case t.ID() == arrow.BOOL:
		return (rows + 7) / 8
	case isView(t):
		return rows * int64(len(view{}))
	case IsBytes(t):
		from, to = spanOf(data, from, to)
		return 8*rows + int64(to-from)
	}
	from, to, isKnown := below(data, from, to)
	if !isKnown {
		return Size(data)
	}
	for _, child := range data.Children() {
		size += footprint(child, from, to)
	}
	return 4*rows + size
}

// Elements counts rows [from, to) of data, and all that lies below them in lists and structs.
func Elements(data arrow.ArrayData, from, to int) int {
	n := to - from
	if from, to, isKnown := below(data, from, to); isKnown {
		for _, child := range data.Children() {
			n += Elements(child, from, to)
		}
	}
	return n
}

// below returns the rows of its children that some rows of a struct, list or map cover.
func below(data arrow.ArrayData, from, to int) (first, end int, isKnown bool) {
	switch Storage(data.DataType()).ID() {
	case arrow.STRUCT:
		return data.Offset() + from, data.Offset() + to, true
	case arrow.LIST, arrow.LARGE_LIST, arrow.FIXED_SIZE_LIST, arrow.MAP:
		first, end = spanOf(data, from, to)
		return first, end, true
	}
	return 0, 0, false
}

// spanOf is Spans for several rows together.
func spanOf(data arrow.ArrayData, from, to int) (first, end int) {
	if from < to {
		span := Spans(data)
		first, _ = span(from)
		_, end = span(to - 1)
	}
	return first, end
}
