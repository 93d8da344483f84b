package cell

import (
	"bytes"
	"slices"
	"strings"

	"basalticred/native/internal/mem"
)

// Time reads a date or timestamp in ISO 8601 or another usual spelling, such as
// 2025/4/3, 3 Apr 2025, April 3, 2025 1:05 PM or, given the order, 03.04.2025.
// The user's patterns come first.
func (l *Locale) Time(text []byte) (Time, bool) {
	if t, ok := l.Formatted(text); ok {
		return t, true
	}
	if t, ok := ISO(text); ok || !MayBeDate(text) {
		return t, ok
	}
	var fields [3][]byte
	for i := range fields {
		if i > 0 {
			text = bytes.TrimLeft(text, " ,./-")
		}
		n := 0
		for n < len(text) && (isDigit(text[n]) && isDigit(text[0]) || isLetter(text[n]) && isLetter(text[0])) {
			n++
		}
		fields[i], text = text[:n], text[n:]
	}
	days, ok := l.date(fields)
	if !ok || len(text) == 0 {
		return Time{Seconds: days * SecondsPerDay}, ok
	}
	t, ok := spokenClock(bytes.TrimLeft(text, " ,T"))
	t.Seconds += days * SecondsPerDay
	return t, ok
}

// MayBeDate is a quick test that most text fails and every date in a usual spelling passes.
func MayBeDate(text []byte) bool {
	return len(text) >= 6 && len(text) <= 48 && (isDigit(text[0]) || monthNamed(text[:3]) > 0)
}

// IsRecentDate reports whether text is a date such as 20250314, in the years 1900 to 2099.
func IsRecentDate(text []byte) bool {
	if century := two(text, 0); len(text) == 8 && (century == 19 || century == 20) {
		_, ok := Days(century*100+two(text, 2), two(text, 4), two(text, 6))
		return ok && two(text, 2) < 100
	}
	return false
}

// HasShortYear reports whether text could be a date with a year of two digits.
func HasShortYear(text []byte) bool {
	return slices.ContainsFunc([]string{"dmy", "mdy", "ymd"}, func(order string) bool {
		_, ok := (&Locale{Order: order, ShortYears: true}).Time(text)
		return ok
	})
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// date puts three fields in order.
func (l *Locale) date(fields [3][]byte) (int64, bool) {
	order := l.Order
	switch {
	case len(fields[0]) == 4 && isDigit(fields[0][0]):
		order = "ymd"
	case monthNamed(fields[0]) > 0:
		order = "mdy"
	case monthNamed(fields[1]) > 0 && order != "ymd":
		order = "dmy"
	case order == "":
		return 0, false
	}
	field := func(letter byte) []byte { return fields[strings.IndexByte(order, letter)] }
	number := func(letter byte) int {
		if n, ok := Int(field(letter)); ok && (len(field(letter)) <= 2 || letter == 'y') {
			return int(n)
		}
		return -1
	}
	year := number('y')
	if digits := len(field('y')); digits == 2 && year >= 0 && l.ShortYears {
		year = fullYear(year)
	} else if digits != 4 {
		return 0, false
	}
	return Days(year, max(number('m'), monthNamed(field('m'))), number('d'))
}

// fullYear does as strptime does: 69 to 99 are in the last century.
func fullYear(short int) int { return 1969 + (short+31)%100 }

var monthNames = strings.Fields("january february march april may june july august september october november december")

// monthNamed returns the number of the English month that word names or abbreviates, or -1.
func monthNamed(word []byte) int {
	for i, name := range monthNames {
		n := len(word)
		if (n == 3 || n == len(name) || n == 4 && i == 8) && strings.EqualFold(name[:n], mem.String(word)) {
			return i + 1
		}
	}
	return -1
}

// spokenClock is Clock, but the hour may have one digit and AM or PM may follow.
func spokenClock(text []byte) (Time, bool) {
	var scratch [64]byte
	padded := scratch[:0]
	if len(text) > 1 && text[1] == ':' {
		padded = append(padded, '0')
	}
	padded = append(padded, text...)
	suffix := strings.ToUpper(string(padded[max(0, len(padded)-2):]))
	if suffix != "AM" && suffix != "PM" {
		return Clock(padded)
	}
	t, ok := Clock(Trim(padded[:len(padded)-2]))
	ok = ok && !t.Zoned && t.Seconds >= 3600 && t.Seconds < 13*3600
	t.Seconds %= 12 * 3600
	if suffix == "PM" {
		t.Seconds += 12 * 3600
	}
	return t, ok
}
