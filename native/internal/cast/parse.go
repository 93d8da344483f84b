package cast

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
)

// An Origin is the column that a conversion reads.
type Origin struct {
	Name string
	cell.Spelling
}

func (o Origin) field(i int, name string) Origin { return Origin{o.Name + "." + name, o.Field(i)} }

// Doubt returns why the column's text cannot be converted to a type without the user's word, or nil.
func (o Origin) Doubt(to arrow.DataType) error {
	doubt := map[family]string{numeric: o.NumberDoubt, wallClock: o.DateDoubt, instant: o.DateDoubt}[familyOf(to)]
	if doubt == "" {
		return nil
	}
	return o.refuse(doubt)
}

func (o Origin) refuse(doubt string) error {
	return fault.New(fault.Value, "column %q %s", o.Name, doubt)
}

// A parser reads one cell. It may use scratch.
type parser func(text []byte, scratch *[64]byte) (number, cell.Outcome)

// checked makes a parser panic at an unclear cell. While the spelling is a guess, the whole file may yet
// explain that cell, or explain a deduced one otherwise. Both then fail, which has the spelling inferred.
func (o Origin) checked(parse parser) parser {
	return func(text []byte, scratch *[64]byte) (number, cell.Outcome) {
		n, outcome := parse(text, scratch)
		switch {
		case o.Guessed && (outcome == cell.Deduced || outcome.Unclear()):
			return n, cell.Unreadable
		case outcome.Unclear():
			panic(o.refuse(outcome.Doubt(string(cell.Trim(text)))))
		}
		return n, outcome
	}
}

func timeNumber(t cell.Time) number {
	if micros, ok := t.Ticks(1e6); ok {
		return number{small: micros, scale: 6}
	}
	return number{exact: t.Exact()}
}

// unless makes a value unreadable if it is of no use to the type.
func unless(useless bool, outcome cell.Outcome) cell.Outcome {
	if useless && outcome.OK() {
		return cell.Unreadable
	}
	return outcome
}

// parserFor returns how text is read as a value of type to, or nil for a zone that is not known.
func parserFor(to arrow.DataType, locale *cell.Locale) parser {
	switch familyOf(to) {
	case wallClock:
		return func(text []byte, _ *[64]byte) (number, cell.Outcome) {
			t, outcome := locale.ReadTime(text)
			return timeNumber(t), unless(t.Zoned, outcome)
		}
	case instant:
		zone, err := cell.Zone(to.(*arrow.TimestampType).TimeZone)
		if err != nil {
			return nil
		}
		return func(text []byte, _ *[64]byte) (number, cell.Outcome) {
			t, outcome := locale.ReadTime(text)
			t, existed := t.In(zone)
			return timeNumber(t), unless(!existed, outcome)
		}
	case timeOfDay:
		return func(text []byte, _ *[64]byte) (number, cell.Outcome) {
			t, outcome := locale.ReadClock(text)
			return timeNumber(t), outcome
		}
	case duration:
		return func(text []byte, _ *[64]byte) (number, cell.Outcome) {
			t, outcome := locale.ReadDuration(text)
			return timeNumber(t), outcome
		}
	}
	if to.ID() == arrow.BOOL {
		return boolParser(locale)
	}
	return func(text []byte, scratch *[64]byte) (number, cell.Outcome) {
		read, outcome := locale.ReadNumber(text, scratch)
		n, ok := exactly(to, read)
		return n, unless(!ok, outcome)
	}
}

func boolParser(locale *cell.Locale) parser {
	return func(text []byte, scratch *[64]byte) (number, cell.Outcome) {
		flag, outcome := locale.ReadBool(text)
		if outcome == cell.Unreadable && locale.Trues == nil && locale.Falses == nil {
			// pandas writes 1.0 and 0.0 in a column that has nulls.
			value, ok := cell.Exact(string(locale.Plain(cell.Trim(text), scratch)))
			return number{exact: value}, unless(!ok, cell.Read)
		}
		if flag {
			return number{small: 1}, outcome
		}
		return number{}, outcome
	}
}

// exactly returns a cell's number with all its digits, unless a float was asked for.
func exactly(to arrow.DataType, read cell.Number) (number, bool) {
	if n, ok := cell.Int(read.Plain); ok {
		return number{small: n}, true
	}
	if !column.IsFloat(to) || cell.IsInteger(read.Plain) {
		value, ok := cell.Exact(string(read.Plain))
		return number{exact: value}, ok
	}
	// A decimal fraction is rounded to the float that was asked for, as any reader would.
	if to.ID() == arrow.FLOAT32 {
		value, err := strconv.ParseFloat(string(read.Plain), 32)
		return number{float: value, isFloat: true}, err == nil
	}
	return number{float: read.Value, isFloat: true}, true
}
