package cell

import (
	"bytes"
	"slices"
	"strings"

	"basalticred/native/internal/mem"
)

// A Locale says how a column spells its values. The zero Locale
// reads numbers as programs write them, and only dates that cannot be mistaken.
type Locale struct {
	// Comma makes the comma the decimal mark.
	Comma bool `json:"comma,omitempty"`
	// Groups holds the marks that may stand between groups of three digits.
	Groups string `json:"groups,omitempty"`
	// Given is set if the user has named the marks, so that no others are tried.
	Given bool `json:"given,omitempty"`
	// Percent is "fraction" if 12% is 0.12, "points" if it is 12, and empty if that is not known.
	Percent string `json:"percent,omitempty"`

	// Order is "dmy", "mdy" or "ymd", or empty if it is not known.
	Order string `json:"order,omitempty"`
	// ShortYears allows years of two digits, which are never guessed at: 1.2.10 may as well be a version.
	ShortYears bool `json:"short_years,omitempty"`
	// Formats are strptime patterns, which are tried before the usual spellings.
	Formats []string `json:"formats,omitempty"`

	// Trues and Falses replace the usual words for a boolean, unless they are nil.
	Trues  []string `json:"trues,omitzero"`
	Falses []string `json:"falses,omitzero"`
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
	if l.Percent != "" && isPercent(text) {
		return l.scaled(l.withoutMarks(Trim(text[:len(text)-1]), scratch, false), scratch)
	}
	return l.withoutMarks(text, scratch, false)
}

func isPercent(text []byte) bool { return len(text) > 1 && text[len(text)-1] == '%' }

// scaled returns the plain number that stood before a percent sign, on the user's scale.
// An exponent moves the point without the rounding that a division would add.
func (l *Locale) scaled(plain []byte, scratch *[64]byte) []byte {
	if len(plain) == 0 || !isDigit(plain[len(plain)-1]) {
		return nil
	}
	if l.Percent == "points" {
		return plain
	}
	return append(append(scratch[:0], plain...), "e-2"...)
}

// withoutMarks drops the group marks of a number, and makes its decimal mark a point.
// With indian, the groups before the last have two digits, as in 12,34,567.
func (l *Locale) withoutMarks(text []byte, scratch *[64]byte, indian bool) []byte {
	if !l.Comma && l.Groups == "" {
		return text
	}
	group := 3
	if indian {
		group = 2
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
			plain = append(plain, digits[0])
			digits = digits[1:]
			run++
			continue
		}
		width := l.groupMark(digits)
		if width == 0 {
			break
		}
		if run == 0 || run > group || grouped && run != group || !grouped && plain[len(plain)-run] == '0' {
			return nil
		}
		digits = digits[width:]
		run = 0
		grouped = true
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

// Bool reads true, false and the user's words for them.
func (l *Locale) Bool(text []byte) (value, ok bool) {
	switch word := mem.String(text); {
	case slices.Contains(l.Trues, word):
		return true, true
	case slices.Contains(l.Falses, word):
		return false, true
	}
	return Bool(text)
}
