package input

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
)

// unchanged returns the column of the source that one of the table's is, or -1 if it was converted or is absent.
func (t *Table) unchanged(col int) int {
	switch {
	case t.casts == nil:
		return col
	case col >= len(t.casts) || t.casts[col].steps != nil:
		return -1
	}
	return t.casts[col].source
}

// verbatimLoader is the LoadVerbatim of a chunk whose columns are converted from those of raw.
func (t *Table) verbatimLoader(raw *format.Chunk) func(int) *column.Vector {
	if raw.LoadVerbatim == nil {
		return nil
	}
	return func(col int) *column.Vector {
		if source := t.unchanged(col); source >= 0 {
			return raw.LoadVerbatim(source)
		}
		return nil
	}
}

// conformStored is the Stored of a chunk whose columns are converted from those of one with raw.
func (t *Table) conformStored(raw *format.Stored) *format.Stored {
	if raw == nil {
		return nil
	}
	stored := *raw
	stored.Pages = func(col int) any {
		if source := t.unchanged(col); source >= 0 {
			return raw.Pages(source)
		}
		return nil
	}
	stored.Again = func(yield func(*format.Chunk) error) error {
		return raw.Again(func(chunk *format.Chunk) error { return t.conform(chunk, nil, yield) })
	}
	return &stored
}

// Origin tells a writer how the unchanged columns were stored. It is nil unless the file is Parquet.
func (t *Table) Origin() *parquet.Origin {
	source := t.source
	if wrapper, ok := source.(interface{ unwrap() format.Source }); ok {
		source = wrapper.unwrap()
	}
	origin := parquet.OriginOf(source)
	for col := 0; origin != nil && col < t.schema.NumFields(); col++ {
		if place := t.unchanged(col); place >= 0 {
			origin.Keep(t.schema.Field(col).Name, place)
		}
	}
	return origin
}

func (s *indexed) unwrap() format.Source { return s.Source }

// Redescribe returns a schema of the table's columns, and perhaps others, without what its metadata
// says of the types that converted columns had.
func (t *Table) Redescribe(schema *arrow.Schema) *arrow.Schema {
	converted := map[string]bool{}
	for col, c := range t.casts {
		if c.steps != nil {
			converted[t.schema.Field(col).Name] = true
		}
	}
	if len(converted) == 0 {
		return schema
	}

	fields := schema.Fields()
	for i := range fields {
		if converted[fields[i].Name] && t.opener.schema == nil { // In a given schema the metadata is the user's.
			fields[i].Metadata = withoutTypeHints(fields[i].Metadata)
		}
	}
	keys, values := schema.Metadata().Keys(), slices.Clone(schema.Metadata().Values())
	if i := slices.Index(keys, pandasKey); i >= 0 {
		values[i] = withoutPandasTypes(values[i], converted)
	}
	return arrow.NewSchema(fields, new(arrow.NewMetadata(keys, values)))
}

// withoutTypeHints drops from a field's metadata its extension type, and the categories of Polars.
func withoutTypeHints(metadata arrow.Metadata) arrow.Metadata {
	var keys, values []string
	for i, key := range metadata.Keys() {
		if key != column.ExtensionName && key != column.ExtensionData && !strings.HasPrefix(key, "_PL_") {
			keys, values = append(keys, key), append(values, metadata.Values()[i])
		}
	}
	return arrow.NewMetadata(keys, values)
}

// withoutPandasTypes rewrites pandas' entries for some columns, so that it takes their types from the file.
// The entries themselves stay, as an index needs one for its name.
func withoutPandasTypes(text string, columns map[string]bool) string {
	before, list, after := cutList(text, "columns")
	var entries []json.RawMessage
	if json.Unmarshal(format.StrictJSON(list), &entries) != nil {
		return text
	}
	for i, entry := range entries {
		var named struct {
			Name      json.RawMessage `json:"name"`
			FieldName string          `json:"field_name"`
		}
		if json.Unmarshal(entry, &named) == nil && columns[named.FieldName] {
			entries[i] = toJSON(map[string]any{
				"name": named.Name, "field_name": named.FieldName,
				"pandas_type": "object", "numpy_type": "object", "metadata": nil,
			})
		}
	}
	return before + string(toJSON(entries)) + after
}
