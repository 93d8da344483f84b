package filter

import (
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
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
	{Name: "audit_error_code", Type: arrow.PrimitiveTypes.Uint64, Nullable: true},
	{Name: "audit_violated_rules", Type: arrow.ListOf(arrow.PrimitiveTypes.Uint32), Nullable: true},
	{Name: "audit_source_file", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "audit_source_row", Type: arrow.PrimitiveTypes.Uint64, Nullable: true},
	{Name: "audit_parse_error", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "audit_raw", Type: arrow.BinaryTypes.String, Nullable: true},
}

// A layout says where the columns of clean and trash come from.
type layout struct {
	// Clean and Trash are set for a pass that needs all columns.
	Clean, Trash *arrow.Schema

	data []int // the input's own columns
	// inherited holds each audit column's place in an input that is itself trash, or -1.
	inherited [auditColumns]int
	audit     []int // the audit columns that trash has
}

func (p *Pass) findAuditColumns() error {
	schema := p.Table.Schema()
	isTrash := schema.Metadata().FindKey(input.RulesKey) >= 0
	kernel.Fill(p.inherited[:], -1)
	for col := range schema.NumFields() {
		name := schema.Field(col).Name
		kind := slices.IndexFunc(auditFields[:], func(f arrow.Field) bool { return f.Name == name })
		switch {
		case kind < 0:
			p.data = append(p.data, col)
		case isTrash:
			p.inherited[kind] = col
		default:
			return fault.New(fault.Value,
				"it has a column %q, a name that trash needs for itself. Rename or drop that column", name)
		}
	}
	return nil
}

func (p *Pass) makeSchemas() error {
	schema := p.Table.Schema()
	var keys, values []string
	for i, key := range schema.Metadata().Keys() {
		if key != input.RulesKey {
			keys = append(keys, key)
			values = append(values, schema.Metadata().Values()[i])
		}
	}
	fields := make([]arrow.Field, len(p.data), len(p.data)+auditColumns)
	for i, col := range p.data {
		fields[i] = schema.Field(col)
	}
	p.Clean = arrow.NewSchema(fields, new(arrow.NewMetadata(keys, values)))
	for i := range fields {
		fields[i].Nullable = fields[i].Nullable || p.MayFlaw()
	}
	wanted := [auditColumns]bool{true, len(p.Rules) > 64, p.WithSource, p.WithSource, p.MayFlaw(), p.MayFlaw()}
	for kind, field := range auditFields {
		if p.keeps(kind) {
			field = schema.Field(p.inherited[kind])
		} else if !wanted[kind] {
			continue
		}
		fields, p.audit = append(fields, field), append(p.audit, kind)
	}
	rules, err := json.Marshal(p.Rules)
	p.Trash = arrow.NewSchema(fields,
		new(arrow.NewMetadata(append(keys, input.RulesKey), append(values, string(rules)))))
	return err
}

// keeps reports whether an audit column of the input is passed on as it is.
func (p *Pass) keeps(kind int) bool {
	return p.inherited[kind] >= 0 && (kind == sourceFile || kind == sourceRow || kind >= parseError && !p.MayFlaw())
}
