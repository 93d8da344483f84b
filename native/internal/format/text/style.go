package text

import (
	"basalticred/native/internal/cell"
	"basalticred/native/internal/format"
)

// Style is what a whole file says about how its cells are spelled.
type Style struct {
	// numbers and dates list the locales that a column might be in.
	numbers, dates []cell.Locale
	base           cell.Locale
	// Leaning is positive if the file's first rows show decimal commas, and negative for points.
	Leaning int
	// CommaDelimited rules out guessing decimal commas.
	CommaDelimited bool
}

// Number locales, where the options leave the choice open.
const (
	plainNumbers = iota
	groupedNumbers
	commaNumbers
)

const otherGroupMarks = "'\u2019\u00a0\u202f "

// NewStyle returns the style that the options allow.
func NewStyle(o format.Options) *Style {
	s := &Style{base: cell.Locale{Nulls: o.NullValues, Order: o.DateOrder, ShortYears: o.DateOrder != ""}}
	with := func(comma bool, groups string) cell.Locale {
		l := s.base
		l.Comma, l.Groups = comma, groups
		return l
	}
	switch {
	case o.Thousands != nil:
		s.numbers = []cell.Locale{with(o.Decimal == "," || o.Decimal == "" && *o.Thousands == ".", *o.Thousands)}
	case o.Decimal == ",":
		s.numbers = []cell.Locale{with(true, "."+otherGroupMarks)}
	case o.Decimal == ".":
		s.numbers = []cell.Locale{s.base, with(false, ","+otherGroupMarks)}
	default:
		s.numbers = []cell.Locale{s.base, with(false, ","+otherGroupMarks), with(true, "."+otherGroupMarks)}
	}
	s.dates = []cell.Locale{s.base}
	if o.DateOrder == "" {
		s.dates = append(s.dates, cell.Locale{Nulls: o.NullValues, Order: "dmy"},
			cell.Locale{Nulls: o.NullValues, Order: "mdy"})
	}
	return s
}
