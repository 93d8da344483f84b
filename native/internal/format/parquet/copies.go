package parquet

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
)

// Many writers leave a copy of the schema in the footer, and their readers trust it over the real one.

const (
	sparkKey = "org.apache.spark.sql.parquet.row.metadata"
	geoKey   = "geo"
)

// copyKeys are those of the copies that are dropped once they no longer hold, and of what means nothing without.
var copyKeys = []string{
	sparkKey, "parquet.avro.schema", "avro.schema", "iceberg.schema", "pig.schema", "huggingface",
	"thrift.class", "thrift.descriptor", "parquet.proto.class", "parquet.proto.descriptor", "writer.model.name",
}

// WithoutSchemaCopies returns the keys and values of metadata, less those that mislead once a column is added.
func WithoutSchemaCopies(keys, values []string) (keptKeys, keptValues []string) {
	for i, key := range keys {
		if !slices.Contains(copyKeys, key) {
			keptKeys, keptValues = append(keptKeys, key), append(keptValues, values[i])
		}
	}
	return keptKeys, keptValues
}

// ownMetadata returns the schema's metadata, with only such copies of the schema as describe what is written.
func (c *WriterConfig) ownMetadata() (keys, values []string) {
	metadata, holds := c.schema.Metadata(), c.isLikeOrigin()
	for i, key := range metadata.Keys() {
		value := metadata.Values()[i]
		switch {
		case key == arrowSchemaKey || key == stampKey || key == sparkKey:
		case slices.Contains(copyKeys, key) && (!holds || c.origin.value(key) != value):
		case key == geoKey && !c.hasGeometries(value):
		default:
			keys, values = append(keys, key), append(values, value)
		}
	}
	if spark := c.sparkSchema(); spark != "" {
		keys, values = append(keys, sparkKey), append(values, spark)
	}
	return keys, values
}

// value returns the file's metadata under a key, or nothing.
func (o *Origin) value(key string) (value string) {
	if o != nil {
		value, _ = o.file.schema.Metadata().GetValue(key)
	}
	return value
}

// isLikeOrigin reports whether the columns are those of the origin, down to how their lists are spelled.
func (c *WriterConfig) isLikeOrigin() bool {
	return c.origin != nil && slices.EqualFunc(c.elements[1:], c.origin.file.elements[1:], (*element).isLike)
}

func (e *element) isLike(other element) bool {
	other.fieldID = e.fieldID
	if e.physical != typeFixed { // Some writers give other types a length too.
		other.length = e.length
	}
	return *e == other
}

// hasGeometries reports whether each column that GeoParquet's metadata describes is still there to be read.
func (c *WriterConfig) hasGeometries(text string) bool {
	var geo struct{ Columns map[string]json.RawMessage }
	_ = json.Unmarshal([]byte(text), &geo) // What is not GeoParquet names no column, and is kept.
	for name := range geo.Columns {
		found := c.schema.FieldIndices(name)
		if len(found) == 0 || column.IsText(column.ValueType(c.schema.Field(found[0]).Type)) {
			return false
		}
	}
	return true
}

// sparkSchema rewrites Spark's copy, which alone has its intervals, lengths of text and user-defined types.
// It returns nothing if the origin has none, or if a new column's type is not a simple one.
func (c *WriterConfig) sparkSchema() string {
	text := c.origin.value(sparkKey)
	var stored struct{ Fields []json.RawMessage }
	if json.Unmarshal([]byte(text), &stored) != nil {
		return ""
	}
	described := map[string]json.RawMessage{}
	for _, entry := range stored.Fields {
		var field struct{ Name string }
		if json.Unmarshal(entry, &field) == nil {
			described[field.Name] = entry
		}
	}

	entries := make([]json.RawMessage, c.schema.NumFields())
	for i, field := range c.schema.Fields() {
		if entries[i] = described[field.Name]; entries[i] != nil && c.places[i] >= 0 {
			continue
		}
		kind := sparkType(field.Type)
		if kind == "" {
			return ""
		}
		name, _ := json.Marshal(field.Name)
		entries[i] = fmt.Appendf(nil, `{"name":%s,"type":%s,"nullable":true,"metadata":{}}`, name, kind)
	}
	if slices.EqualFunc(entries, stored.Fields, slices.Equal) {
		return text
	}
	list, _ := json.Marshal(entries)
	return fmt.Sprintf(`{"type":"struct","fields":%s}`, list)
}

// sparkTypes are those that Spark reads our columns as.
var sparkTypes = map[arrow.Type]string{
	arrow.BOOL: `"boolean"`, arrow.INT32: `"integer"`, arrow.INT64: `"long"`, arrow.UINT32: `"long"`,
	arrow.UINT64: `"decimal(20,0)"`, arrow.FLOAT32: `"float"`, arrow.FLOAT64: `"double"`, arrow.DATE32: `"date"`,
	arrow.STRING: `"string"`, arrow.LARGE_STRING: `"string"`,
}

// sparkType returns a type in JSON, or nothing.
func sparkType(t arrow.DataType) string {
	if list, ok := t.(*arrow.ListType); ok && sparkType(list.Elem()) != "" {
		return fmt.Sprintf(`{"type":"array","elementType":%s,"containsNull":true}`, sparkType(list.Elem()))
	}
	return sparkTypes[t.ID()]
}
