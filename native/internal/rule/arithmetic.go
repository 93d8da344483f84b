package rule

import (
	"math"
	"math/big"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

type signature struct {
	left  dimension
	op    string
	right dimension
}

// temporalResults lists the arithmetic that has a meaning beyond plain numbers.
var temporalResults = map[signature]dimension{
	{dimInstant, "+", dimDuration}:  dimInstant,
	{dimDuration, "+", dimInstant}:  dimInstant,
	{dimInstant, "-", dimDuration}:  dimInstant,
	{dimInstant, "-", dimInstant}:   dimDuration,
	{dimClock, "-", dimClock}:       dimDuration,
	{dimDuration, "+", dimDuration}: dimDuration,
	{dimDuration, "-", dimDuration}: dimDuration,
	{dimDuration, "*", dimNumber}:   dimDuration,
	{dimNumber, "*", dimDuration}:   dimDuration,
	{dimDuration, "/", dimNumber}:   dimDuration,
	{dimDuration, "/", dimDuration}: dimNumber,
}

// Products may not have more decimal places than this, which bounds the work per row.
const maxScale = 10000

func (b *binder) arithmetic(n *node) *operand {
	if b.isSpan(n) {
		return b.spanOf(b.operand(n.args[0]), b.operand(n.args[1]), n.pos)
	}
	left, right := b.terms(n)
	if left.class == classNull || right.class == classNull {
		return nullOperand()
	}
	result := operand{class: classExact, dim: dimNumber, scale: max(left.scale, right.scale),
		bounded: left.bounded && right.bounded, unsigned: left.unsigned || right.unsigned}
	if left.dim != dimNumber || right.dim != dimNumber {
		result.dim = temporalResults[signature{left.dim, n.op, right.dim}]
		if result.dim == "" {
			fail(n.pos, "%s %s %s has no meaning. To move a date or timestamp, add INTERVAL '1 day' or the like",
				left, n.op, right)
		}
		left, right = adapted(left, right, n.pos), adapted(right, left, n.pos)
		checkZones(left, right, n.pos)
		if result.dim == dimInstant {
			result.zone, result.loose = left.zone+right.zone, left.loose || right.loose
			result.adapts = left.adapts || right.adapts
		}
	}
	label := "a " + string(result.dim)
	if n.op == "/" || left.class == classFloat || right.class == classFloat {
		if result.dim == dimInstant {
			fail(n.pos,
				"a date or timestamp can only be moved by an exact duration, which a quotient or a float is not")
		}
		return computed(operand{class: classFloat, dim: result.dim}, label, func(f *frame) *values {
			return floatArithmetic(n.op[0], f.floats(left), f.floats(right),
				column.BothValid(f.values(left).valid, f.values(right).valid))
		})
	}
	leftScale, rightScale := result.scale, result.scale
	if n.op == "*" {
		leftScale = left.scale
		rightScale = right.scale
		result.scale = left.scale + right.scale
		if result.scale > maxScale {
			fail(n.pos, "this product has too many decimal places")
		}
	}
	return computed(result, label, func(f *frame) *values {
		x := f.atScale(left, leftScale)
		y := f.atScale(right, rightScale)
		v := integerOps[n.op].apply(x, y)
		v.valid = column.BothValid(x.valid, y.valid)
		return dropOverflow(&result, v)
	})
}

// checkZones refuses to mix wall-clock time with instants.
func checkZones(left, right *operand, pos int) {
	if left.dim == dimInstant && right.dim == dimInstant && (left.zone == "") != (right.zone == "") {
		fail(pos, "of %s and %s only one has a time zone, so they cannot be compared", left, right)
	}
}

// dropOverflow makes null the integers that have left their 64 bits, and decimals past 76 digits.
func dropOverflow(o *operand, v *values) *values {
	if v.wide != nil {
		limit := cell.Pow10(76 + max(o.scale, 0))
		v.valid = kernel.MaskOf(len(v.wide), func(row int) bool {
			n := v.wide[row]
			fits := n.IsInt64() || o.unsigned && n.IsUint64() || !o.bounded && n.CmpAbs(limit) < 0
			if !fits {
				v.wide[row] = new(big.Int)
			}
			return fits
		}).And(v.valid)
	}
	return v
}

func floatArithmetic(op byte, left, right []float64, valid kernel.Mask) *values {
	results := make([]float64, len(left))
	known := kernel.Filled(len(left), true).And(valid)
	for row, x := range left {
		y, z := right[row], 0.0
		switch op {
		case '+':
			z = x + y
		case '-':
			z = x - y
		case '*':
			z = x * y
		default:
			z = x / y
		}
		results[row] = z
		if z-z != 0 && (op == '/' && y == 0 || x-x == 0 && y-y == 0) { // x-x is 0 only for finite x.
			known.Clear(row)
		}
	}
	return &values{floats: results, valid: known}
}

// signChange binds abs and the minus sign.
func (b *binder) signChange(n *node) *operand {
	arg := b.signed(n)
	if arg.class == classNull {
		return arg
	}
	if arg.dim != dimNumber && arg.dim != dimDuration {
		fail(n.pos, "%s has no sign", arg)
	}

	like := *arg
	like.bits = arg.floatBits() // A sign rounds nothing, so a literal meets the result as it does the column.
	return computed(like, "a "+string(arg.dim), func(f *frame) *values {
		v := f.values(arg)
		if arg.class == classFloat {
			floats := make([]float64, f.rows)
			for row, x := range v.floats {
				floats[row] = -x
				if n.op == "abs" {
					floats[row] = math.Abs(x)
				}
			}
			return &values{floats: floats, valid: v.valid}
		}
		signs := make([]int64, f.rows)
		for row := range signs {
			signs[row] = -1
			if n.op == "abs" && (v.wide == nil && v.small[row] >= 0 || v.wide != nil && v.wide[row].Sign() >= 0) {
				signs[row] = 1
			}
		}
		changed := integerOps["*"].apply(v, &values{small: signs})
		changed.valid = v.valid
		return dropOverflow(arg, changed)
	})
}
