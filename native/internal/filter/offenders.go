package filter

import (
	"cmp"
	"maps"
	"slices"
)

// An Offender is a value that breaks a rule.
type Offender struct {
	// Value is nil for a null.
	Value *string `json:"value"`
	Rows  int64   `json:"rows"`
	// AtLeast is set if some file's bad rows were only sampled, so that there may be more.
	AtLeast bool `json:"at_least"`
}

const (
	reportedOffenders = 10
	// Of a rule's bad values in all files, so many of the shortest are kept, which bounds the memory. Going by
	// the value and not by its rows, the choice is the same in whatever order the files come.
	maxBadValues = 50_000
)

// BadValues count the rows that break one rule, by the text of their value.
type BadValues struct {
	Rows  map[string]int64 `json:"rows"`
	Nulls int64            `json:"nulls"`
	// Sampled is set if only some of a file's bad rows are among these.
	Sampled bool `json:"sampled"`
}

func (b *BadValues) add(value *string, rows int64) {
	if value == nil {
		b.Nulls += rows
		return
	}
	if b.Rows == nil {
		b.Rows = map[string]int64{}
	}
	b.Rows[*value] += rows
}

func (b *BadValues) merge(other BadValues) {
	b.Nulls += other.Nulls
	b.Sampled = b.Sampled || other.Sampled
	for value, rows := range other.Rows {
		b.add(&value, rows)
	}
	if len(b.Rows) > 2*maxBadValues {
		b.prune()
	}
}

func (b *BadValues) prune() {
	if len(b.Rows) <= maxBadValues {
		return
	}
	shortestFirst := func(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) }
	for _, value := range slices.SortedFunc(maps.Keys(b.Rows), shortestFirst)[maxBadValues:] {
		delete(b.Rows, value)
	}
}

// commonest returns the values with the most rows. Among equals a null comes first, and the rest go by their text.
func (b BadValues) commonest() (all []Offender) {
	b.prune()
	if b.Nulls > 0 {
		all = append(all, Offender{nil, b.Nulls, b.Sampled})
	}
	for _, value := range slices.Sorted(maps.Keys(b.Rows)) {
		all = append(all, Offender{&value, b.Rows[value], b.Sampled})
	}
	slices.SortStableFunc(all, func(x, y Offender) int { return cmp.Compare(y.Rows, x.Rows) })
	return all[:min(len(all), reportedOffenders)]
}
