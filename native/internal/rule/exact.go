package rule

import (
	"cmp"
	"math/big"
	"math/bits"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
)

// An integerOp is an exact operation in two forms: a quick one that reports whether
// its result fits, and the one that is used for all rows once any does not.
type integerOp struct {
	small func(a, b int64) (int64, bool)
	wide  func(result, a, b *big.Int) *big.Int
}

var integerOps = map[string]integerOp{
	"+": {func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) }, (*big.Int).Add},
	"-": {func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) }, (*big.Int).Sub},
	"*": {multiply, (*big.Int).Mul},
	"%": {smallRemainder, wideRemainder},
}

// The remainders make something of a divisor of zero, and leave it to their caller to make that null.

func smallRemainder(a, b int64) (int64, bool) { return a % cmp.Or(b, 1), true }

func wideRemainder(result, a, b *big.Int) *big.Int {
	if b.Sign() == 0 {
		return result
	}
	return result.Rem(a, b)
}

// multiply corrects the upper word of the unsigned product for the signs. The product fits if that word only
// repeats the sign of the lower one.
func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-a>>63&b-b>>63&a == int64(low)>>63
}

func (v *values) rows() int { return max(len(v.small), len(v.wide)) }

// big returns the integer of one row of an exact operand. The caller must not change it.
func (v *values) big(row int) *big.Int {
	if v.wide != nil {
		return v.wide[row]
	}
	return big.NewInt(v.small[row])
}

// int64 returns the integer of one row, if it fits.
func (v *values) int64(row int) (int64, bool) {
	if v.wide != nil {
		return v.wide[row].Int64(), v.wide[row].IsInt64()
	}
	return v.small[row], true
}

// widen makes room for integers of any size in values that are still being made.
func (v *values) widen() {
	if v.wide == nil {
		v.wide = make([]*big.Int, len(v.small))
		for row, n := range v.small {
			v.wide[row] = big.NewInt(n)
		}
		v.small = nil
	}
}

func (v *values) nonZero() kernel.Mask {
	return kernel.MaskOf(v.rows(), func(row int) bool {
		n, fits := v.int64(row)
		return n != 0 || !fits
	})
}

// apply returns op of the integers of a and b, without validity.
func (op integerOp) apply(a, b *values) *values {
	if fits := a.wide == nil && b.wide == nil; fits {
		small := make([]int64, a.rows())
		for row := 0; row < len(small) && fits; row++ {
			small[row], fits = op.small(a.small[row], b.small[row])
		}
		if fits {
			return &values{small: small}
		}
	}
	wide := make([]*big.Int, a.rows())
	for row := range wide {
		wide[row] = op.wide(new(big.Int), a.big(row), b.big(row))
	}
	return &values{wide: wide}
}

// times returns the integers of v multiplied by factor.
func (v *values) times(factor *big.Int) *values {
	product := &values{valid: v.valid}
	if fits := v.wide == nil && factor.IsInt64(); fits {
		by := factor.Int64()
		if by == 1 {
			return v
		}
		product.small = make([]int64, len(v.small))
		for row := 0; row < len(v.small) && fits; row++ {
			product.small[row], fits = multiply(v.small[row], by)
		}
		if fits {
			return product
		}
	}
	product.small = nil
	product.wide = make([]*big.Int, v.rows())
	for row := range product.wide {
		product.wide[row] = new(big.Int).Mul(v.big(row), factor)
	}
	return product
}

// atScale returns the values of an exact operand with more decimal places.
func (f *frame) atScale(o *operand, scale int) *values {
	return f.values(o).times(cell.Pow10(scale - o.scale))
}

// exactAt returns one row of a numeric operand as a fraction, or nil for NaN and infinity.
func exactAt(o *operand, v *values, row int) *big.Rat {
	if o.class == classExact {
		return cell.Shift(new(big.Rat).SetInt(v.big(row)), -o.scale)
	}
	if v.text != nil {
		if value, ok := cell.Exact(string(v.text(row))); ok {
			return value
		}
	}
	return new(big.Rat).SetFloat64(v.floats[row])
}

// Integers up to this are all floats too.
const maxExactFloat = 1 << 53

// Decimals of up to so many digits are different floats.
const safeDigits = 15

// floats returns the values of a numeric operand, each rounded to the nearest float.
func (f *frame) floats(o *operand) []float64 { return floatsOf(o, f.values(o), f.rows) }

func floatsOf(o *operand, v *values, rows int) []float64 {
	if o.class == classFloat {
		return v.floats
	}
	floats := make([]float64, rows)
	quick := v.wide == nil && uint(o.scale) < uint(len(cell.PowersOfTen))
	for row := range floats {
		if quick && (o.scale == 0 || uint64(v.small[row]+maxExactFloat) <= 2*maxExactFloat) {
			floats[row] = float64(v.small[row]) / cell.PowersOfTen[o.scale]
		} else {
			floats[row], _ = exactAt(o, v, row).Float64()
		}
	}
	return floats
}
