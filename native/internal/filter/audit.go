package filter

import (
	"encoding/json"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/rule"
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
			return fault.New(fault.Value, "it has a column %q, a name that trash needs for itself. Rename or drop that column", name)
		}
	}
	return nil
}

func (p *Pass) makeSchemas() error {
	schema := p.Table.Schema()
	var keys, values []string
	for i, key := range schema.Metadata().Keys() {
		if key != input.RulesKey {
			keys, values = append(keys, key), append(values, schema.Metadata().Values()[i])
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
	p.Trash = arrow.NewSchema(fields, new(arrow.NewMetadata(append(keys, input.RulesKey), append(values, string(rules)))))
	return err
}

// keeps reports whether an audit column of the input is passed on as it is.
func (p *Pass) keeps(kind int) bool {
	return p.inherited[kind] >= 0 && (kind == sourceFile || kind == sourceRow || kind >= parseError && !p.MayFlaw())
}

// A Sink receives one side of a chunk, a column at a time.
type Sink interface {
	Add(col int, v *column.Vector, rows *column.Selection)
}

// Split gives the columns of a judged chunk to the sinks. trash may be nil.
// Each column is decoded once, and freed before the next.
func (p *Pass) Split(chunk *format.Chunk, at format.Position, v *rule.Verdicts, cleanRows, trashRows *column.Selection, clean, trash Sink) {
	give := func(vector *column.Vector, fn func(*column.Vector)) {
		defer vector.Release()
		fn(vector)
	}
	for i, col := range p.data {
		give(chunk.Column(col), func(vector *column.Vector) {
			if clean.Add(i, vector, cleanRows); trash != nil {
				trash.Add(i, vector, trashRows)
			}
		})
	}
	if trash == nil {
		return
	}
	all := column.All(trashRows.Count)
	for i, kind := range p.audit {
		if p.keeps(kind) {
			give(chunk.Column(p.inherited[kind]), func(vector *column.Vector) { trash.Add(len(p.data)+i, vector, trashRows) })
		} else {
			give(p.auditColumn(kind, chunk, at, v, trashRows), func(vector *column.Vector) { trash.Add(len(p.data)+i, vector, all) })
		}
	}
}

func (p *Pass) auditColumn(kind int, chunk *format.Chunk, at format.Position, v *rule.Verdicts, rows *column.Selection) *column.Vector {
	t := auditFields[kind].Type
	switch kind {
	case errorCode:
		return column.Own(column.NewFixed(t, rows.Count, codes(v.Broken[:min(64, len(v.Broken))], rows), kernel.Mask{}))
	case violatedRules:
		return column.Own(violations(v.Broken, rows))
	case sourceFile:
		if p.File.Path == input.InMemory {
			return column.OwnHeap(column.NewNulls(t, rows.Count))
		}
		return column.Repeat(strings.ToValidUTF8(p.File.Rel, "\ufffd"), rows.Count)
	case sourceRow:
		numbers := mem.Get[int64](rows.Count)[:0]
		if rows.Count > 0 {
			first := at.Row()
			for row := range rows.Mask.Ones() {
				numbers = append(numbers, first+int64(row))
			}
		}
		return column.Own(column.NewFixed(t, rows.Count, numbers, kernel.Mask{}))
	}
	return column.Own(p.flawColumn(kind, chunk, rows))
}

// flawColumn gives each row's reason or raw text, or else what an earlier filter found.
func (p *Pass) flawColumn(kind int, chunk *format.Chunk, rows *column.Selection) arrow.ArrayData {
	earlier := func(int) ([]byte, bool) { return nil, false }
	if col := p.inherited[kind]; col >= 0 && column.IsText(column.ValueType(p.Table.Schema().Field(col).Type)) {
		data := chunk.Borrow(col).Decode()
		defer data.Release()
		text, valid := column.Texts(data), column.Validity(data)
		earlier = func(row int) ([]byte, bool) {
			if !valid.Allows(row) {
				return nil, false
			}
			return text(row), true
		}
	}
	var out column.TextBuilder
	valid := kernel.NewMask(rows.Count)
	for row := range rows.Mask.Ones() {
		text, known := earlier(row)
		if flaw, flawed := chunk.Flaws[row]; flawed {
			if text, known = []byte(flaw.Reason), true; kind == rawText {
				text = []byte(flaw.Raw)
			}
		}
		if known {
			valid.Set(out.Rows())
		}
		out.Append(text)
	}
	return out.Finish(auditFields[kind].Type, valid)
}

// codes returns, in a new block, a word for each selected row with a bit for each of up to 64 rules.
// Its work is in proportion to the bits that are set.
func codes(broken []kernel.Mask, rows *column.Selection) []uint64 {
	out, selected := mem.Zeroed[uint64](rows.Count), rows.Mask.Words()
	before := make([]int, len(selected)) // counts the selected rows before each word
	for at := 1; at < len(selected); at++ {
		before[at] = before[at-1] + bits.OnesCount64(selected[at-1])
	}
	for i, m := range broken {
		for at, word := range m.Words() {
			for word &= selected[at]; word != 0; word &= word - 1 {
				out[before[at]+bits.OnesCount64(selected[at]&(word&-word-1))] |= 1 << i
			}
		}
	}
	return out
}

// violations lists the broken rules of each selected row, in ascending order.
func violations(broken []kernel.Mask, rows *column.Selection) arrow.ArrayData {
	selected, offsets := make([]kernel.Mask, len(broken)), mem.Zeroed[int32](rows.Count+1)
	for i, m := range broken {
		selected[i] = rows.Bits(m)
		for row := range selected[i].Ones() {
			offsets[row+1]++
		}
	}
	for row := range rows.Count {
		offsets[row+1] += offsets[row]
	}
	indices, next := mem.Get[uint32](int(offsets[rows.Count])), slices.Clone(offsets)
	for i, m := range selected {
		for row := range m.Ones() {
			indices[next[row]] = uint32(i)
			next[row]++
		}
	}
	return column.NewList(auditFields[violatedRules].Type, offsets, kernel.Mask{}, column.NewFixed(arrow.PrimitiveTypes.Uint32, len(indices), indices, kernel.Mask{}))
}
