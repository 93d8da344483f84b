package rule

import (
	"math"
	"math/big"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// The ways to divide by a positive integer.
var (
	roundDown = quotient(func(sign int, _ bool) bool { return sign < 0 })
	roundUp   = quotient(func(sign int, _ bool) bool { return sign > 0 })
	// roundNearest takes halves away from zero.
	roundNearest = quotient(func(_ int, halfOrMore bool) bool { return halfOrMore })
)

// quotient returns a division that goes one further from zero where away says so of the remainder.
func quotient(away func(sign int, halfOrMore bool) bool) integerOp {
	small := func(a, b int64) (int64, bool) {
		q, r := a/b, a%b
		if r > 0 && away(1, r >= b-r) {
			q++
		} else if r < 0 && away(-1, -r >= b+r) {
			q--
		}
		return q, true
	}
	wide := func(result, a, b *big.Int) *big.Int {
		_, r := result.QuoRem(a, b, new(big.Int))
		if sign := r.Sign(); sign != 0 && away(sign, r.Lsh(r, 1).CmpAbs(b) >= 0) {
			result.Add(result, big.NewInt(int64(sign)))
		}
		return result
	}
	return integerOp{small, wide}
}

// rescale returns exact values with another number of decimal places.
func rescale(v *values, from, to int, rounding integerOp) *values {
	if to >= from {
		return v.times(cell.Pow10(to - from))
	}
	rounded := rounding.apply(v, filled(cell.Pow10(from-to), v.rows()))
	rounded.valid = v.valid
	return rounded
}

// plainNumber binds an argument that is to be a number, and no time.
func (b *binder) plainNumber(n *node, user string) *operand {
	o := b.number(b.operand(n), n, user)
	if o.class != classNull && o.dim != dimNumber {
		fail(n.pos, "%s takes a number, not %s", user, o)
	}
	return o
}

// count binds an argument that is to be a whole number, and is unknown where it is none. Its values are small,
// since those beyond 32 bits mean the same as the limit wherever a count is taken.
func (b *binder) count(n *node, user string) *operand {
	o := b.plainNumber(n, user)
	if o.class == classNull {
		return o
	}
	whole := computed(integerType, o.label, func(f *frame) *values {
		floats, counts := f.floats(o), make([]int64, f.rows)
		valid := kernel.MaskOf(f.rows, func(row int) bool {
			counts[row] = int64(max(-math.MaxInt32, min(floats[row], math.MaxInt32)))
			return floats[row] == math.Trunc(floats[row])
		})
		return &values{small: counts, valid: valid.And(f.values(o).valid)}
	})
	if !isConstant(n) {
		return whole
	}
	if whole = fold(whole); whole.single == nil {
		fail(n.pos, "%s takes a whole number here, not %s", user, o)
	}
	return whole
}

// whole binds floor and ceil.
func (b *binder) whole(n *node) *operand {
	arg, rounding, round := b.plainNumber(n.args[0], n.op), roundDown, math.Floor
	if n.op == "ceil" {
		rounding, round = roundUp, math.Ceil
	}
	switch arg.class {
	case classNull:
		return nullOperand()
	case classFloat:
		return mapFloats(arg, arg.floatBits(), round)
	}
	like := operand{class: classExact, dim: dimNumber, bounded: arg.bounded, unsigned: arg.unsigned}
	return computed(like, "a number", func(f *frame) *values { return rescale(f.values(arg), arg.scale, 0, rounding) })
}

// mapFloats returns a float of so many bits that fn makes of each number.
func mapFloats(arg *operand, bits int, fn func(float64) float64) *operand {
	return computed(floatType(bits), "a number", func(f *frame) *values {
		return finishFloats(f.floats(arg), f.values(arg).valid, bits, func(_ int, x float64) float64 { return fn(x) })
	})
}

// finishFloats rounds the results of fn to so many bits. One that is infinite for a finite input has overflowed.
func finishFloats(inputs []float64, valid kernel.Mask, bits int, fn func(row int, x float64) float64) *values {
	v := &values{floats: make([]float64, len(inputs))}
	v.valid = kernel.MaskOf(len(inputs), func(row int) bool {
		if !valid.Allows(row) {
			return false
		}
		v.floats[row] = narrowed(fn(row, inputs[row]), bits)
		return !math.IsInf(v.floats[row], 0) || math.IsInf(inputs[row], 0)
	})
	return v
}

func narrowed(x float64, bits int) float64 {
	switch bits {
	case 16:
		return column.RoundToHalf(x)
	case 32:
		return float64(float32(x))
	}
	return x
}

func (b *binder) round(n *node) *operand {
	arg, places := b.plainNumber(n.args[0], n.op), exactConstant(integerType, "0", new(big.Rat))
	if len(n.args) == 2 {
		places = b.count(n.args[1], n.op)
	}
	switch {
	case arg.class == classNull || places.class == classNull:
		return nullOperand()
	case arg.class == classExact:
		return roundExact(arg, places)
	}
	return computed(floatType(arg.floatBits()), "a number", func(f *frame) *values {
		v, by := f.values(arg), f.values(places)
		return finishFloats(v.floats, column.BothValid(v.valid, by.valid), arg.floatBits(),
			func(row int, x float64) float64 { return roundFloat(x, int(by.small[row])) })
	})
}

// No float or decimal has digits this far from its point.
const maxPlaces = 1100

func roundExact(arg, places *operand) *operand {
	result := operand{class: classExact, dim: dimNumber, scale: arg.scale, bounded: arg.bounded, unsigned: arg.unsigned}
	unitOf := func(places int64) *big.Int { return cell.Pow10(max(0, arg.scale-max(int(places), -maxPlaces))) }
	units := func(f *frame) *values {
		wide := make([]*big.Int, f.rows)
		for row, n := range f.values(places).small {
			wide[row] = unitOf(n)
		}
		return &values{wide: wide}
	}
	if places.single != nil {
		unit := unitOf(places.single.small[0])
		units = func(f *frame) *values { return filled(unit, f.rows) }
		result.scale = min(arg.scale, max(0, int(places.single.small[0])))
	}

	return computed(result, "a number", func(f *frame) *values {
		v, unit := f.values(arg), units(f)
		rounded := integerOps["*"].apply(roundNearest.apply(v, unit), unit)
		rounded.valid = column.BothValid(v.valid, f.values(places).valid)
		return dropOverflow(&result, rescale(rounded, arg.scale, result.scale, roundDown))
	})
}

// roundFloat rounds the exact value of x, with halves away from zero. So 2.675, which is stored as a little less,
// becomes 2.67.
func roundFloat(x float64, places int) float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) || places >= 0 && x == math.Trunc(x) {
		return x
	}
	if size := max(places, -places); size < len(cell.PowersOfTen) {
		// Shifting rounds too, but it cannot cross a half. It can only land on one.
		power := cell.PowersOfTen[size]
		moved := x * power
		if places < 0 {
			moved = x / power
		}
		if nearest := math.Round(moved); math.Abs(moved) < maxExactFloat/2 {
			excess := math.FMA(x, power, -moved)
			if places < 0 {
				excess = math.FMA(-moved, power, x)
			}
			if math.Abs(nearest-moved) == 0.5 && excess != 0 && (excess < 0) != (x < 0) {
				nearest = math.Trunc(moved)
			}
			if places < 0 {
				return nearest * power
			}
			return nearest / power
		}
	}

	places = max(-maxPlaces, min(places, maxPlaces))
	nearest := nearestInteger(cell.Shift(new(big.Rat).SetFloat64(x), places))
	rounded, _ := cell.Shift(new(big.Rat).SetInt(nearest), -places).Float64()
	return math.Copysign(rounded, x)
}

