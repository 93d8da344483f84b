package column

import (
	"iter"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/kernel"
)

// Concatenate joins one or more arrays of one type on the Go heap. It panics for unions, which arrow-go
// cannot join, and which Parquet does not have.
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
	return replace(data, func(yield func(int, arrow.ArrayData) bool) {
		for _, row := range slices.Sorted(maps.Keys(values)) {
			yield(row, Slice(values[row], 0, 1))
		}
	})
}

// Overlay returns data with the values of another array in some rows. The two have one type and length.
func Overlay(data, other arrow.ArrayData, rows kernel.Mask) arrow.ArrayData {
	return replace(data, func(yield func(int, arrow.ArrayData) bool) {
		for from, to := range rows.Runs() {
			yield(from, Slice(other, from, to))
		}
	})
}

// replace returns data with each array in the place of as many rows, from the row that it comes with.
// The arrays come in order and do not overlap. It takes them all, and their references.
func replace(data arrow.ArrayData, replacements iter.Seq2[int, arrow.ArrayData]) arrow.ArrayData {
	var pieces []arrow.ArrayData
	done := 0
	for row, values := range replacements {
		pieces = append(pieces, Slice(data, done, row), values)
		done = row + values.Len()
	}
	pieces = append(pieces, Slice(data, done, data.Len()))
	defer ReleaseAll(pieces)
	return Concatenate(pieces)
}
