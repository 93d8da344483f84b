package cast

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
)

// writer returns a function that stores a number as type to, if it fits exactly.
func writer(to arrow.DataType) func(dst []byte, n number) bool {
	if column.IsFloat(to) {
		return writeFloat
	}
	low, high := integerRange(to)
	scale, unit := column.Scale(to), int64(1)
	switch to.ID() {
	case arrow.DATE32:
		unit = cell.SecondsPerDay
	case arrow.DATE64:
		unit = cell.SecondsPerDay * 1000
	}
	return func(dst []byte, n number) bool {
		var value, rest big.Int
		if !scaled(&value, n, scale) {
			return false
		}
		if unit > 1 {
			if days, _ := new(big.Int).QuoRem(&value, big.NewInt(unit), &rest); rest.Sign() != 0 {
				return false
			} else if to.ID() == arrow.DATE32 {
				value.Set(days)
			}
		}
		if value.Cmp(low) < 0 || value.Cmp(high) > 0 {
			return false
		}
		putInteger(dst, &value)
		return true
	}
}

// scaled sets value to n with the given number of decimal places, if that is whole.
func scaled(value *big.Int, n number, scale int) bool {
	if n.isFloat && n.float == math.Trunc(n.float) && math.Abs(n.float) < 1<<63 {
		n = number{small: int64(n.float)}
	}
	if shift := scale - n.scale; !n.isFloat && n.exact == nil && -19 < shift && shift < 19 {
		if shift < 0 {
			divisor := int64(cell.PowersOfTen[-shift])
			value.SetInt64(n.small / divisor)
			return n.small%divisor == 0
		}
		if factor := int64(cell.PowersOfTen[shift]); n.small*factor/factor == n.small {
			value.SetInt64(n.small * factor)
			return true
		}
	}
	exact := n.rational()
	if exact == nil {
		return false
	}
	exact = cell.Shift(exact, scale)
	value.Set(exact.Num())
	return exact.IsInt()
}

func integerRange(t arrow.DataType) (low, high *big.Int) {
	one, bits := big.NewInt(1), uint(8*column.Width(t))
	switch decimal, isDecimal := t.(arrow.DecimalType); {
	case t.ID() == arrow.BOOL:
		return new(big.Int), one
	case isDecimal:
		high = new(big.Int).Sub(cell.Pow10(int(decimal.GetPrecision())), one)
		return new(big.Int).Neg(high), high
	case arrow.IsUnsignedInteger(t.ID()):
		low, high = new(big.Int), new(big.Int).Lsh(one, bits)
	default:
		high = new(big.Int).Lsh(one, bits-1)
		low = new(big.Int).Neg(high)
	}
	return low, high.Sub(high, one)
}

// putInteger stores value in two's complement, little-endian.
func putInteger(dst []byte, value *big.Int) {
	if value.IsInt64() {
		for i, n := 0, value.Int64(); i < len(dst); i, n = i+1, n>>8 {
			dst[i] = byte(n)
		}
		return
	}
	new(big.Int).Mod(value, new(big.Int).Lsh(big.NewInt(1), uint(8*len(dst)))).FillBytes(dst)
	slices.Reverse(dst)
}

func writeFloat(dst []byte, n number) bool {
	value, ok := n.float, true
	switch {
	case n.isFloat:
	case n.exact == nil && n.scale == 0:
		value = float64(n.small)
		ok = cell.FloatHolds(value, n.small)
	default:
		exact := n.rational()
		value, _ = exact.Float64()
		back := number{float: value, isFloat: true}.rational()
		ok = back != nil && back.Cmp(exact) == 0
	}
	if len(dst) == 8 {
		binary.LittleEndian.PutUint64(dst, math.Float64bits(value))
		return ok
	}
	binary.LittleEndian.PutUint32(dst, math.Float32bits(float32(value)))
	return ok && (float64(float32(value)) == value || math.IsNaN(value))
}
