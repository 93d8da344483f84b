package cell

import (
	"bytes"
	"slices"
	"strings"

	"basalticred/native/internal/mem"
)

// A Locale says how a column spells numbers, dates and nulls. The zero Locale
// reads numbers as programs write them, and only dates that cannot be mistaken.
type Locale struct {
	// Comma makes the comma the decimal mark.
	Comma bool `json:"comma,omitempty"`
	// Groups holds the marks that may stand between groups of three digits.
	Groups string `json:"groups,omitempty"`
	// Order is "dmy", "mdy" or "ymd", or empty if it is not known.
	Order string `json:"order,omitempty"`
	// ShortYears allows years of two digits, which are never guessed at: 1.2.10 may as well be a version.
	ShortYears bool `json:"short_years,omitempty"`
	// Nulls replaces the usual words for a missing value, unless it is nil.
	Nulls []string `json:"nulls"`
}

// IsNull reports whether trimmed text stands for a missing value in a column that is not text.
func (l *Locale) IsNull(text []byte) bool {
	if l.Nulls != nil {
		return len(text) == 0 || slices.Contains(l.Nulls, mem.String(text))
	}
	switch mem.String(text) {
	case "", "NA", "N/A", "n/a", "#N/A", "null", "NULL", `\N`:
		return true
	}
	return false
}

// Plain rewrites a number as programs write it, in scratch if it has to change.
// It returns nil if the marks in text do not fit the locale.
func (l *Locale) Plain(text []byte, scratch *[64]byte) []byte {
	if !l.Comma && l.Groups == "" {
		return text
	}
	point := byte('.')
	if l.Comma {
		point = ','
	}
	sign, digits := splitSign(text, point)
	plain := append(scratch[:0], sign...)
	run, grouped := 0, false
	for len(digits) > 0 {
		if isDigit(digits[0]) {
			plain, digits, run = append(plain, digits[0]), digits[1:], run+1
			continue
		}
		width := l.groupMark(digits)
		if width == 0 {
			break
		}
		if run == 0 || run > 3 || grouped && run != 3 || !grouped && plain[len(plain)-run] == '0' {
			return nil
		}
		digits, run, grouped = digits[width:], 0, true
	}
	if grouped && run != 3 || len(digits) > 1 && bytes.ContainsAny(digits[1:], ".,") {
		return nil
	}
	switch {
	case len(digits) == 0:
	case digits[0] == point:
		plain, digits = append(plain, '.'), digits[1:]
	case digits[0] == '.':
		return nil
	}
	return append(plain, digits...)
}

// splitSign also knows the typographer's minus sign, and the bookkeeper's (1.50) and 1.50-.
// Those two need a decimal mark, as (1) and 1- are more often labels.
func splitSign(text []byte, point byte) (sign string, digits []byte) {
	if digits, ok := bytes.CutPrefix(text, []byte("\u2212")); ok {
		return "-", digits
	}
	if n := len(text); n > 2 && bytes.IndexByte(text, point) >= 0 {
		if text[0] == '(' && text[n-1] == ')' {
			return "-", text[1 : n-1]
		}
		if text[n-1] == '-' {
			return "-", text[:n-1]
		}
	}
	digits = unsigned(text)
	return mem.String(text[:len(text)-len(digits)]), digits
}

// groupMark returns the length of the group mark that text starts with, or 0.
func (l *Locale) groupMark(text []byte) int {
	for _, mark := range l.Groups {
		if mark := string(mark); strings.HasPrefix(mem.String(text), mark) {
			return len(mark)
		}
	}
	return 0
}

// Float reads a number that may be padded.
func (l *Locale) Float(text []byte) (float64, bool) {
	var scratch [64]byte
	return Float(l.Plain(Trim(text), &scratch))
}

// Time reads a date or timestamp in ISO 8601 or another usual spelling, such as
// 2025/4/3, 3 Apr 2025, April 3, 2025 1:05 PM or, given the order, 03.04.2025.
func (l *Locale) Time(text []byte) (Time, bool) {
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

// MayBeDate is a quick test that most text fails and every date passes.
func MayBeDate(text []byte) bool {
	return len(text) >= 6 && len(text) <= 48 && (isDigit(text[0]) || monthNamed(text[:3]) > 0)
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
		year = 1969 + (year+31)%100 // As strptime does: 69 to 99 are in the last century.
	} else if digits != 4 {
		return 0, false
	}
	return Days(year, max(number('m'), monthNamed(field('m'))), number('d'))
}

var monthNames = strings.Fields("january february march april may june july august september october november december")

// monthNamed returns the number of the English month that word names or abbreviates, or -1.
func monthNamed(word []byte) int {
	for i, name := range monthNames {
		if n := len(word); (n == 3 || n == len(name) || n == 4 && i == 8) && strings.EqualFold(name[:n], mem.String(word)) {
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
	if t.Seconds %= 12 * 3600; suffix == "PM" {
		t.Seconds += 12 * 3600
	}
	return t, ok
}

// A Spelling describes a text column of a text file.
type Spelling struct {
	Locale Locale `json:"locale"`
	// DateDoubt and NumberDoubt, unless empty, say why a comparison with such a value would mislead.
	DateDoubt   string `json:"date_doubt,omitempty"`
	NumberDoubt string `json:"number_doubt,omitempty"`
}
