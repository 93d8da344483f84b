package cast

import (
	"math"
	"math/big"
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

func toScalar(from, to arrow.DataType, origin Origin) Func {
	fromText := column.IsText(from)
	if familyOf(to) == unconvertible || to.ID() == arrow.FLOAT16 || !fromText && familyOf(from) != familyOf(to) {
		return nil
	}
	var parse parser
	if fromText {
		if parse = parserFor(to, &origin.Locale); parse == nil {
			return nil
		}
		parse = origin.checked(parse)
	}

	write, width := writer(to), max(1, column.Width(to))
	return func(data arrow.ArrayData) (arrow.ArrayData, kernel.Mask) {
		rows := data.Len()
		valid := kernel.Filled(rows, true).And(column.Validity(data))
		failed := kernel.NewMask(rows)
		out := mem.Zeroed[byte](rows * width)
		defer func() { mem.Put(out) }()

		read := cells(data, parse)
		for row := range valid.Clone().Ones() {
			if n, outcome := read(row); outcome == cell.Missing {
				valid.Clear(row)
			} else if !outcome.OK() || !write(out[row*width:][:width], n) {
				failed.Set(row)
			}
		}

		valid.AndNot(failed)
		if to.ID() == arrow.BOOL {
			return column.NewBools(kernel.Within(out, 1, 0), valid), failed
		}
		converted := column.NewFixed(to, rows, out, valid)
		out = nil
		return converted, failed
	}
}

// cells returns a function that reads a row that is not null. parse is nil unless the array is text.
func cells(data arrow.ArrayData, parse parser) func(row int) (number, cell.Outcome) {
	if parse == nil {
		read := reader(data)
		return func(row int) (number, cell.Outcome) { return read(row), cell.Read }
	}
	text, scratch := column.Texts(data), new([64]byte)
	return func(row int) (number, cell.Outcome) { return parse(text(row), scratch) }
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
