package rule

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// Every comparison of a number with a literal becomes the test "lies in a range",
// or its opposite for !=, so that one kernel per storage type serves them all.

func rangeTest(wanted order, literal point, inRange func(*frame) (kernel.Mask, kernel.Mask)) test {
	if wanted&unordered == 0 {
		// abs(x) > 5 holds for -9 and 9, and not for all between.
		return test{run: inRange, convex: literal.of.isColumn()}.at(wanted, literal)
	}
	return test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		holds, known := inRange(f)
		return holds.Not(), known
	}}
}

// roundFor rounds a literal to the type of a float operand.
func roundFor(o *operand, value *big.Rat) float64 {
	if o.floatBits() == 32 {
		single, _ := value.Float32()
		return float64(single)
	}
	rounded, _ := value.Float64()
	return narrowed(rounded, o.floatBits())
}

// floatBounds returns the range of values for which a comparison with literal holds.
func floatBounds[T float32 | float64](wanted order, literal T, next func(x, towards T) T) (low, high T) {
	inf := T(math.Inf(1))
	switch {
	case wanted == less && literal > -inf:
		return -inf, next(literal, -inf)
	case wanted == greater && literal < inf:
		return next(literal, inf), inf
	case wanted == less || wanted == greater:
		return inf, -inf
	case wanted == less|equal:
		return -inf, literal
	case wanted == greater|equal:
		return literal, inf
	}
	return literal, literal
}

func floatRange(wanted order, o *operand, literal float64) test {
	if o.stored != nil && o.stored.ID() == arrow.FLOAT32 {
		low, high := floatBounds(wanted, float32(literal), math.Nextafter32)
		return rangeTest(wanted, floatPoint(o, float64(float32(literal))), func(f *frame) (kernel.Mask, kernel.Mask) {
			data := f.data(o.slot)
			return kernel.Between(column.Values[float32](data), low, high), column.Validity(data)
		})
	}
	return doubleRange(wanted, o, literal)
}

func floatPoint(o *operand, value float64) point {
	return point{domain: domain{kind: pointFloat, of: o}, float: value}
}

// doubleRange compares in 64 bits, whatever the operand's type.
func doubleRange(wanted order, o *operand, literal float64) test {
	low, high := floatBounds(wanted, literal, math.Nextafter)
	return rangeTest(wanted, floatPoint(o, literal), func(f *frame) (kernel.Mask, kernel.Mask) {
		return kernel.Between(f.floats(o), low, high), f.values(o).valid
	})
}

// An interval of integers. A nil end is open.
type interval struct{ low, high *big.Int }

func integerBounds(wanted order, literal *big.Rat) interval {
	one := big.NewInt(1)
	floor := new(big.Int).Div(literal.Num(), literal.Denom())
	ceiling := floor
	if !literal.IsInt() {
		ceiling = new(big.Int).Add(floor, one)
	}
	switch wanted {
	case less:
		return interval{nil, new(big.Int).Sub(ceiling, one)}
	case less | equal:
		return interval{nil, floor}
	case greater:
		return interval{new(big.Int).Add(floor, one), nil}
	case greater | equal:
		return interval{ceiling, nil}
	}
	return interval{ceiling, floor}
}

func (r interval) contains(n *big.Int) bool {
	return (r.low == nil || n.Cmp(r.low) >= 0) && (r.high == nil || n.Cmp(r.high) <= 0)
}

// finder returns a function that finds the integers of the given width that lie in r. With r cut to the type's range,
// those are the ones whose unsigned distance from its start is at most its span, whatever their sign.
func (r interval) finder(width int, unsigned bool) func(raw []byte) kernel.Mask {
	count := new(big.Int).Lsh(big.NewInt(1), uint(8*width))
	low := new(big.Int)
	if !unsigned {
		low.Neg(low.Rsh(count, 1))
	}
	high := count.Add(count, low).Sub(count, big.NewInt(1))
	if r.low != nil && r.low.Cmp(low) > 0 {
		low = r.low
	}
	if r.high != nil && r.high.Cmp(high) < 0 {
		high = r.high
	}
	empty := low.Cmp(high) > 0
	start := low.Uint64()
	span := new(big.Int).Sub(high, low).Uint64()
	if low.Sign() < 0 {
		start = uint64(low.Int64())
	}
	return func(raw []byte) kernel.Mask {
		switch {
		case empty:
			return kernel.NewMask(len(raw) / width)
		case width == 1:
			return kernel.Within(raw, uint8(start), uint8(span))
		case width == 2:
			return kernel.Within(mem.Cast[uint16](raw), uint16(start), uint16(span))
		case width == 4:
			return kernel.Within(mem.Cast[uint32](raw), uint32(start), uint32(span))
		}
		return kernel.Within(mem.Cast[uint64](raw), start, span)
	}
}

// holder is finder for the values of an exact operand.
func (r interval) holder() func(*values) kernel.Mask {
	find := r.finder(8, false)
	return func(v *values) kernel.Mask {
		if v.wide != nil {
			return kernel.MaskOf(len(v.wide), func(row int) bool { return r.contains(v.wide[row]) })
		}
		return find(mem.Cast[byte](v.small))
	}
}

func exactRange(wanted order, o *operand, literal *big.Rat) test {
	literal = cell.Shift(literal, o.scale)
	at := point{domain: domain{kind: pointExact, of: o}, exact: literal}
	if o.stored != nil && column.Width(o.stored) <= 8 {
		if o.stored.ID() == arrow.DATE32 {
			literal = new(big.Rat).Quo(literal, big.NewRat(cell.SecondsPerDay, 1))
		}
		find := integerBounds(wanted, literal).finder(column.Width(o.stored), arrow.IsUnsignedInteger(o.stored.ID()))
		return rangeTest(wanted, at, func(f *frame) (kernel.Mask, kernel.Mask) {
			data := f.data(o.slot)
			return find(column.Raw(data)), column.Validity(data)
		})
	}
	find := integerBounds(wanted, literal).holder()
	return rangeTest(wanted, at, func(f *frame) (kernel.Mask, kernel.Mask) {
		v := f.values(o)
		return find(v), v.valid
	})
}
