package cast

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A number is a value on its way between two types. Times are numbers of seconds.
type number struct {
	// It is float if isFloat is set, else exact if that is set, and else small shifted right by scale decimal places.
	small   int64
	scale   int
	exact   *big.Rat
	float   float64
	isFloat bool
}

// rational returns nil for NaN and the infinities. A float counts as the decimal that it prints as.
func (n number) rational() *big.Rat {
	switch {
	case n.isFloat && n.float == math.Trunc(n.float):
		return new(big.Rat).SetFloat64(n.float)
	case n.isFloat:
		value, _ := cell.Exact(strconv.FormatFloat(n.float, 'g', -1, 64))
		return value
	case n.exact != nil:
		return n.exact
	}
	return cell.Shift(new(big.Rat).SetInt64(n.small), -n.scale)
}

// A family holds the types among which values can be converted.
type family int

const (
	unconvertible family = iota
	numeric
	wallClock
	instant
	timeOfDay
	duration
)

func familyOf(t arrow.DataType) family {
	switch id := t.ID(); {
	case arrow.IsInteger(id) || arrow.IsDecimal(id) || column.IsFloat(t) || id == arrow.BOOL:
		return numeric
	case id == arrow.TIMESTAMP && t.(*arrow.TimestampType).TimeZone != "":
		return instant
	case id == arrow.TIMESTAMP || id == arrow.DATE32 || id == arrow.DATE64:
		return wallClock
	case id == arrow.TIME32 || id == arrow.TIME64:
		return timeOfDay
	case id == arrow.DURATION:
		return duration
	}
	return unconvertible
}

func toScalar(from, to arrow.DataType, locale cell.Locale) Func {
	fromText := column.IsText(from)
	if familyOf(to) == unconvertible || to.ID() == arrow.FLOAT16 || !fromText && familyOf(from) != familyOf(to) {
		return nil
	}
	write, width := writer(to), max(1, column.Width(to))
	var parse func([]byte) (number, bool)
	if fromText {
		if parse = parser(to, locale); parse == nil {
			return nil
		}
	}
	return func(data arrow.ArrayData) (arrow.ArrayData, kernel.Mask) {
		rows := data.Len()
		valid, failed, out := kernel.Filled(rows, true).And(column.Validity(data)), kernel.NewMask(rows), mem.Zeroed[byte](rows*width)
		var text func(int) []byte
		var read func(int) number
		if fromText {
			text = column.Texts(data)
		} else {
			read = reader(data)
		}
		for row := range valid.Clone().Ones() {
			n, ok := number{}, true
			if !fromText {
				n = read(row)
			} else if trimmed := cell.Trim(text(row)); locale.IsNull(trimmed) {
				valid.Clear(row)
				continue
			} else {
				n, ok = parse(trimmed)
			}
			if !ok || !write(out[row*width:][:width], n) {
				failed.Set(row)
			}
		}
		if valid.AndNot(failed); to.ID() == arrow.BOOL {
			defer mem.Put(out)
			return column.NewBools(kernel.Within(out, 1, 0), valid), failed
		}
		return column.NewFixed(to, rows, out, valid), failed
	}
}

func reader(data arrow.ArrayData) func(row int) number {
	t := column.Storage(data.DataType())
	if column.IsFloat(t) {
		floats := column.Floats(data)
		return func(row int) number { return number{float: floats[row], isFloat: true} }
	}
	if t.ID() == arrow.BOOL {
		bools := column.Bools(data)
		return func(row int) number { return number{small: int64(bools.CountRange(row, row+1))} }
	}
	scale, factor := column.Scale(t), int64(1)
	if t.ID() == arrow.DATE32 {
		factor = cell.SecondsPerDay
	}
	if ints, ok := column.Ints(data); ok {
		return func(row int) number { return number{small: ints[row] * factor, scale: scale} }
	}
	return func(row int) number {
		return number{exact: cell.Shift(new(big.Rat).SetInt(column.BigInt(data, row)), -scale)}
	}
}

func timeNumber(t cell.Time) number {
	if micros, ok := t.Ticks(1e6); ok {
		return number{small: micros, scale: 6}
	}
	return number{exact: t.Exact()}
}

// parser returns how text is read as a value of type to.
func parser(to arrow.DataType, locale cell.Locale) func(text []byte) (number, bool) {
	switch familyOf(to) {
	case wallClock:
		return func(text []byte) (number, bool) {
			t, ok := locale.Time(text)
			return timeNumber(t), ok && !t.Zoned
		}
	case instant:
		zone, err := cell.Zone(to.(*arrow.TimestampType).TimeZone)
		if err != nil {
			return nil
		}
		return func(text []byte) (number, bool) {
			t, ok := locale.Time(text)
			return timeNumber(t.In(zone)), ok
		}
	case timeOfDay:
		return func(text []byte) (number, bool) {
			t, ok := cell.Clock(text)
			return timeNumber(t), ok && !t.Zoned
		}
	case duration:
		return func(text []byte) (number, bool) {
			seconds, ok := cell.Duration(string(text))
			return number{exact: seconds}, ok
		}
	}
	return func(text []byte) (number, bool) { return parseNumber(to, locale.Plain(text, new([64]byte))) }
}

func parseNumber(to arrow.DataType, text []byte) (number, bool) {
	if n, ok := cell.Int(text); ok {
		return number{small: n}, true
	}
	if flag, ok := cell.Bool(text); ok && to.ID() == arrow.BOOL {
		if flag {
			return number{small: 1}, true
		}
		return number{}, true
	}
	if !column.IsFloat(to) || cell.IsInteger(text) {
		value, ok := cell.Exact(string(text))
		return number{exact: value}, ok
	}
	// A decimal fraction is rounded to the float that was asked for, as any reader would.
	value, ok := cell.Float(text)
	if ok && to.ID() == arrow.FLOAT32 {
		var err error
		value, err = strconv.ParseFloat(string(text), 32)
		ok = err == nil
	}
	return number{float: value, isFloat: true}, ok
}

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
