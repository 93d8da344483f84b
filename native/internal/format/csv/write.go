package csv

import (
	"bytes"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// AppendHeader appends the line with the columns' names.
func AppendHeader(dst []byte, schema *arrow.Schema) []byte {
	for i, field := range schema.Fields() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendCell(dst, []byte(field.Name), true)
	}
	return append(dst, '\n')
}

// AppendRows appends a line for each of rows [from, to).
func AppendRows(dst []byte, columns []arrow.ArrayData, from, to int) []byte {
	type source struct {
		render column.Renderer
		valid  kernel.Mask
		isText bool
	}
	sources := make([]source, len(columns))
	for i, data := range columns {
		v := column.Own(column.Slice(data, from, to))
		decoded := v.Decode()
		defer decoded.Release()
		v.Release()
		t := decoded.DataType()
		sources[i] = source{
			column.Render(decoded),
			column.Validity(decoded),
			column.IsBytes(t) || t.ID() == arrow.FIXED_SIZE_BINARY,
		}
	}
	var text []byte
	for row := range to - from {
		start := len(dst)
		for i, s := range sources {
			if i > 0 {
				dst = append(dst, ',')
			}
			if s.valid.Allows(row) {
				text = s.render(text[:0], row)
				dst = appendCell(dst, text, s.isText)
			}
		}
		if len(dst)-start < len(sources) { // Readers would skip a row of nulls as blank.
			dst = append(dst, `""`...)
		}
		dst = append(dst, '\n')
	}
	return dst
}

func appendCell(dst, text []byte, isText bool) []byte {
	if isText && isFormula(text) {
		text = append([]byte{'\''}, text...)
	}
	if len(text) > 0 && !bytes.ContainsAny(text, ",;\t|\"\r\n") && len(cell.Trim(text)) == len(text) {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

// isFormula reports whether a spreadsheet would run a cell.
func isFormula(text []byte) bool {
	text = bytes.TrimLeftFunc(text, unicode.IsSpace)
	if len(text) == 0 {
		return false
	}
	if text[0] == '-' {
		_, isNumber := cell.Exact(string(bytes.TrimSpace(text)))
		return !isNumber
	}
	return text[0] == '=' || text[0] == '+' || text[0] == '@'
}
