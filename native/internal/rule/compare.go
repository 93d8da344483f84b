package rule

import (
	"cmp"
	"math"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// An order is the set of outcomes for which a comparison is true.
type order uint8

const (
	less order = 1 << iota
	equal
	greater
	unordered // one side is NaN
)

var orders = map[string]order{
	"<": less, "<=": less | equal, "==": equal, ">=": greater | equal, ">": greater, "!=": less | greater | unordered,
}

// accepts takes the result of a three-way comparison.
func (o order) accepts(sign int) bool { return o>>(sign+1)&1 != 0 }

// mirrored returns the order for the two sides swapped.
func (o order) mirrored() order { return o&(equal|unordered) | o&less<<2 | o&greater>>2 }

// isEquality reports whether o is that of == or !=.
func (o order) isEquality() bool { return o == equal || o&unordered != 0 }

// comparison binds `left op right`.
func (b *binder) comparison(op string, left, right *node) test {
	wanted := orders[op]
	if isLiteral(left) && (!isLiteral(right) || left.op == opText && right.op != opText) {
		left, right, wanted = right, left, wanted.mirrored()
	}
	b.expect(left, right)
	b.expect(right, left)

	subject := b.operand(left)
	if right.op == opBare && subject.class != classText && len(right.args) > 0 {
		right = right.args[0]
	}
	switch {
	case subject.class == classNull || right.op == "NULL":
		return unknown
	case subject.class == classOther:
		fail(left.pos, "%s cannot be compared. Test it with IS NULL or length(), or name one of its fields", subject)
	case isLiteral(right):
		return b.againstLiteral(wanted, subject, right)
	}
	return b.againstOperand(wanted, subject, b.operand(right), right)
}

func (b *binder) againstLiteral(wanted order, subject *operand, n *node) test {
	_, isDate := cell.ISO([]byte(n.text))
	switch special, isSpecial := nonFinite(n); {
	case subject.class == classText:
		return b.textAgainstLiteral(wanted, subject, n)
	case isDate && b.holdsCompactDates(subject):
		return b.againstMoment(wanted, b.digitsOf(subject), n)
	case subject.class == classBool:
		truth, ok := cell.Bool([]byte(n.text))
		if !ok && n.text != "0" && n.text != "1" {
			mismatch(n, subject, "Write true or false")
		}
		op := map[bool]string{true: "TRUE", false: "FALSE"}[truth || n.text == "1"]
		return b.againstOperand(wanted, subject, b.operand(&node{op: op}), n)
	case isSpecial && subject.dim == dimNumber:
		return floatRange(wanted, subject, special)
	case subject.hasDigits && n.op == opNumber:
		return b.againstOperand(wanted, subject, b.operand(n), n)
	case subject.class == classFloat:
		return floatRange(wanted, subject, roundFor(subject, exactValue(n, subject)))
	}
	return exactRange(wanted, subject, exactValue(n, subject))
}

func (b *binder) againstOperand(wanted order, left, right *operand, n *node) test {
	if right.class == classNull {
		return unknown
	}
	if left.isPlainText() && right.isPlainText() {
		return b.textAgainstText(wanted, left, right, n)
	}
	left, right = b.facing(left, right, n.pos), b.facing(right, left, n.pos)

	numeric := func(o *operand) bool { return o.class == classExact || o.class == classFloat }
	var holds func(f *frame) kernel.Mask
	var kind pointKind
	switch {
	case numeric(left) && numeric(right) && left.dim == right.dim:
		checkZones(left, right, n.pos)
		if left.single != nil && right.single == nil {
			left, right, wanted = right, left, wanted.mirrored()
		}
		if right.single != nil {
			if quick, ok := numberAgainstConstant(wanted, left, right); ok {
				return quick
			}
		}
		kind, holds = pointNumber, func(f *frame) kernel.Mask { return compareNumbers(f, wanted, left, right) }
	case left.uuid && right.uuid:
		return compareBytes(wanted, left, right)
	case left.class == classBool && right.class == classBool:
		kind, holds = pointTruth, func(f *frame) kernel.Mask {
			x, y := f.values(left).truth, f.values(right).truth
			return outcomes(wanted, y.Clone().AndNot(x), x.Clone().AndNot(y))
		}
	default:
		fail(n.pos, "%s cannot be compared with %s", left, right)
	}

	t := test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		return holds(f), column.BothValid(f.values(left).valid, f.values(right).valid)
	}}
	if right.single != nil {
		return t.at(wanted, point{domain: domain{kind: kind, of: left}, constant: right})
	}
	return t
}

// outcomes returns the rows that wanted accepts, given those where the left side is below and above the right.
func outcomes(wanted order, below, above kernel.Mask) kernel.Mask {
	m := kernel.NewMask(below.Rows())
	if wanted&equal != 0 {
		m.Or(below).Or(above).Not()
	}
	if wanted&less != 0 {
		m.Or(below)
	}
	if wanted&greater != 0 {
		m.Or(above)
	}
	return m
}

func compareNumbers(f *frame, wanted order, left, right *operand) kernel.Mask {
	if left.class == classExact && right.class == classExact {
		scale := max(left.scale, right.scale)
		x, y := f.atScale(left, scale), f.atScale(right, scale)
		if x.wide == nil && y.wide == nil {
			return outcomes(wanted, lessThan(x.small, y.small), lessThan(y.small, x.small))
		}
		return kernel.MaskOf(f.rows, func(row int) bool { return wanted.accepts(x.big(row).Cmp(y.big(row))) })
	}

	// Rounding keeps the order of unequal floats. A tie needs a closer look only between large numbers,
	// or if long text meets a value whose digits are known too.
	x, y := f.floats(left), f.floats(right)
	a, b := f.values(left), f.values(right)
	hasDigits := (a.text != nil || left.class == classExact) && (b.text != nil || right.class == classExact)
	isCoarse := func(row int) bool {
		return a.valid.Allows(row) && b.valid.Allows(row) && !math.IsInf(x[row], 0) &&
			(math.Abs(x[row]) >= maxExactFloat || hasDigits && (a.isLong(row) || b.isLong(row)))
	}
	return kernel.MaskOf(f.rows, func(row int) bool {
		if math.IsNaN(x[row]) || math.IsNaN(y[row]) {
			return wanted&unordered != 0
		}
		if x[row] == y[row] && isCoarse(row) {
			return wanted.accepts(exactAt(left, a, row).Cmp(exactAt(right, b, row)))
		}
		return wanted.accepts(cmp.Compare(x[row], y[row]))
	})
}

func lessThan(left, right []int64) kernel.Mask {
	m := kernel.NewMask(len(left))
	for i := range m.Words() {
		var word uint64
		x := left[i*64 : min(i*64+64, len(left))]
		for j, y := range right[i*64:][:len(x)] {
			var bit uint64
			if x[j] < y {
				bit = 1
			}
			word |= bit << (j & 63)
		}
		m.Words()[i] = word
	}
	return m
}
