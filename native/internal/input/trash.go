package input

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// RulesKey is the schema metadata under which trash keeps its rules.
const RulesKey = "basaltic_red.rules"

// The audit columns, which follow the input's own in trash. Only br.filter.explain adds the last.
const (
	ErrorCodeColumn     = "audit_error_code"
	ViolatedRulesColumn = "audit_violated_rules"
	SourceFileColumn    = "audit_source_file"
	SourceRowColumn     = "audit_source_row"
	ParseErrorColumn    = "audit_parse_error"
	RawColumn           = "audit_raw"
	ReasonsColumn       = "audit_reasons"
)

// AuditColumns lists them in order.
var AuditColumns = []string{
	ErrorCodeColumn, ViolatedRulesColumn, SourceFileColumn, SourceRowColumn, ParseErrorColumn, RawColumn, ReasonsColumn,
}

// HasRules reports whether a schema has the metadata that we give trash.
func HasRules(schema *arrow.Schema) bool { return schema.Metadata().FindKey(RulesKey) >= 0 }

// IsTrash reports whether a table is trash. Other libraries drop the metadata, so it is also known by an
// error code of our own type, or of the decimal that Spark makes of that, or beside another audit column.
func IsTrash(schema *arrow.Schema) bool {
	codes, _ := schema.FieldsByName(ErrorCodeColumn)
	if HasRules(schema) || len(codes) != 1 {
		return HasRules(schema)
	}
	t := codes[0].Type
	return t.ID() == arrow.UINT64 || arrow.TypeEqual(t, &arrow.Decimal128Type{Precision: 20}) ||
		arrow.IsInteger(t.ID()) && slices.ContainsFunc(AuditColumns[1:], schema.HasField)
}

// IsAuditColumn reports whether a name is one that trash needs for itself. audit_reasons is a likely
// name for data, so it counts only beside an error code.
func IsAuditColumn(schema *arrow.Schema, name string) bool {
	return slices.Contains(AuditColumns, name) && (name != ReasonsColumn || schema.HasField(ErrorCodeColumn))
}

// cellReason words a cell's flaw. Trash stores it, and FlawedColumns has to read that of every release.
func cellReason(name, problem string) string { return fmt.Sprintf("column %q: %s", name, problem) }

// FlawedColumns returns the columns that a row's audit_parse_error names. It names none for a malformed line.
func FlawedColumns(reason string) (names []string) {
	for rest, more := reason, true; more; _, rest, more = strings.Cut(rest, "; ") {
		after, isCell := strings.CutPrefix(rest, "column ")
		quoted, err := strconv.QuotedPrefix(after)
		if isCell && err == nil {
			name, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it.
			names, rest = append(names, name), after[len(quoted):]
		}
	}
	return names
}
