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

// IsTrash reports whether a table is trash. Other libraries drop the metadata, so it is also known by its columns.
func IsTrash(schema *arrow.Schema) bool {
	return HasRules(schema) || hasErrorCode(schema, AuditColumns) || hasErrorCode(schema, upperAuditColumns)
}

// upperAuditColumns are the names as they come back from a warehouse that folds them to upper case.
var upperAuditColumns = strings.Fields(strings.ToUpper(strings.Join(AuditColumns, " ")))

// hasErrorCode looks for an error code of our own type, or of the decimal that Spark makes of that, or
// for any whole number beside another audit column.
func hasErrorCode(schema *arrow.Schema, names []string) bool {
	codes, _ := schema.FieldsByName(names[0])
	if len(codes) != 1 {
		return false
	}
	t := codes[0].Type
	decimal, isDecimal := t.(arrow.DecimalType)
	isWhole := arrow.IsInteger(t.ID()) || isDecimal && decimal.GetScale() == 0
	return t.ID() == arrow.UINT64 || arrow.TypeEqual(t, &arrow.Decimal128Type{Precision: 20}) ||
		isWhole && slices.ContainsFunc(names[1:], schema.HasField)
}

// AuditKind returns a column's place in AuditColumns, or -1 if trash does not need its name for itself.
// audit_reasons is a likely name for data, so it counts only beside an error code. Names in upper case
// count only in trash that is known by them.
func AuditKind(schema *arrow.Schema, name string) int {
	if kind := slices.Index(upperAuditColumns, name); kind >= 0 &&
		!schema.HasField(ErrorCodeColumn) && hasErrorCode(schema, upperAuditColumns) {
		return kind
	}
	if name == ReasonsColumn && !schema.HasField(ErrorCodeColumn) {
		return -1
	}
	return slices.Index(AuditColumns, name)
}

// IsAuditColumn reports whether a column has an AuditKind.
func IsAuditColumn(schema *arrow.Schema, name string) bool { return AuditKind(schema, name) >= 0 }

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
