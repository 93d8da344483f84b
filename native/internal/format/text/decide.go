package text

import (
	"cmp"
	"fmt"
	"strings"

	"basalticred/native/internal/cell"
)

// Decide returns the narrowest type that holds every cell unchanged.
func (e *Evidence) Decide(s *Style) Type {
	t := Type{Kind: KindText, Spelling: cell.Spelling{Locale: s.base}}
	total := e.bools + e.numbers + e.dates + e.words
	typed := max(e.bools, e.numbers, e.dates)
	switch {
	case total == 0:
		t.Kind = KindNull
	case e.bools == total:
		t.Kind = KindBool
	case e.numbers == typed && e.numbers > 0:
		e.decideNumber(s, &t, e.numbers == total)
	case e.dates == typed && 2*e.dates > total:
		e.decideDate(s, &t, e.dates == total)
	}
	if strays := total - typed; strays > 0 && strays < typed && !e.code && (strays <= 5 || 20*strays <= typed) {
		t.Stray = cmp.Or(e.firstWord, "values of another kind")
	}
	return t
}

func (e *Evidence) decideNumber(s *Style, t *Type, pure bool) {
	fits := func(i int) bool { return i < len(s.numbers) && e.notNumber>>i&1 == 0 }
	commaLikely := !s.CommaDelimited && (e.commas > 0 || s.Leaning > 0)
	commaPossible := fits(commaNumbers) && !s.CommaDelimited && s.Leaning >= 0 && e.fractional&(1<<commaNumbers) != 0
	chosen := plainNumbers
	switch {
	case fits(commaNumbers) && commaLikely:
		chosen = commaNumbers
	case fits(plainNumbers):
	case fits(groupedNumbers) && !commaPossible:
		chosen = groupedNumbers
	default:
		if 2*e.numbers > e.words {
			t.NumberDoubt = fmt.Sprintf(
				`holds numbers such as %s whose decimal mark is unclear. Set ReadOptions(decimal=",") or decimal="."`,
				e.sampleNumber)
		}
		return
	}
	t.Locale = s.numbers[chosen]
	fractional := e.fractional>>chosen&1 != 0
	switch {
	case !pure || e.code || fractional && e.inexact>>chosen&1 != 0:
	case fractional:
		t.Kind = KindFloat
	case !e.spaced: // 555 123 456 is more likely a telephone number.
		t.Kind = KindInt
		if len(s.numbers) > 1 {
			t.Locale.Groups = strings.TrimSuffix(t.Locale.Groups, " ")
		}
	}
	t.allNumbers = t.Kind == KindText && pure && !e.code
}

const strayDates = "holds dates among other text, which cannot be compared as text. " +
	"Give its type with ReadOptions(column_types=...)"

func (e *Evidence) decideDate(s *Style, t *Type, pure bool) {
	const anyOrder, dayFirst, monthFirst = 1, 2, 4
	switch fits := ^e.notDate & (1<<len(s.dates) - 1); {
	case fits&anyOrder != 0:
	case fits == dayFirst:
		t.Locale = s.dates[1]
	case fits == monthFirst:
		t.Locale = s.dates[2]
	default:
		t.DateDoubt = fmt.Sprintf(
			`holds dates such as %s whose order is unclear. Set ReadOptions(date_order="dmy"), "mdy" or "ymd"`,
			e.sampleDate)
		return
	}
	switch {
	case !pure || e.zoned && e.naive || e.nanos && e.distant:
		if e.notDate != 0 {
			t.DateDoubt = strayDates
		}
	case e.clock:
		t.Kind = KindTimestamp
		t.Zoned = e.zoned
		t.Nanos = e.nanos
	default:
		t.Kind = KindDate
	}
}
