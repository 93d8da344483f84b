package cell

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"basalticred/native/internal/mem"
)

// Package time has layouts of its own, in which literal text cannot be escaped. So patterns are matched here.

// A numericField is a directive that stands for digits.
type numericField struct{ fewest, most, low, high int }

var numericFields = [128]numericField{
	'Y': {4, 4, 0, 9999}, 'y': {2, 2, 0, 99}, 'm': {1, 2, 1, 12}, 'd': {1, 2, 1, 31}, 'j': {1, 3, 1, 366},
	'H': {1, 2, 0, 23}, 'I': {1, 2, 1, 12}, 'M': {1, 2, 0, 59}, 'S': {1, 2, 0, 59}, 'f': {1, 9, 0, 999_999_999},
}

const directives = "YymdjHIMSfbBaApzZ%"

var shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y",
	"%e", "%d", "%h", "%b", "%-", "%")

// Format checks a strptime pattern, and returns it as a Locale takes it.
func Format(given string) (string, error) {
	pattern := shorthands.Replace(given)
	for rest := pattern; strings.Contains(rest, "%"); rest = rest[1:] {
		_, rest, _ = strings.Cut(rest, "%")
		if rest == "" || !strings.Contains(directives, rest[:1]) {
			return "", fmt.Errorf("%q has the unknown directive %%%.1s. The directives are %%%s", given, rest,
				strings.Join(strings.Split(directives, ""), " %"))
		}
	}

	switch {
	case uses(pattern, "I") != uses(pattern, "p"):
		return "", fmt.Errorf("%q needs both %%I and %%p for a 12-hour clock, or else %%H", given)
	case !uses(pattern, "Yy") && (uses(pattern, "mdjbB") || !uses(pattern, "HI")):
		return "", fmt.Errorf("%q needs a year (%%Y or %%y), unless it is a time of day alone", given)
	case uses(pattern, "d") && !uses(pattern, "mbB"):
		return "", fmt.Errorf("%q has a day but no month. The month is %%m, and %%M is the minute", given)
	}
	for _, field := range fieldDirectives {
		if countUses(pattern, field.letters) > 1 {
			return "", fmt.Errorf("%q gives the %s twice. The month is %%m, and %%M is the minute", given, field.name)
		}
	}
	return pattern, nil
}

// fieldDirectives lists the directives that set each field. Two for one field would replace or add to each other.
var fieldDirectives = []struct{ name, letters string }{
	{"year", "Yy"}, {"month", "mbBj"}, {"day", "dj"}, {"hour", "HI"}, {"minute", "M"}, {"second", "S"},
	{"fraction of a second", "f"}, {"half of the day", "p"},
}

// uses reports whether a pattern has any of the directives.
func uses(pattern, letters string) bool { return countUses(pattern, letters) > 0 }

func countUses(pattern, letters string) (n int) {
	for i := 0; i+1 < len(pattern); i++ {
		if pattern[i] == '%' {
			if i++; strings.IndexByte(letters, pattern[i]) >= 0 {
				n++
			}
		}
	}
	return n
}

// Formatted reads a date or timestamp by the user's patterns alone.
func (l *Locale) Formatted(text []byte) (Time, bool) {
	if l.Formats == nil {
		return Time{}, false
	}
	return l.formatted(text, true)
}

// formatted tries the patterns that have a date, or those that have none.
func (l *Locale) formatted(text []byte, dated bool) (Time, bool) {
	for _, pattern := range l.Formats {
		if uses(pattern, "Yy") == dated {
			if t, ok := match(pattern, text); ok {
				return t, true
			}
		}
	}
	return Time{}, false
}

func firstMatch(patterns []string, text []byte) (Time, bool) {
	for _, pattern := range patterns {
		if t, ok := match(pattern, text); ok {
			return t, true
		}
	}
	return Time{}, false
}

// A scan holds the rest of a cell, and the fields that have been read from it.
type scan struct {
	text                        []byte
	year, month, day, dayOfYear int
	// clock has the time of day as it is written, and offset is that of its zone in seconds.
	clock  Time
	offset int64
}

