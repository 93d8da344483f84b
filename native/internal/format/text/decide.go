package text

import (
	"cmp"
	"math/bits"
	"strings"

	"basalticred/native/internal/cell"
)

// Decide returns the narrowest type that holds every cell unchanged.
func (e *Evidence) Decide(s *Style) Type {
	t := Type{Kind: KindText, Bare: s.bare, Spelling: cell.Spelling{Locale: s.base}}
	e = e.asAskedFor(s)
	total := e.bools + e.numbers + e.dates + e.words
	typed := max(e.bools, e.numbers, e.dates)
	content := cell.Booleans
	switch {
	case total == 0:
		t.Kind = KindNull
	case e.bools == total:
		t.Kind = KindBool
	case e.numbers == typed && e.numbers > 0:
		content = cell.Numbers
		e.decideNumber(s, &t, e.numbers == total)
	case e.dates == typed && 2*e.dates > total:
		content = cell.Dates
		e.decideDate(s, &t, e.dates == total)
	}

	if strays := total - typed; strays > 0 && strays < typed && !e.code && (strays <= 5 || 20*strays <= typed) {
		t.Stray = cmp.Or(e.firstWord, "values of another kind")
	}
	switch {
	case t.Kind == KindInt && 2*e.asDates > total:
		t.Holds = cell.Dates
	case t.Kind != KindText:
	case t.Stray != "" || t.DateDoubt != "" || t.NumberDoubt != "":
		t.Holds = content
	case 2*e.words > total:
		t.Holds = cell.Words
	}
	t.Verbatim = t.Kind == KindText && (e.code || e.leadingWords > manyWords)
	return t
}

// asAskedFor counts the numbers as booleans or dates, if the options make all of them that.
func (e *Evidence) asAskedFor(s *Style) *Evidence {
	asked := *e
	switch {
	case e.numbers == 0:
		return e
	case e.asBools == e.numbers:
		asked.bools += e.numbers
	case e.asDates == e.numbers && s.base.Formats != nil:
		asked.dates += e.numbers
	default:
		return e
	}
	asked.numbers, asked.code = 0, false
	return &asked
}

// chooseMarks returns which of the style's locales the numbers are in, or -1 if that is unclear.
func (e *Evidence) chooseMarks(s *Style) int {
	fits := func(i int) bool { return i < len(s.numbers) && e.notNumber>>i&1 == 0 }
	commaFits := fits(commaNumbers) && s.Delimiter != ','
	commaLikely := commaFits && (e.commas > 0 || s.Leaning > 0)
	commaPossible := commaFits && s.Leaning >= 0 && e.fractional&(1<<commaNumbers) != 0
	switch {
	case commaLikely:
		return commaNumbers
	case fits(plainNumbers):
		return plainNumbers
	case fits(groupedNumbers) && !commaPossible:
		return groupedNumbers
	}
	return -1
}

func (e *Evidence) decideNumber(s *Style, t *Type, pure bool) {
	chosen := e.chooseMarks(s)
	if chosen < 0 {
		if 2*e.numbers > e.words {
			t.NumberDoubt = cell.UnclearMark.Doubt(e.sampleNumber)
		}
		return
	}

	fractional := e.fractional>>chosen&1 != 0
	lists := chosen == groupedNumbers && !s.base.Given && e.suspect.areLists()
	switch {
	case !pure || e.code || lists || fractional && e.inexact>>chosen&1 != 0:
	case fractional:
		t.Kind = KindFloat
	case !e.spaced: // 555 123 456 is more likely a telephone number.
		t.Kind = KindInt
	}

	if t.Kind == KindText {
		t.allNumbers = pure && !e.code
		if !s.base.Given {
			t.Locale = s.numbers[chosen]
		}
		return
	}
	t.Locale, t.Suspicion = s.numbers[chosen], e.suspicion(s, chosen)
	if t.Kind == KindInt && len(s.numbers) > 1 {
		t.Locale.Groups = strings.TrimSuffix(t.Locale.Groups, " ")
	}
	if e.suspect.padded != "" && !e.suspect.mayBePairs() {
		t.Places = bits.TrailingZeros64(e.suspect.places)
	}
}

func (e *Evidence) decideDate(s *Style, t *Type, pure bool) {
	const anyOrder, dayFirst, monthFirst = 1, 2, 4
	switch fits := ^e.notDate & (1<<len(s.dates) - 1); {
	case fits&anyOrder != 0:
	case fits == dayFirst:
		t.Locale = s.dates[1]
	case fits == monthFirst:
		t.Locale = s.dates[2]
	default:
		t.DateDoubt = cell.UnclearOrder.Doubt(e.sampleDate)
		return
	}

	switch {
	case !pure || e.zoned && e.naive || e.nanos && e.distant:
	case e.clock:
		t.Kind = KindTimestamp
		t.Zoned = e.zoned
		t.Nanos = e.nanos
	default:
		t.Kind = KindDate
	}
}
