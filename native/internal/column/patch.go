package column

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/kernel"
)

// Concatenate joins one or more arrays of one type on the Go heap.
func Concatenate(pieces []arrow.ArrayData) arrow.ArrayData {
	arrays := make([]arrow.Array, len(pieces))
	for i, piece := range pieces {
		arrays[i] = array.MakeFromData(piece)
		defer arrays[i].Release()
	}
	joined, err := array.Concatenate(arrays, memory.DefaultAllocator)
	if err != nil {
		panic(err)
	}
	defer joined.Release()
	joined.Data().Retain()
	return joined.Data()
}

// Patch returns data with other values in some rows, each given as an array of one row.
func Patch(data arrow.ArrayData, values map[int]arrow.ArrayData) arrow.ArrayData {
	var pieces []arrow.ArrayData
	from := 0
	for _, row := range slices.Sorted(maps.Keys(values)) {
		values[row].Retain()
		pieces, from = append(pieces, Slice(data, from, row), values[row]), row+1
	}
	pieces = append(pieces, Slice(data, from, data.Len()))
	defer ReleaseAll(pieces)
	return Concatenate(pieces)
}

// Overlay returns data with the values of another array in some rows. The two have one type and length.
func Overlay(data, other arrow.ArrayData, rows kernel.Mask) arrow.ArrayData {
	var pieces []arrow.ArrayData
	done := 0
	for from, to := range rows.Runs() {
		pieces, done = append(pieces, Slice(data, done, from), Slice(other, from, to)), to
	}
	pieces = append(pieces, Slice(data, done, data.Len()))
	defer ReleaseAll(pieces)
	return Concatenate(pieces)
}