// match reads text by a pattern from Format. Letters match in any case, and a space matches any run of them.
func match(pattern string, text []byte) (Time, bool) {
	s := scan{text: text, year: 1970, month: 1, day: 1, dayOfYear: 1}
	for i, afterDigits := 0, false; i < len(pattern); i++ {
		c, ok := pattern[i], false
		isDirective := c == '%'
		if isDirective {
			i++
			c = pattern[i]
		}
		isNumeric := startsNumeric(pattern[max(0, i-1):]) && isDirective
		switch {
		case isNumeric:
			// Only their full width tells where fields end that follow each other, as in 2025111.
			ok = s.number(c, afterDigits || startsNumeric(pattern[i+1:]))
		case isDirective && c != '%':
			ok = s.word(c)
		case c == ' ':
			rest := bytes.TrimLeftFunc(s.text, unicode.IsSpace)
			s.text, ok = rest, len(rest) < len(s.text) || i > 0 && pattern[i-1] == ' '
		case len(s.text) > 0:
			s.text, ok = s.text[1:], s.text[0] == c || isLetter(c) && s.text[0]|0x20 == c|0x20
		}
		if !ok {
			return Time{}, false
		}
		afterDigits = isNumeric
	}

	days, ok := Days(s.year, s.month, s.day)
	days += int64(s.dayOfYear - 1)
	lastDay, _ := Days(s.year, 12, 31)
	s.clock.Seconds += days*SecondsPerDay - s.offset
	return s.clock, ok && days <= lastDay && len(s.text) == 0
}

func startsNumeric(pattern string) bool {
	return len(pattern) > 1 && pattern[0] == '%' && numericFields[pattern[1]&127].most > 0
}

func (s *scan) number(directive byte, fullWidth bool) bool {
	field := numericFields[directive]
	value, digits := 0, 0
	for ; digits < min(field.most, len(s.text)) && isDigit(s.text[digits]); digits++ {
		value = value*10 + int(s.text[digits]-'0')
	}
	s.text = s.text[digits:]

	switch directive {
	case 'Y':
		s.year = value
	case 'y':
		s.year = fullYear(value)
	case 'm':
		s.month = value
	case 'd':
		s.day = value
	case 'j':
		s.dayOfYear = value
	case 'H':
		s.addSeconds(value * 3600)
	case 'I':
		s.addSeconds(value % 12 * 3600)
	case 'M':
		s.addSeconds(value * 60)
	case 'S':
		s.addSeconds(value)
	case 'f':
		s.clock.Nanos, fullWidth = int64(value)*int64(PowersOfTen[9-digits]), false
	}
	return digits >= field.fewest && (digits == field.most || !fullWidth) && field.low <= value && value <= field.high
}

func (s *scan) addSeconds(n int) {
	s.clock.Seconds += int64(n)
	s.clock.HasClock = true
}

var dayNames = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")

func (s *scan) word(directive byte) bool {
	switch directive {
	case 'b', 'B':
		s.month = s.name(monthNames) + 1
		return s.month > 0
	case 'a', 'A':
		return s.name(dayNames) >= 0
	case 'p':
		half := slices.IndexFunc([]string{"am", "pm"}, s.skip)
		s.addSeconds(half * 12 * 3600)
		return half >= 0
	}
	return s.zone()
}

// zone reads an offset, UTC or GMT. Names such as PST or IST stand for more than one offset, and are not taken.
// A cell may have two, as in "+0300 +03" or "UTC+03:00", if they agree or one is UTC.
func (s *scan) zone() bool {
	for size := min(len(s.text), len("+01:00")); size > 0; size-- {
		if offset, ok := zoneOffset(s.text[:size]); ok {
			agrees := offset == s.offset || offset == 0 || s.offset == 0
			s.text, s.offset = s.text[size:], cmp.Or(offset, s.offset)
			s.clock.Zoned, s.clock.HasClock = true, true
			return agrees
		}
	}
	return false
}

// name skips one of the names or its first three letters, and returns its index or -1.
func (s *scan) name(names []string) int {
	return slices.IndexFunc(names, func(name string) bool { return s.skip(name) || s.skip(name[:3]) })
}

func (s *scan) skip(word string) bool {
	found := len(s.text) >= len(word) && strings.EqualFold(mem.String(s.text[:len(word)]), word)
	if found {
		s.text = s.text[len(word):]
	}
	return found
}
