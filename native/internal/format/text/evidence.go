package text

import (
	"bytes"
	"cmp"

	"basalticred/native/internal/cell"
)

// Evidence sums up the cells of a column, so that its type can be decided.
// The evidence of several blocks merges into that of their union.
type Evidence struct {
	bools, numbers, dates, words int64
	// asBools and asDates count the numbers that can be those as well, such as 1 and 20250314.
	asBools, asDates int64
	// leadingWords counts the words before the first other value, which sets valued.
	leadingWords int64
	valued       bool
	// firstWord is the first cell that is none of the others. samples hold one cell of each doubtful kind.
	firstWord, sampleNumber, sampleDate string

	// These have a bit for each locale of the style.
	notNumber, fractional, inexact, notDate uint8
	// commas and points count the cells that only that decimal mark can explain.
	commas, points int64

	// code is set by a number that reading would change, and spaced by one with spaces between its groups.
	code, spaced bool
	// These are set by a time of day, an offset, the lack of one, and digits past the microsecond.
	clock, zoned, naive, nanos bool
	// distant is set for a time that nanoseconds cannot reach.
	distant bool
	suspect suspicions
}

// Empty reports whether every cell so far was null.
func (e *Evidence) Empty() bool { return e.bools+e.numbers+e.dates+e.words == 0 }

// HasDates reports whether any cell is a date.
func (e *Evidence) HasDates() bool { return e.dates > 0 }

// Leaning returns what the column adds to Style.Leaning.
func (e *Evidence) Leaning() int {
	if e.numbers <= e.words {
		return 0
	}
	return cmp.Compare(e.commas, e.points)
}

// So many words are more than a few strays.
const manyWords = 32

// PlainlyText reports whether more cells would tell nothing new.
func (e *Evidence) PlainlyText() bool {
	return e.words > manyWords && e.words > e.bools+e.numbers+e.dates
}

// See takes one cell into account.
func (e *Evidence) See(s *Style, text []byte) {
	text = cell.Trim(text)
	switch {
	case s.base.IsNull(text):
		return
	case e.seeNumber(s, text):
		e.seeOtherMeanings(s, text)
	case e.seeBool(s, text) || e.seeDate(s, text):
	default:
		e.seeWord(text)
		return
	}
	e.valued = true
}

// SeeOther takes account of a value in the column that other evidence sums up.
func (e *Evidence) SeeOther() { e.valued = true }

func (e *Evidence) seeWord(text []byte) {
	e.words++
	if !e.valued {
		e.leadingWords++
	}
	if e.firstWord == "" {
		e.firstWord = Escaped(text[:min(len(text), 60)])
	}
}

func (e *Evidence) seeBool(s *Style, text []byte) bool {
	_, ok := s.base.Bool(text)
	if ok {
		e.bools++
	}
	return ok
}

// seeOtherMeanings counts a number that is a date, or one of the user's words for a boolean.
func (e *Evidence) seeOtherMeanings(s *Style, text []byte) {
	if s.base.Trues != nil || s.base.Falses != nil {
		if _, ok := s.base.Bool(text); ok {
			e.asBools++
		}
	}
	if s.base.Formats != nil {
		if t, ok := s.base.Formatted(text); ok {
			e.asDates++
			e.seeTime(t)
		}
	} else if cell.IsRecentDate(text) {
		e.asDates++
	}
}

func (e *Evidence) seeNumber(s *Style, text []byte) bool {
	if len(text) < 16 && cell.IsInteger(text) {
		e.numbers++
		e.code = e.code || cell.IsCode(text)
		return true
	}
	var fits uint8
	var scratch [64]byte
	for i := range s.numbers {
		plain := s.numbers[i].Plain(text, &scratch)
		value, ok := cell.Float(plain)
		if !ok {
			continue
		}
		fits |= 1 << i
		if n, small := cell.Int(plain); cell.IsCode(plain) || !small && cell.IsInteger(plain) {
			e.code = true
		} else if !small {
			e.fractional |= 1 << i
			if fits == 1<<i { // The risk is the same in every locale that fits.
				e.seeRisk(riskOf(text, plain, value, s.bare), text)
			}
		} else if !cell.FloatHolds(value, n) {
			e.inexact |= 1 << i
		}
	}
	if fits == 0 {
		return false
	}

	e.numbers, e.notNumber = e.numbers+1, e.notNumber|^fits
	if fits&(1<<plainNumbers) == 0 {
		keepFirst(&e.sampleNumber, text)
	}
	e.suspect.seeMarks(text)
	e.spaced = e.spaced || len(s.numbers) > 1 && fits&(1<<plainNumbers) == 0 && bytes.IndexByte(text, ' ') >= 0
	if fits == 1<<commaNumbers && bytes.IndexByte(text, ',') >= 0 {
		e.commas++
	} else if fits&(1<<commaNumbers) == 0 {
		e.points++
	}
	return true
}

func (e *Evidence) seeRisk(r risk, text []byte) {
	switch r {
	case mayBeCode:
		keepFirst(&e.suspect.code, text)
	case mayBeLonger:
		keepFirst(&e.suspect.long, text)
	case isChanged:
		e.code = true
	}
}

func (e *Evidence) seeDate(s *Style, text []byte) bool {
	t, ok := s.base.Formatted(text)
	if !ok {
		t, ok = cell.ISO(text)
	}
	if !ok && cell.MayBeDate(text) {
		var fits uint8
		for i := range s.dates {
			if spelled, valid := s.dates[i].Time(text); valid {
				t, fits = spelled, fits|1<<i
			}
		}
		ok = fits != 0 || len(s.dates) > 1 && cell.HasShortYear(text)
		if ok {
			e.notDate |= ^fits
			if fits&1 == 0 {
				keepFirst(&e.sampleDate, text)
			}
		}
	}
	if ok {
		e.dates++
		e.seeTime(t)
	}
	return ok
}

func (e *Evidence) seeTime(t cell.Time) {
	_, reached := t.Ticks(1e9)
	e.distant = e.distant || !reached
	e.clock = e.clock || t.HasClock
	e.zoned = e.zoned || t.Zoned
	e.naive = e.naive || !t.Zoned
	e.nanos = e.nanos || t.Nanos%1000 != 0
}

// Merge adds the evidence of later cells.
func (e *Evidence) Merge(later *Evidence) {
	if !e.valued {
		e.leadingWords += later.leadingWords
	}
	e.valued = e.valued || later.valued
	e.asBools += later.asBools
	e.asDates += later.asDates
	e.suspect.merge(&later.suspect)

	e.bools += later.bools
	e.numbers += later.numbers
	e.dates += later.dates
	e.words += later.words
	e.commas += later.commas
	e.points += later.points
	e.firstWord = cmp.Or(e.firstWord, later.firstWord)
	e.sampleNumber = cmp.Or(e.sampleNumber, later.sampleNumber)
	e.sampleDate = cmp.Or(e.sampleDate, later.sampleDate)
	e.notNumber |= later.notNumber
	e.fractional |= later.fractional
	e.inexact |= later.inexact
	e.notDate |= later.notDate
	e.code = e.code || later.code
	e.spaced = e.spaced || later.spaced
	e.clock = e.clock || later.clock
	e.distant = e.distant || later.distant
	e.zoned = e.zoned || later.zoned
	e.naive = e.naive || later.naive
	e.nanos = e.nanos || later.nanos
}
