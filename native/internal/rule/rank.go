package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// The categories of an ordered dictionary rank as its entries stand. Only a chunk has the dictionary,
// so these tests cannot be judged on entries alone, and find their mistakes as they run.

// isRanked reports whether o is a column of ordered categories that are text.
func (b *binder) isRanked(o *operand) bool {
	if !o.isColumn() || !o.isPlainText() {
		return false
	}
	categories, ok := column.Storage(b.inputs[o.slot].kind).(*arrow.DictionaryType)
	return ok && categories.Ordered
}

// needsRanks reports whether a condition on the column in slot may go by the order of its categories.
func (b *binder) needsRanks(n *node, slot int) (found bool) {
	n.walk(func(below *node) {
		wanted, isComparison := orders[below.op]
		found = found || below.op == "BETWEEN" || isComparison && !wanted.isEquality()
	})
	return found && b.isRanked(b.column(slot))
}

// A ranking gives the categories of one column in each chunk.
type ranking struct {
	column *operand
	refuse func(format string, args ...any)
}

const listThem = "List those that pass with IN"

func (b *binder) ranking(o *operand) ranking {
	if o.spelling.Declared { // Such a dictionary is gathered from the rows.
		fail(-1, "%s is declared as ordered categories, but a type does not give their order. %s", o, listThem)
	}
	program, i := b.Program, b.currentIndex
	return ranking{o, func(format string, args ...any) { panic(program.refusal(i, fmt.Sprintf(format, args...))) }}
}

// categories returns a chunk's codes, and the category of each. It returns nil if all rows are null.
func (r ranking) categories(f *frame) (*column.Vector, []string) {
	v := f.vector(r.column.slot)
	if valid := v.Validity(); f.rows == 0 || !valid.IsNil() && valid.Count() == 0 {
		return nil, nil
	}
	if v.Dict == nil || v.Dict.Gathered {
		r.refuse("%s has ordered categories, but the file does not keep their order. %s", r.column, listThem)
	}
	names, text, valid := make([]string, v.Dict.Len()), column.Texts(v.Dict.Values), column.Validity(v.Dict.Values)
	for code := range names {
		if valid.Allows(code) {
			names[code] = string(text(code))
		}
	}
	return v, names
}

func (b *binder) rankAgainstLiteral(wanted order, subject *operand, n *node) test {
	r := b.ranking(subject)
	return test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		v, names := r.categories(f)
		if v == nil {
			return unknown.run(f)
		}
		rank := slices.Index(names, n.text)
		if rank < 0 {
			r.refuse("%s has ordered categories, and %q is none of them: %s", subject, n.text,
				Excerpt(strings.Join(names, " < ")))
		}
		passes := kernel.MaskOf(len(names), func(code int) bool { return wanted.accepts(cmp.Compare(code, rank)) })
		return column.PerCode(passes, false).Lookup(v.Codes), v.Valid
	}}
}

// rankAgainstText ranks the other side's cells among the subject's categories. One that is none of them is unknown.
func (b *binder) rankAgainstText(wanted order, subject, other *operand) test {
	r, bothRanked := b.ranking(subject), b.isRanked(other)
	otherRanking := b.ranking(other)
	return test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		v, names := r.categories(f)
		if v == nil {
			return unknown.run(f)
		}
		if bothRanked {
			if others, otherNames := otherRanking.categories(f); others != nil && !slices.Equal(names, otherNames) {
				r.refuse("%s and %s have different ordered categories, so they cannot be compared", subject, other)
			}
		}

		ranks := make(map[string]int, len(names))
		for rank, name := range slices.Backward(names) {
			ranks[name] = rank
		}
		cells, holds := f.values(other), kernel.NewMask(f.rows)
		return holds, kernel.MaskOf(f.rows, func(row int) bool {
			if !v.Valid.Allows(row) || !cells.valid.Allows(row) {
				return false
			}
			rank, known := ranks[string(cells.text(row))]
			if wanted.accepts(cmp.Compare(int(v.Codes[row]), rank)) {
				holds.Set(row)
			}
			return known
		})
	}}
}