func nearestInteger(value *big.Rat) *big.Int {
	return roundNearest.wide(new(big.Int), value.Num(), value.Denom())
}

// remainder binds %, whose result has the sign of its left side.
func (b *binder) remainder(n *node) *operand {
	left, right := b.plainNumber(n.args[0], n.op), b.plainNumber(n.args[1], n.op)
	switch {
	case left.class == classNull || right.class == classNull:
		return nullOperand()
	case left.class == classFloat || right.class == classFloat:
		return computed(floatType(64), "a number", func(f *frame) *values { return floatRemainder(f, left, right) })
	}
	result := operand{class: classExact, dim: dimNumber, scale: max(left.scale, right.scale),
		bounded: left.bounded && right.bounded, unsigned: left.unsigned || right.unsigned}
	return computed(result, "a number", func(f *frame) *values {
		x, y := f.atScale(left, result.scale), f.atScale(right, result.scale)
		v := integerOps["%"].apply(x, y)
		v.valid = y.nonZero().And(x.valid).And(y.valid)
		return v
	})
}

// floatRemainder goes by all the digits of a long integer in text, such as an account number before its check.
func floatRemainder(f *frame, left, right *operand) *values {
	a, b, divisors := f.values(left), f.values(right), f.floats(right)
	valid := kernel.Between(divisors, 0, 0).Not().And(a.valid).And(b.valid)
	return finishFloats(f.floats(left), valid, 64, func(row int, x float64) float64 {
		if a.text != nil && math.Abs(x) >= maxExactFloat {
			dividend, divisor := exactAt(left, a, row), exactAt(right, b, row)
			if dividend != nil && divisor != nil && dividend.IsInt() && divisor.IsInt() {
				rest, _ := new(big.Int).Rem(dividend.Num(), divisor.Num()).Float64()
				return rest
			}
		}
		return math.Mod(x, divisors[row])
	})
}
