package input

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
)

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
