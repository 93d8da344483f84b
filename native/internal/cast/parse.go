package cast

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
)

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
