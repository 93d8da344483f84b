package cast

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Union is the schema that one table must have to hold several others, whose columns it matches by name.
type Union struct {
	fields   []arrow.Field
	index    map[string]int
	tables   int
	metadata arrow.Metadata
	// These are by field: the table that its type last came from, and how many tables have it.
	origins, having []int
}

// A Clash is why a table does not fit the ones before. Tables are numbered in the order in which they were added.
type Clash struct {
	Table  int    `json:"table"`
	Column string `json:"column"`
	// Earlier is the table whose type for the column has no common one with this table's.
	// It is the same table if that has two columns of the name.
	Earlier int `json:"earlier"`
}

// Add widens the union to hold another table, or says why it cannot be.
func (u *Union) Add(schema *arrow.Schema) *Clash {
	table := u.tables
	if u.tables++; table == 0 {
		u.index, u.metadata = map[string]int{}, schema.Metadata()
	}
	for _, field := range schema.Fields() {
		if len(schema.FieldIndices(field.Name)) > 1 {
			return &Clash{table, field.Name, table}
		}
	}

	for _, field := range schema.Fields() {
		i, known := u.index[field.Name]
		if !known {
			u.index[field.Name] = len(u.fields)
			u.fields, u.origins, u.having = append(u.fields, field), append(u.origins, table), append(u.having, 1)
			continue
		}
		united, ok := uniteFields(u.fields[i], field, wider)
		if !ok {
			return &Clash{table, field.Name, u.origins[i]}
		}
		if !arrow.TypeEqual(united.Type, u.fields[i].Type) {
			u.origins[i] = table
		}
		u.fields[i] = united
		u.having[i]++
	}
	return nil
}

// Schema returns the union so far, with the first table's metadata.
func (u *Union) Schema() *arrow.Schema {
	fields := slices.Clone(u.fields)
	for i := range fields {
		fields[i].Nullable = fields[i].Nullable || u.having[i] < u.tables
	}

	// What pandas has noted describes one file's columns, and would misdescribe the union's.
	var keys, values []string
	for i, key := range u.metadata.Keys() {
		if key != "pandas" {
			keys, values = append(keys, key), append(values, u.metadata.Values()[i])
		}
	}
	return arrow.NewSchema(fields, new(arrow.NewMetadata(keys, values)))
}
