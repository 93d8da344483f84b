package filter

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
)

// What could not be read is null in trash. Filtered again, such a row would pass any rule that allows a
// null, and reach clean without its value. So it keeps its flaw until the cell has been given one.

// hasFlaws reports whether the input is trash that may have such rows.
func (p *Pass) hasFlaws() bool { return p.inheritsText(parseError) }

// inheritsText reports whether the input has an audit column, and has it as text.
func (p *Pass) inheritsText(kind int) bool {
	col := p.columns.inherited[kind]
	return col >= 0 && column.IsText(column.ValueType(p.Table.Schema().Field(col).Type))
}

// inheritFlaws gives a chunk of trash the flaws that have not been mended.
func (p *Pass) inheritFlaws(chunk *format.Chunk) {
	reasonOf, release := p.auditText(chunk, parseError)
	defer release()
	rawOf, release := p.auditText(chunk, rawText)
	defer release()

	present := map[int]kernel.Mask{}
	hasValue := func(col, row int) bool {
		if _, known := present[col]; !known {
			data := chunk.Borrow(col).Decode()
			defer data.Release()
			present[col] = filled(data)
		}
		return present[col].Allows(row)
	}

	for row := range chunk.Len {
		reason := reasonOf(row)
		if reason == "" || strings.Contains(chunk.Flaws[row].Reason, reason) {
			continue
		}
		if names := input.FlawedColumns(reason); !p.isMended(names, func(col int) bool { return hasValue(col, row) }) {
			chunk.AddFlaw(row, inheritedFlaw(reason, rawOf(row), names))
		}
	}
}

// filled marks the cells that have a value. NaN is none, as NumPy has made that of each null.
func filled(data arrow.ArrayData) kernel.Mask {
	valid := column.Validity(data)
	if !column.IsFloat(data.DataType()) {
		return valid.Clone()
	}
	floats := column.Floats(data)
	return kernel.MaskOf(data.Len(), func(row int) bool { return valid.Allows(row) && !math.IsNaN(floats[row]) })
}

// isMended reports whether each of a row's flawed columns has a value, or any column if its whole line was flawed.
// A nested value is there even if a part of it could not be read, so it never counts as mended.
// Nor does a column that is gone, which may only have been renamed.
func (p *Pass) isMended(flawed []string, hasValue func(col int) bool) bool {
	if len(flawed) == 0 {
		return slices.ContainsFunc(p.lineColumns(), hasValue)
	}
	fields := p.Table.Schema().Fields()
	return !slices.ContainsFunc(flawed, func(name string) bool {
		col := column.Match(fields, name)
		return col < 0 || arrow.IsNested(fields[col].Type.ID()) || !hasValue(col)
	})
}

// lineColumns returns the columns that a malformed line would have filled. Those behind the audit columns
// were added later, as partition keys and a pandas index are, so their values mend nothing.
func (p *Pass) lineColumns() []int {
	own, _ := slices.BinarySearch(p.columns.data, p.columns.inherited[parseError])
	if own == 0 { // The columns have been reordered.
		return p.columns.data
	}
	return p.columns.data[:own]
}

func inheritedFlaw(reason, raw string, names []string) format.Flaw {
	flaw := format.Flaw{Reason: reason, Raw: raw, Cells: map[string]string{}}
	if texts := strings.SplitN(raw, "\n", len(names)); len(texts) == len(names) {
		for i, name := range names {
			flaw.Cells[name] = texts[i]
		}
	}
	return flaw
}

// auditText returns the text of an inherited audit column by row, which is empty for a null or if there is none.
func (p *Pass) auditText(chunk *format.Chunk, kind int) (textOf func(row int) string, release func()) {
	col := p.columns.inherited[kind]
	if col < 0 {
		return func(int) string { return "" }, func() {}
	}
	data := chunk.Borrow(col).Decode()
	render, valid := column.Render(data), column.Validity(data)
	return func(row int) string {
		if !valid.Allows(row) {
			return ""
		}
		return string(render(nil, row))
	}, data.Release
}
