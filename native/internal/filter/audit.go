package filter

import (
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
)

// rowBytes returns the most that judging adds to a row: a bit for each rule, and as much again while those
// are selected. Trash may also have to list every rule.
func (p *Pass) rowBytes(needs Needs) int64 {
	rules := int64(len(p.settings.Rules))
	if needs == AllColumns && rules > RulesInCode {
		return rules/4 + 4*rules
	}
	return rules / 4
}

// auditColumn makes one of trash's audit columns for some rows of a chunk.
func (p *Pass) auditColumn(
	kind int,
	chunk *format.Chunk,
	at format.Position,
	v Masks,
	rows *column.Selection,
) *column.Vector {
	t := auditFields[kind].Type
	switch kind {
	case errorCode:
		coded := v.Broken[:min(RulesInCode, len(v.Broken))]
		return column.Own(column.NewFixed(t, rows.Count, codes(coded, rows), kernel.Mask{}))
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
	if p.inheritsText(kind) {
		data := chunk.Borrow(p.columns.inherited[kind]).Decode()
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
			text, known = []byte(fault.Word(flaw.Reason).Python), true
			if kind == rawText {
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
	out := mem.Zeroed[uint64](rows.Count)
	selected := rows.Mask.Words()
	before := make([]int, len(selected)) // counts the selected rows before each word
	for at := 1; at < len(selected); at++ {
		before[at] = before[at-1] + bits.OnesCount64(selected[at-1])
	}

	// A row's place among the selected ones is the count before its word, and of the selected bits below its own.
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
	selected := make([]kernel.Mask, len(broken))
	offsets := mem.Zeroed[int32](rows.Count + 1)
	for i, m := range broken {
		selected[i] = rows.Bits(m)
		for row := range selected[i].Ones() {
			offsets[row+1]++
		}
	}
	for row := range rows.Count {
		offsets[row+1] += offsets[row]
	}
	indices := mem.Get[uint32](int(offsets[rows.Count]))
	next := slices.Clone(offsets)
	for i, m := range selected {
		for row := range m.Ones() {
			indices[next[row]] = uint32(i)
			next[row]++
		}
	}
	return column.NewList(auditFields[violatedRules].Type, offsets, kernel.Mask{},
		column.NewFixed(arrow.PrimitiveTypes.Uint32, len(indices), indices, kernel.Mask{}))
}
