package rule

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"basalticred/native/internal/cell"
)

// textOf returns any value as text, spelled as DuckDB does.
func textOf(o *operand, pos int) *operand {
	var render func(v *values, row int) []byte
	switch {
	case o.uuid:
		return uuidText(o)
	case o.class == classText:
		return o
	case o.class == classBool:
		render = func(v *values, row int) []byte { return strconv.AppendBool(nil, v.truth.Has(row)) }
	case o.dim == dimNumber && o.class == classFloat:
		render = func(v *values, row int) []byte { return floatText(v.floats[row], max(32, o.floatBits())) }
	case o.dim == dimNumber:
		render = func(v *values, row int) []byte { return decimalText(o, v, row) }
	case o.dim == dimInstant:
		return instantText(o, pos)
	default:
		render = func(v *values, row int) []byte { return clockText(exactAt(o, v, row)) }
	}
	return computed(operand{class: classText}, o.label, func(f *frame) *values {
		v := f.values(o)
		return &values{valid: v.valid, text: func(row int) []byte { return render(v, row) }}
	})
}

func decimalText(o *operand, v *values, row int) []byte {
	if o.scale == 0 && v.wide == nil {
		return strconv.AppendInt(nil, v.small[row], 10)
	}
	return []byte(exactAt(o, v, row).FloatString(max(o.scale, 0)))
}

func floatText(x float64, bits int) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return bytes.TrimPrefix(bytes.ToLower(strconv.AppendFloat(nil, x, 'g', -1, bits)), []byte("+"))
	case size >= 1e16 || size < narrowed(1e-4, bits) && size != 0:
		return strconv.AppendFloat(nil, x, 'e', -1, bits)
	}
	text := strconv.AppendFloat(nil, x, 'f', -1, bits)
	if x == math.Trunc(x) {
		text = append(text, ".0"...)
	}
	return text
}

// clockText writes a time of day, or a duration in as many hours as it takes.
func clockText(seconds *big.Rat) (text []byte) {
	if seconds == nil { // A float that is not finite.
		return []byte("nan")
	}
	if seconds.Sign() < 0 {
		text = append(text, '-')
	}
	nanos := nearestInteger(cell.Shift(seconds, 9))
	hours, rest := nanos.QuoRem(nanos.Abs(nanos), big.NewInt(int64(time.Hour)), new(big.Int))
	return time.Unix(0, rest.Int64()).UTC().AppendFormat(fmt.Appendf(text, "%02d", hours), ":04:05.999999999")
}

func instantText(o *operand, pos int) *operand {
	zone, layout := zoneNamed(o.zone, pos), "2006-01-02 15:04:05.999999999"
	if o.isDate {
		layout = time.DateOnly
	} else if o.zone != "" {
		layout += "-07:00"
	}
	return computed(operand{class: classText}, o.label, func(f *frame) *values {
		seconds := perSecond(f, o, func(s int64) (int64, bool) { return s, true })
		fraction := integerOps["-"].apply(f.values(o), seconds.times(cell.Pow10(o.scale)))
		fraction = rescale(fraction, o.scale, 9, roundDown)
		return &values{valid: seconds.valid, text: func(row int) []byte {
			nanos, _ := fraction.int64(row)
			text := time.Unix(seconds.small[row], nanos).In(zone).AppendFormat(nil, layout)
			if o.zone != "" {
				return bytes.TrimSuffix(text, []byte(":00"))
			}
			return text
		}}
	})
}
