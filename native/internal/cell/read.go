package cell

import (
	"bytes"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// The Read methods are for a cell whose kind is known, from a declared type or from what a rule compares it with.
// So they take spellings that would be no ground for inferring a type, such as Y, 20250314 or $4.20.

// An Outcome says how reading a cell went.
type Outcome uint8

// The outcomes. The unclear ones come last.
const (
	Missing Outcome = iota // a word for null
	Read
	// Deduced is read too, though by marks or an order that only the cell itself showed.
	Deduced
	Unreadable
	UnclearMark
	UnclearOrder
	UnclearScale
)

// OK reports whether the cell had a value.
func (o Outcome) OK() bool { return o == Read || o == Deduced }

// Unclear reports whether the cell has a value that only the user can tell.
func (o Outcome) Unclear() bool { return o >= UnclearMark }

// Recognized reports whether the cell is of the kind that was asked for, though its value may be unclear.
func (o Outcome) Recognized() bool { return o.OK() || o.Unclear() }

// Doubt says of a column why a cell such as sample is unclear, and which option settles it.
func (o Outcome) Doubt(sample string) string {
	switch o {
	case UnclearMark:
		return "holds numbers such as " + sample + " whose decimal mark is unclear. " +
			"Set " + fault.Option("decimal", `","`) + " or " + fault.Option("decimal", `"."`)
	case UnclearOrder:
		return "holds dates such as " + sample + " whose order is unclear. " +
			"Set " + fault.Option("date_order", `"dmy"`) + `, "mdy" or "ymd"`
	}
	return "holds percentages such as " + sample + " whose scale is unclear. " +
		fault.Option("percent", `"fraction"`) + " reads 12% as 0.12, and " + fault.Option("percent", `"points"`) +
		" as 12"
}

// Outcome is Read if ok is set, and otherwise tells a null from a cell that cannot be read.
func (l *Locale) Outcome(text []byte, ok bool) Outcome {
	switch {
	case l.IsNull(text):
		return Missing
	case ok:
		return Read
	}
	return Unreadable
}

var (
	usualTrues  = []string{"t", "y", "yes", "on", "1"}
	usualFalses = []string{"f", "n", "no", "off", "0"}
)

// ReadBool also takes t, y, yes, on, 1 and their opposites in any letter case, unless the user has listed others.
func (l *Locale) ReadBool(text []byte) (bool, Outcome) {
	text = Trim(text)
	value, ok := l.Bool(text)
	if !ok {
		isText := func(word string) bool { return strings.EqualFold(word, mem.String(text)) }
		value = l.Trues == nil && slices.ContainsFunc(usualTrues, isText)
		ok = value || l.Falses == nil && slices.ContainsFunc(usualFalses, isText)
	}
	return value, l.Outcome(text, ok)
}

// ReadClock reads a time of day without an offset, such as 09:05:30, 9:05, 2:30 PM or 2 pm.
func (l *Locale) ReadClock(text []byte) (Time, Outcome) {
	text = Trim(text)
	t, ok := l.formatted(text, false)
	if !ok && len(text) > 0 && isDigit(text[0]) {
		t, ok = spokenClock(text)
		if !ok {
			t, ok = firstMatch(looseClocks, text)
		}
	}
	return t, l.Outcome(text, ok && !t.Zoned)
}

var looseClocks = []string{"%I %p", "%I%p", "%I:%M %p", "%I:%M:%S %p"}

// ReadDuration is Duration for a cell. It takes a time of day as the time since midnight.
func (l *Locale) ReadDuration(text []byte) (Time, Outcome) {
	text = Trim(text)
	t, ok := elapsed(text)
	return t, l.Outcome(text, ok)
}

// ReadTime reads a date or timestamp. It also takes 20250314, and 13/04/2025 where the order is not known.
func (l *Locale) ReadTime(text []byte) (Time, Outcome) {
	text = Trim(text)
	t, ok := l.Time(text)
	if !ok {
		t, ok = l.Compact(text)
	}
	outcome := l.Outcome(text, ok)
	if outcome != Unreadable || l.Order != "" || l.Formats != nil || !MayBeDate(text) {
		return t, outcome
	}

	dayFirst, isDayFirst := (&Locale{Order: "dmy"}).Time(text)
	monthFirst, isMonthFirst := (&Locale{Order: "mdy"}).Time(text)
	switch {
	case isDayFirst && (!isMonthFirst || dayFirst == monthFirst):
		return dayFirst, Deduced
	case isMonthFirst && !isDayFirst:
		return monthFirst, Deduced
	case isDayFirst || HasShortYear(text):
		return Time{}, UnclearOrder
	}
	return Time{}, Unreadable
}

var (
	compactTimes = []string{
		"%Y%m%d", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%S", "%Y%m%dT%H%M%S%z", "%Y%m%d %H:%M:%S", "%Y%m%d %H:%M",
	}
	compactOrders = map[string][]string{"dmy": {"%d%m%Y"}, "mdy": {"%m%d%Y"}}
)

// Compact reads a date without separators, such as 20250314. The year may come first whatever the order,
// since the 19 or 20 that starts a year at the end is no month.
func (l *Locale) Compact(text []byte) (Time, bool) {
	if len(text) < 8 || !isDigit(text[0]) || !IsInteger(text[:8]) {
		return Time{}, false
	}
	if t, ok := firstMatch(compactTimes, text); ok && text[0] != '0' {
		return t, true
	}
	return firstMatch(compactOrders[l.Order], text)
}

// A Number is a cell that was read as one.
type Number struct {
	// Plain is its text as programs write it. It may lie in the cell or in the scratch space.
	Plain []byte
	// Value is the nearest float.
	Value float64
}

// ReadNumber also takes currency signs, percentages and Indian groups. Where the marks are not known,
// it takes those that leave one reading, as in 1,234.5.
func (l *Locale) ReadNumber(text []byte, scratch *[64]byte) (Number, Outcome) {
	text = Trim(text)
	n, ok := number(l.Plain(text, scratch))
	if outcome := l.Outcome(text, ok); outcome != Unreadable || !bytes.ContainsAny(text, "0123456789") {
		return n, outcome
	}

	a := splitAmount(text)
	plain, outcome := l.readDigits(a, scratch)
	switch {
	case outcome != Unreadable && a.unit == '%' && l.Percent == "":
		return Number{}, UnclearScale
	case !outcome.OK():
		return Number{}, outcome
	case a.unit == '%':
		plain = l.scaled(plain, scratch)
	}
	if a.negative {
		plain = slices.Insert(append(scratch[:0], plain...), 0, '-')
	}
	if n, ok = number(plain); !ok {
		return Number{}, Unreadable
	}
	return n, outcome
}

func number(plain []byte) (Number, bool) {
	value, ok := Float(plain)
	return Number{plain, value}, ok
}
