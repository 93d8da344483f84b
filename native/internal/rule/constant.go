package rule

import (
	"bytes"
	"math"
	"math/big"
	"slices"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
)

// An expression that reads no column is computed once, when it is bound, and is then compared as a literal is.

// isConstant reports whether n has the same value in every row of every table.
func isConstant(n *node) bool {
	if len(n.args) == 0 {
		return isLiteral(n) || n.op == "NULL" || n.op == "now" || n.op == opToday
	}
	return n.op != opAggregate && n.op != opInSelect && n.op != opUnique &&
		!slices.ContainsFunc(n.args, func(arg *node) bool { return !isConstant(arg) })
}

// fold computes an operand that reads no column.
func fold(o *operand) *operand {
	if o.single != nil || o.class == classNull {
		return o
	}
	single := (&frame{rows: 1}).values(o).repeat(1)
	if !single.valid.Allows(0) {
		return computed(*o, o.label, func(f *frame) *values { return single.repeat(f.rows) })
	}
	return constantOf(*o, o.label, single)
}

// constantOf returns an operand that has the one row of single in every row.
func constantOf(like operand, label string, single *values) *operand {
	o := computed(like, label, func(f *frame) *values { return single.repeat(f.rows) })
	o.single = single
	return o
}

// exactConstant returns a number or time of the kind of like, with as many decimal places as it needs.
func exactConstant(like operand, label string, value *big.Rat) *operand {
	like.scale, _ = value.FloatPrec()
	integer := cell.Shift(value, like.scale).Num()
	like.bounded = like.bounded && like.scale == 0 && integer.BitLen() <= 64
	like.unsigned = !integer.IsInt64()
	return constantOf(like, label, filled(integer, 1))
}

// filled returns the values of an exact operand that has one integer in all rows.
func filled(integer *big.Int, rows int) *values {
	if integer.IsInt64() {
		return &values{small: repeated(integer.Int64(), rows)}
	}
	return &values{wide: repeated(integer, rows)}
}

func repeated[T any](value T, rows int) []T {
	all := make([]T, rows)
	kernel.Fill(all, value)
	return all
}

// repeat returns the first row of v so many times. The result shares no scratch space with v.
func (v *values) repeat(rows int) *values {
	all := &values{}
	switch {
	case v.wide != nil:
		all = filled(v.wide[0], rows)
	case v.small != nil:
		all.small = repeated(v.small[0], rows)
	case v.floats != nil:
		all.floats = repeated(v.floats[0], rows)
	case !v.truth.IsNil():
		all.truth = kernel.Filled(rows, v.truth.Has(0))
	case v.text != nil:
		var text []byte
		if v.valid.Allows(0) {
			text = bytes.Clone(v.text(0))
		}
		all.text = func(int) []byte { return text }
	}
	if !v.valid.Allows(0) {
		all.valid = kernel.NewMask(rows)
	}
	return all
}

// numberAgainstConstant returns the range test that gives the verdicts of compareNumbers, if there is one.
func numberAgainstConstant(wanted order, subject, constant *operand) (test, bool) {
	exact, nearest := exactAt(constant, constant.single, 0), nearestFloat(constant)
	switch {
	case subject.class == classExact && exact != nil && (constant.class == classExact || subject.scale == 0):
		return exactRange(wanted, subject, exact), true
	case !subject.hasDigits && (exact == nil || math.Abs(nearest) < maxExactFloat): // Else a tie needs a closer look.
		return doubleRange(wanted, subject, nearest), true
	}
	return test{}, false
}

func nearestFloat(constant *operand) float64 { return floatsOf(constant, constant.single, 1)[0] }
