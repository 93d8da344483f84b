package parquet

import (
	"bytes"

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

// canUnite reports whether two dictionaries of a type can become one: their order means nothing, and the
// indices cannot run out.
func canUnite(t *arrow.DictionaryType) bool { return !t.Ordered && column.Width(t) >= 4 }

// sharesCategories reports whether readers would make the same of two chunks if they had one dictionary.
func (c *chunkEncoder) sharesCategories(other *chunkEncoder) bool {
	if c.categories == nil || canUnite(c.categories) {
		return true
	}
	return !c.unique && c.dict.canHash() && other.open.block == nil && bytes.Equal(c.dict.plain, other.dict.plain)
}

// addUsedCategories takes those that the open page has into the statistics.
func (c *chunkEncoder) addUsedCategories() {
	occurs := kernel.NewMask(c.dict.count)
	for _, code := range c.open.codes {
		occurs.Set(int(code))
	}
	var used []uint32
	for code := range occurs.Ones() {
		used = append(used, uint32(code))
	}
	plain := c.dict.appendEntries(c.leaf, nil, used)
	defer mem.Put(plain)
	c.add(c.leaf, plain, len(used))
}

// mayOutgrowIndices reports whether a finished chunk may have more categories than their index type can count.
// That happens if its rows came with several dictionaries. Those in plain pages have not been counted.
func (c *chunkEncoder) mayOutgrowIndices() bool {
	if c.categories == nil || !column.IsBytes(c.leaf.values) {
		return false
	}
	most := column.MostCategories(c.categories)
	return int64(c.dict.count) > most || c.plainPages > 0 && c.values-c.nulls > most
}

// withWiderIndices consumes a flag for each leaf of a type, and gives 32-bit indices to those that have it set.
func withWiderIndices(t arrow.DataType, outgrown *[]bool) arrow.DataType {
	if nested, ok := t.(arrow.NestedType); ok && t.ID() != arrow.RUN_END_ENCODED { // Runs are one leaf.
		fields := nested.Fields()
		for i := range fields {
			fields[i].Type = withWiderIndices(fields[i].Type, outgrown)
		}
		return column.WithFields(nested, fields)
	}

	isOutgrown := (*outgrown)[0]
	*outgrown = (*outgrown)[1:]
	if narrow, ok := t.(*arrow.DictionaryType); ok && isOutgrown {
		wide := *narrow
		wide.IndexType = arrow.PrimitiveTypes.Int32
		return &wide
	}
	return t
}
