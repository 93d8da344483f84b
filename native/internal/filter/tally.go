package filter

import (
	"fmt"
	"math/bits"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/rule"
)

// A file's bad values are counted exactly for a rule that has up to this many different ones. For any other,
// only this many of its first bad rows are counted. Neither depends on how the file is divided.
const tallySize = 1000

// Values that agree in this many bytes have the same excerpt.
const identityBytes = 256

// A tally counts the bad values of one rule in consecutive rows of a file.
//
// INVARIANT: once overflowed is set, first is full, and nothing more needs to be added.
type tally struct {
	entries map[string]*entry // by identity
	// first has an entry for each of the first bad rows.
	first      []*entry
	overflowed atomic.Bool
}

// An entry is one bad value. Its text is nil for a null.
type entry struct {
	text *string
	rows int64
}

// enter adds a value. It returns nil if there is no room.
func (t *tally) enter(identity string, text *string) *entry {
	if len(t.entries) == tallySize {
		t.overflowed.Store(true)
		return nil
	}
	if t.entries == nil {
		t.entries = map[string]*entry{}
	}
	t.entries[identity] = &entry{text: text}
	return t.entries[identity]
}

// extend adds the tally of the rows that follow.
func (t *tally) extend(next *tally) {
	if t.overflowed.Load() {
		return
	}
	t.first = append(t.first, next.first[:min(len(next.first), tallySize-len(t.first))]...)
	for identity, added := range next.entries {
		e := t.entries[identity]
		if e == nil {
			if e = t.enter(identity, added.text); e == nil {
				return
			}
		}
		e.rows += added.rows
	}
	t.overflowed.Store(next.overflowed.Load())
}

func (t *tally) badValues() (found BadValues) {
	if !t.overflowed.Load() {
		for _, e := range t.entries {
			found.add(e.text, e.rows)
		}
		return found
	}

	var sample BadValues
	for _, e := range t.first {
		sample.add(e.text, 1)
	}
	for _, offender := range sample.commonest() {
		found.add(offender.Value, offender.Rows)
	}
	found.Sampled = true
	return found
}

// badRows are those of a chunk that break one rule.
type badRows struct {
	rows    kernel.Mask
	flaws   map[int]format.Flaw
	vectors []*column.Vector
	// names and cells are those of the rule's columns, as a report shows them.
	names []string
	cells func(row int) []*string
}

// add counts the bad rows of the next chunk. file is the tally of the parts that are done.
func (t *tally) add(bad badRows, file *tally) {
	if len(bad.vectors) == 0 || t.overflowed.Load() || file.overflowed.Load() {
		return
	}
	find := t.finder(bad)
	for row := range bad.rows.Ones() {
		if len(t.first) == tallySize {
			break
		}
		t.first = append(t.first, find(row)) // There is room for as many entries.
	}

	switch v := bad.vectors[0]; {
	case len(bad.vectors) > 1 || len(bad.flaws) > 0:
		countEach(bad.rows, find)
	case v.Data == nil:
		countWords(v.Codes, bad.rows, find)
	case column.Width(v.Data.DataType()) == 4:
		countWords(column.Values[uint32](v.Data), countNulls(bad.rows, v, find), find)
	case column.Width(v.Data.DataType()) == 8:
		countWords(column.Values[uint64](v.Data), countNulls(bad.rows, v, find), find)
	default:
		countEach(bad.rows, find)
	}
}

// finder returns a function that gives a row's entry, or nil if there is no room for it.
func (t *tally) finder(bad badRows) func(row int) *entry {
	var identities []func([]byte, int) []byte
	for _, vector := range bad.vectors {
		identities = append(identities, vector.Identity(identityBytes))
	}
	var identity []byte
	return func(row int) *entry {
		identity = identity[:0]
		for j, appendIdentity := range identities {
			identity = appendIdentity(identity, row)
			if text, unreadable := bad.flaws[row].Cells[bad.names[j]]; unreadable {
				identity = fmt.Appendf(identity, "\xff%q", rule.Excerpt(text))
			}
		}
		if e := t.entries[string(identity)]; e != nil {
			return e
		}
		return t.enter(string(identity), bad.text(row))
	}
}

// countEach adds each of the rows to its entry, until there is no room.
func countEach(rows kernel.Mask, find func(row int) *entry) {
	for row := range rows.Ones() {
		e := find(row)
		if e == nil {
			return
		}
		e.rows++
	}
}

// countNulls is countEach for those of the rows that are null in a vector. It returns the others.
func countNulls(rows kernel.Mask, v *column.Vector, find func(row int) *entry) kernel.Mask {
	present := rows.Clone().And(v.Validity())
	nulls := rows.Clone().AndNot(present)
	for first := range nulls.Ones() {
		if e := find(first); e != nil {
			e.rows += int64(nulls.Count())
		}
		break
	}
	return present
}

// countWords is countEach for rows whose codes or stored bits tell their values apart.
// It remembers the entries of recent words, and so calls find for few rows.
func countWords[T uint32 | uint64](words []T, rows kernel.Mask, find func(row int) *entry) {
	const slotBits = 11
	var recent [1 << slotBits]struct {
		word  T
		entry *entry
	}
	for w, left := range rows.Words() {
		for ; left != 0; left &= left - 1 {
			row := 64*w + bits.TrailingZeros64(left)
			slot := &recent[uint64(words[row])*0x9e3779b97f4a7c15>>(64-slotBits)] // Fibonacci hashing
			if slot.entry == nil || slot.word != words[row] {
				if slot.word, slot.entry = words[row], find(row); slot.entry == nil {
					return
				}
			}
			slot.entry.rows++
		}
	}
}

// text returns a row's value. That of several columns has their names, as in `low = 3, high = null`.
func (bad badRows) text(row int) *string {
	cells := bad.cells(row)
	if len(cells) == 1 && cells[0] == nil {
		return nil
	}
	parts := make([]string, len(cells))
	for j, cell := range cells {
		if parts[j] = "null"; cell != nil {
			parts[j] = *cell
			if _, unreadable := bad.flaws[row].Cells[bad.names[j]]; !unreadable && hasFractions(bad.vectors[j]) {
				parts[j] = shortNumber(*cell)
			}
		}
		if len(cells) > 1 {
			parts[j] = bad.names[j] + " = " + parts[j]
		}
	}
	return new(strings.ToValidUTF8(strings.Join(parts, ", "), "\uFFFD")) // Else a worker's JSON would change it.
}

func hasFractions(v *column.Vector) bool {
	data := v.Data
	if data == nil {
		data = v.Dict.Values
	}
	t := column.ValueType(data.DataType())
	return column.IsFloat(t) || arrow.IsDecimal(t.ID())
}

// shortNumber drops the zeros that only a number's type has put there, so that files of all types agree on its text.
func shortNumber(text string) string {
	if strings.Contains(text, ".") && !strings.Contains(text, "e") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if text == "-0" {
		return "0"
	}
	return text
}
