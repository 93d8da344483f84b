package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
)

// restore gives a field what its stored Arrow schema says and Parquet's own cannot.
func (m *mapping) restore(field, origin arrow.Field, flat bool) arrow.Field {
	if origin.HasMetadata() {
		keys := slices.Clone(origin.Metadata.Keys())
		values := slices.Clone(origin.Metadata.Values())
		for i, key := range field.Metadata.Keys() {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
				values = append(values, field.Metadata.Values()[i])
			}
		}
		field.Metadata = arrow.NewMetadata(keys, values)
	}
	read, stored := field.Type, column.Storage(origin.Type)
	if nested, ok := read.(arrow.NestedType); ok {
		field.Type = m.restoreNested(nested, stored)
		return field
	}
	field.Type = restoreLeaf(read, stored)
	if categories, ok := field.Type.(*arrow.DictionaryType); ok && !canUnite(categories) {
		m.hasOwnCategories = true
	}
	// Inside nested columns, pqarrow's arrays can be given another type only if that has the same buffers.
	sameBuffers := slices.Equal(field.Type.Layout().Buffers, read.Layout().Buffers) &&
		field.Type.ID() != arrow.DICTIONARY
	m.irregular = m.irregular || !flat && !sameBuffers
	return field
}

func (m *mapping) restoreNested(read arrow.NestedType, stored arrow.DataType) arrow.DataType {
	origin, ok := stored.(arrow.NestedType)
	if !ok || origin.ID() != read.ID() || origin.NumFields() != read.NumFields() {
		m.irregular = true
		return read
	}
	fields := read.Fields()
	for i := range fields {
		fields[i] = m.restore(fields[i], origin.Fields()[i], false)
	}
	return column.WithFields(origin, fields)
}

func restoreLeaf(read, stored arrow.DataType) arrow.DataType {
	switch stored := stored.(type) {
	case *arrow.TimestampType:
		if read, ok := read.(*arrow.TimestampType); ok && read.TimeZone != "" && stored.TimeZone != "" {
			return &arrow.TimestampType{Unit: read.Unit, TimeZone: stored.TimeZone}
		}
	case *arrow.DurationType:
		if read.ID() == arrow.INT64 {
			return stored
		}
	case *arrow.DictionaryType:
		if column.IsBytes(read) {
			return &arrow.DictionaryType{IndexType: stored.IndexType, ValueType: read, Ordered: stored.Ordered}
		}
	case arrow.DecimalType:
		read, ok := read.(arrow.DecimalType)
		if ok && read.GetPrecision() == stored.GetPrecision() && read.GetScale() == stored.GetScale() {
			return stored
		}
	case arrow.BinaryDataType:
		if column.IsBytes(read) && column.IsText(read) == column.IsText(stored) {
			return stored
		}
	}
	return read
}
