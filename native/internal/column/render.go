package column

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/cell"
)

// A Renderer appends the text of a row that is not null.
type Renderer func(dst []byte, row int) []byte

// Render returns a Renderer for an array that is not dictionary or run-end encoded.
// Numbers read back exactly, times are ISO 8601, and nested values are JSON.
func Render(data arrow.ArrayData) Renderer {
	t := Storage(data.DataType())
	switch id := t.ID(); {
	case IsText(t):
		text := Texts(data)
		return func(dst []byte, row int) []byte { return append(dst, text(row)...) }
	case IsBytes(t) || id == arrow.FIXED_SIZE_BINARY:
		text := Texts(data)
		return func(dst []byte, row int) []byte {
			if utf8.Valid(text(row)) {
				return append(dst, text(row)...)
			}
			return hex.AppendEncode(append(dst, "0x"...), text(row))
		}
	case id == arrow.BOOL:
		bools := Bools(data)
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, bools.Has(row)) }
	case IsFloat(t):
		floats, bits := Floats(data), max(32, 8*Width(t))
		return func(dst []byte, row int) []byte { return AppendFloat(dst, floats[row], bits) }
	case arrow.IsInteger(id) || arrow.IsDecimal(id):
		if ints, ok := Ints(data); ok && Scale(t) == 0 {
			return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, ints[row], 10) }
		}
		return func(dst []byte, row int) []byte { return appendScaled(dst, BigInt(data, row), Scale(t)) }
	case id == arrow.DURATION:
		return func(dst []byte, row int) []byte {
			ticks := BigInt(data, row)
			if ticks.Sign() < 0 {
				dst = append(dst, '-')
			}
			return append(appendScaled(append(dst, "PT"...), ticks.Abs(ticks), Scale(t)), 'S')
		}
	case timeLayout(t) != "":
		ticks, _ := Ints(data)
		layout := timeLayout(t)
		perSecond := int64(cell.PowersOfTen[Scale(t)])
		factor := int64(1)
		if id == arrow.DATE32 {
			factor = cell.SecondsPerDay
		}
		return func(dst []byte, row int) []byte { return cell.AppendTime(dst, ticks[row]*factor, perSecond, layout) }
	}
	return func(dst []byte, row int) []byte {
		values := array.MakeFromData(data)
		defer values.Release()
		text, err := json.Marshal(forJSON(values, row))
		if err != nil { // JSON has no NaN.
			return append(dst, values.ValueStr(row)...)
		}
		return append(dst, text...)
	}
}

// forJSON is GetOneForMarshal, which panics at a half float that is not finite and lies within another value.
// Such a one becomes a string, as wider floats do.
func forJSON(values arrow.Array, row int) any {
	if values.IsNull(row) {
		return nil
	}
	switch values := values.(type) {
	case *array.Float16:
		half := fromHalf(values.Value(row).Uint16())
		if math.IsNaN(half) || math.IsInf(half, 0) {
			return strconv.FormatFloat(half, 'g', -1, 32)
		}
		return float32(half)
	case *array.Struct:
		fields := map[string]any{}
		for i, field := range values.DataType().(*arrow.StructType).Fields() {
			fields[field.Name] = forJSON(values.Field(i), row)
		}
		return fields
	case array.ListLike:
		from, to := values.ValueOffsets(row)
		elements := make([]any, to-from)
		for i := range elements {
			elements[i] = forJSON(values.ListValues(), int(from)+i)
		}
		return elements
	}
	return values.GetOneForMarshal(row)
}

func timeLayout(t arrow.DataType) string {
	const date, clock = "2006-01-02", "15:04:05.999999999"
	switch t := t.(type) {
	case *arrow.Date32Type, *arrow.Date64Type:
		return date
	case *arrow.Time32Type, *arrow.Time64Type:
		return clock
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			return date + "T" + clock + "Z"
		}
		return date + "T" + clock
	}
	return ""
}

func appendScaled(dst []byte, n *big.Int, scale int) []byte {
	return append(dst, cell.Shift(new(big.Rat).SetInt(n), -scale).FloatString(max(scale, 0))...)
}

// AppendFloat writes the shortest text that reads back as the same float, and never as an integer.
func AppendFloat(dst []byte, value float64, bits int) []byte {
	if size := math.Abs(value); size >= 1e15 || size < 1e-5 && size != 0 {
		return strconv.AppendFloat(dst, value, 'e', -1, bits)
	}
	if value == math.Trunc(value) {
		return strconv.AppendFloat(dst, value, 'f', 1, bits)
	}
	return strconv.AppendFloat(dst, value, 'f', -1, bits)
}
