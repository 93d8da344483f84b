package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A categorical column has a dictionary type in Arrow. Its readers take a chunk's dictionary page for the
// categories, so that page has the unused ones too, in their order, and none of them twice.

// copyCategories gives every entry of the source a code, and reports whether there was room.
func (d *dictionaryPage) copyCategories(l *outLeaf, source *column.Dictionary) bool {
	entries := kernel.Filled(source.Len(), true).And(column.Validity(source.Values))
	// pyarrow drops the second of two equal entries, and then takes each later code for its neighbour.
	if d.slots == nil && repeatsText(source, entries) && !d.startHashing(l.leaf) {
		return false
	}
	return d.copyEntries(l, source, entries)
}

// repeatsText reports whether two of the entries are the same text, which Arrow allows.
func repeatsText(source *column.Dictionary, entries kernel.Mask) bool {
	_, isFromParquet := source.Origin.(*page)
	if isFromParquet || source.Gathered || !column.IsBytes(column.Storage(source.Values.DataType())) {
		return false
	}
	text, seen := column.Texts(source.Values), make(map[string]struct{}, source.Len())
	for code := range entries.Ones() {
		seen[mem.String(text(code))] = struct{}{}
	}
	return len(seen) < entries.Count()
}
