package text

import (
	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// Style is what a whole file says about how its cells are spelled.
type Style struct {
	// base is the locale of the options. numbers and dates list the locales that a column might be in.
	base           cell.Locale
	numbers, dates []cell.Locale
	// bare is set for values that their format marks as numbers or booleans, which are not codes or lists.
	bare bool

	// Leaning is positive if the file's first rows show decimal commas, and negative for points.
	Leaning int
	// Delimiter is that of a delimited file. A comma rules out decimal commas, and a semicolon suggests them.
	Delimiter byte
}

// Number locales, where the options leave the choice open.
const (
	plainNumbers = iota
	groupedNumbers
	commaNumbers
)

// CheckFormats fails at a date format that cannot be used.
func CheckFormats(o format.Options) error {
	for _, given := range o.DateFormats {
		if _, err := cell.Format(given); err != nil {
			return fault.New(fault.Value, "date_format %v", err)
		}
	}
	return nil
}

// LocaleOf returns what the options say about the spelling of text, in any source.
func LocaleOf(o format.Options) cell.Locale {
	l := cell.Locale{
		Comma: o.Decimal == ",", Given: o.Decimal != "" || o.Thousands != nil, Percent: o.Percent,
		Order: o.DateOrder, ShortYears: o.DateOrder != "",
		Trues: o.TrueValues, Falses: o.FalseValues, Nulls: o.NullValues,
	}
	switch {
	case o.Thousands != nil:
		l.Comma, l.Groups = l.Comma || o.Decimal == "" && *o.Thousands == ".", *o.Thousands
	case o.Decimal == ",":
		l.Groups = "." + cell.OtherGroupMarks
	case o.Decimal == ".":
		l.Groups = "," + cell.OtherGroupMarks
	}
	for _, given := range o.DateFormats {
		if pattern, err := cell.Format(given); err == nil { // CheckFormats reports the others.
			l.Formats = append(l.Formats, pattern)
		}
	}
	return l
}

// NewStyle returns the style that the options allow.
func NewStyle(o format.Options) *Style {
	s := &Style{base: LocaleOf(o)}
	marked := func(comma bool, groups string) cell.Locale {
		l := s.base
		l.Comma, l.Groups = comma, groups
		return l
	}
	switch {
	case o.Thousands != nil || o.Decimal == ",":
		s.numbers = []cell.Locale{s.base}
	case o.Decimal == ".":
		s.numbers = []cell.Locale{marked(false, ""), s.base}
	default:
		s.numbers = []cell.Locale{
			s.base, marked(false, ","+cell.OtherGroupMarks), marked(true, "."+cell.OtherGroupMarks),
		}
	}

	// With patterns no order is inferred, or one column could be read partly by each.
	s.dates = []cell.Locale{s.base}
	if o.DateOrder == "" && s.base.Formats == nil {
		s.dates = append(s.dates, s.base, s.base)
		s.dates[1].Order, s.dates[2].Order = "dmy", "mdy"
	}
	return s
}

// NewBareStyle returns the style of a format's own numbers and booleans, to which no option for marks applies.
func NewBareStyle(o format.Options) *Style {
	o.Decimal, o.Thousands = ".", new("")
	s := NewStyle(o)
	s.bare = true
	return s
}
