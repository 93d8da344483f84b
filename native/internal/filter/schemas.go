package filter

import (
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
)

// The audit columns, in the order in which they follow the input's.
const (
	errorCode = iota
	violatedRules
	sourceFile
	sourceRow
	parseError
	rawText
	auditColumns
)

var auditFields = [auditColumns]arrow.Field{
	{Name: input.ErrorCodeColumn, Type: arrow.PrimitiveTypes.Uint64, Nullable: true},
	{Name: input.ViolatedRulesColumn, Type: arrow.ListOf(arrow.PrimitiveTypes.Uint32), Nullable: true},
	{Name: input.SourceFileColumn, Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: input.SourceRowColumn, Type: arrow.PrimitiveTypes.Uint64, Nullable: true},
	{Name: input.ParseErrorColumn, Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: input.RawColumn, Type: arrow.BinaryTypes.String, Nullable: true},
}

// RulesInCode is how many rules have a bit in the error code. With more, trash also lists the broken ones.
const RulesInCode = 64

// AuditLast moves the audit columns of united trash behind the others, and into their usual order.
func AuditLast(schema *arrow.Schema) *arrow.Schema {
	if !input.HasRules(schema) {
		return schema
	}
	place := func(f arrow.Field) int { return slices.Index(input.AuditColumns, f.Name) }
	fields := schema.Fields()
	slices.SortStableFunc(fields, func(a, b arrow.Field) int { return place(a) - place(b) })
	return arrow.NewSchema(fields, new(schema.Metadata()))
}

// Schemas are those of a file's two sides.
type Schemas struct{ Clean, Trash *arrow.Schema }

// outputColumns says where the columns of clean and trash come from.
type outputColumns struct {
	data []int // the input's own columns
	// inherited holds each audit column's place in an input that is itself trash, or -1.
	inherited [auditColumns]int
	audit     []int // the audit columns that trash has
	// mayFlaw is set if a row can go to trash for not being readable.
	mayFlaw bool
}

func findOutputColumns(schema *arrow.Schema, mayFlaw bool) (outputColumns, error) {
	c := outputColumns{mayFlaw: mayFlaw}
	kernel.Fill(c.inherited[:], -1)
	isTrash := input.IsTrash(schema)
	for col := range schema.NumFields() {
		name := schema.Field(col).Name
		switch kind := input.AuditKind(schema, name); {
		case kind < 0:
			c.data = append(c.data, col)
		case !isTrash:
			return c, fault.New(fault.Value, "it has a column %q, a name that trash needs for itself. Rename that "+
				"column, or if this is trash, give %s the type uint64 again", name, input.ErrorCodeColumn)
		case kind < auditColumns: // The reasons are left out, as they explain the old codes.
			c.inherited[kind] = col
		}
	}
	return c, nil
}

// schemas decides which audit columns trash has, given the input's schema.
func (c *outputColumns) schemas(schema *arrow.Schema, settings Settings) (Schemas, error) {
	var keys, values []string
	for i, key := range schema.Metadata().Keys() {
		if key != input.RulesKey {
			keys = append(keys, key)
			values = append(values, schema.Metadata().Values()[i])
		}
	}
	fields := make([]arrow.Field, len(c.data), len(c.data)+auditColumns)
	for i, col := range c.data {
		fields[i] = schema.Field(col)
	}
	clean := arrow.NewSchema(fields, new(arrow.NewMetadata(keys, values)))

	// What cannot be read is null in trash.
	for i := range fields {
		fields[i].Nullable = fields[i].Nullable || c.mayFlaw
	}
	wanted := [auditColumns]bool{
		errorCode: true, violatedRules: len(settings.Rules) > RulesInCode,
		sourceFile: settings.WithSource, sourceRow: settings.WithSource,
		parseError: c.mayFlaw, rawText: c.mayFlaw,
	}
	for kind, field := range auditFields {
		if c.keeps(kind) {
			field = schema.Field(c.inherited[kind])
			field.Name = auditFields[kind].Name
		} else if !wanted[kind] {
			continue
		}
		fields, c.audit = append(fields, field), append(c.audit, kind)
	}

	keys, values = parquet.WithoutSchemaCopies(keys, values) // They would hide the audit columns.
	rules, err := json.Marshal(settings.Rules)
	metadata := arrow.NewMetadata(append(keys, input.RulesKey), append(values, string(rules)))
	return Schemas{clean, arrow.NewSchema(fields, &metadata)}, err
}

// keeps reports whether an audit column of the input is passed on as it is.
func (c *outputColumns) keeps(kind int) bool {
	return c.inherited[kind] >= 0 && (kind == sourceFile || kind == sourceRow || kind >= parseError && !c.mayFlaw)
}
