package rule

import (
	"math"
	"math/big"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
)

// CAST rounds where DuckDB does, unlike package cast, whose conversions lose nothing. What does not fit is null.

func (b *binder) cast(n *node) *operand {
	to, arg := parseType(n.text, n.pos), n.args[0]
	from := b.value(arg)
	switch {
	case from.class == classNull:
		return nullOperand()
	case from.class == classOther:
		fail(n.pos, "%s cannot be cast. Test it with IS NULL or length(), or name one of its fields", from)
	case to.isPlainText():
		text := textOf(from, n.pos)
		return relabeled(text, b.madeText(n, text))
	}

	var result *operand
	if to.dim == dimNumber || to.dim == "" {
		result = castValue(b.facing(from, &to.operand, n.pos), to)
	} else {
		result = b.castTime(arg, to)
	}
	if result == nil {
		b.note("%s casts %s to %s, which is always null. This is for", b.set.label(b.currentIndex), from, n.text)
		return nullOperand()
	}
	result.label = from.label + " as " + n.text
	return result
}

// castValue returns a number, boolean or UUID, or nil if from can never be one.
func castValue(from *operand, to castType) *operand {
	switch {
	case from.class == to.class && to.dim == "":
		return computed(to.operand, "", func(f *frame) *values { return f.values(from).plain() })
	case from.class == classBool && to.dim == dimNumber:
		return castValue(zeroOrOne(from), to)
	case from.dim != dimNumber || to.uuid:
		return nil
	case to.class == classBool:
		return computed(to.operand, "", func(f *frame) *values {
			return &values{truth: kernel.Between(f.floats(from), 0, 0).Not(), valid: f.values(from).valid}
		})
	case to.class == classFloat:
		return mapFloats(from, to.bits, func(x float64) float64 { return x })
	}

	fits := to.limits.holder()
	return computed(to.operand, "", func(f *frame) *values {
		v := f.values(from)
		if from.class == classFloat {
			v = exactFromFloats(from, v, to)
		} else {
			v = rescale(v, from.scale, to.scale, roundNearest)
		}
		return &values{small: v.small, wide: v.wide, valid: fits(v).And(v.valid)}
	})
}

// plain returns values without the account of how they were read.
func (v *values) plain() *values {
	plain := *v
	plain.outcomes = nil
	return &plain
}

func zeroOrOne(flag *operand) *operand {
	return computed(integerType, flag.label, func(f *frame) *values {
		v, small := f.values(flag), make([]int64, f.rows)
		for row := range v.truth.Ones() {
			small[row] = 1
		}
		return &values{small: small, valid: v.valid}
	})
}

// exactFromFloats rounds to the places of an integer or decimal type. Numbers from text go by their digits, with
// halves away from zero. So do floats after being shifted, but into an integer their halves go to the even side.
func exactFromFloats(o *operand, from *values, to castType) *values {
	v, wide := &values{small: make([]int64, len(from.floats))}, map[int]*big.Int{}
	power := math.Pow10(to.scale)
	v.valid = kernel.MaskOf(len(from.floats), func(row int) bool {
		moved := from.floats[row] * power
		if !from.valid.Allows(row) || math.IsNaN(moved) || math.IsInf(moved, 0) {
			return false
		}

		// Below 2^40, the float is far nearer to the digits than this margin around a half.
		nearest := math.Round(moved)
		isClear := math.Abs(moved) < 1<<40 && math.Abs(nearest-moved) < 0.49
		var integer *big.Int
		switch {
		case !isClear && from.text != nil && from.text(row) != nil:
			integer = nearestInteger(cell.Shift(exactAt(o, from, row), to.scale))
		case math.Abs(moved) >= 1<<63:
			integer, _ = big.NewFloat(moved).Int(nil)
		case to.isDecimal:
			v.small[row] = int64(nearest)
		default:
			v.small[row] = int64(math.RoundToEven(moved))
		}
		if integer != nil && integer.IsInt64() {
			v.small[row] = integer.Int64()
		} else if integer != nil {
			wide[row] = integer
		}
		return true
	})

	for row, integer := range wide {
		v.widen()
		v.wide[row] = integer
	}
	return v
}

// castTime returns a date, timestamp, time of day or duration, or nil if the argument can never be one.
func (b *binder) castTime(arg *node, to castType) *operand {
	as := to.form()
	if to.dim == dimClock {
		as = formClockPart
	} else if as.zone == "" && to.dim == dimInstant {
		as = formInstant
	}

	from := b.moment(arg, as)
	switch {
	case from.dim == dimInstant && to.isDate:
		return dateOf(wallClock(from, arg.pos))
	case from.dim == dimInstant && to.dim == dimClock:
		from = clockOf(wallClock(from, arg.pos))
	case from.dim != to.dim:
		return nil
	case from.class == classFloat: // A quotient of durations.
		return computed(to.operand, "", func(f *frame) *values { return exactFromFloats(from, f.values(from), to) })
	case to.zone == "":
		from = wallClock(from, arg.pos)
	case from.zone == "":
		from = inZone(from, to.zone, from.isDate, arg.pos)
	case to.keepsZone:
		to.zone = from.zone
	}
	return computed(to.operand, "", func(f *frame) *values {
		return rescale(f.values(from), from.scale, to.scale, roundNearest).plain()
	})
}
