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
	// firstWord is the first cell that is none of the others. samples hold one cell of each doubtful kind.
	firstWord, sampleNumber, sampleDate string

	// These have a bit for each locale of the style.
	notNumber, fractional, inexact, notDate uint8
	// commas and points count the cells that only that decimal mark can explain.
	commas, points int64

	code, spaced, clock, zoned, naive, nanos bool
	// distant is set for a time that nanoseconds cannot reach.
	distant bool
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

// PlainlyText reports whether more cells would tell nothing new.
func (e *Evidence) PlainlyText() bool { return e.words > 32 && e.words > e.bools+e.numbers+e.dates }

// See takes one cell into account.
func (e *Evidence) See(s *Style, text []byte) {
	text = cell.Trim(text)
	if s.base.IsNull(text) || e.seeNumber(s, text) {
		return
	}
	if _, ok := cell.Bool(text); ok {
		e.bools++
	} else if !e.seeDate(s, text) {
		e.words++
		if e.firstWord == "" {
			e.firstWord = Escaped(text[:min(len(text), 60)])
		}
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
		} else if !cell.FloatHolds(value, n) {
			e.inexact |= 1 << i
		}
	}
	if fits == 0 {
		return false
	}
	e.numbers, e.notNumber = e.numbers+1, e.notNumber|^fits
	if fits&1 == 0 && e.sampleNumber == "" {
		e.sampleNumber = string(text)
	}
	e.spaced = e.spaced || len(s.numbers) > 1 && bytes.IndexByte(text, ' ') >= 0
	if fits == 1<<commaNumbers && bytes.IndexByte(text, ',') >= 0 {
		e.commas++
	} else if fits&(1<<commaNumbers) == 0 {
		e.points++
	}
	return true
}

func (e *Evidence) seeDate(s *Style, text []byte) bool {
	t, ok := cell.ISO(text)
	if !ok && cell.MayBeDate(text) {
		var fits uint8
		for i := range s.dates {
			if spelled, valid := s.dates[i].Time(text); valid {
				t, fits = spelled, fits|1<<i
			}
		}
		ok = fits != 0 || s.base.Order == "" && cell.HasShortYear(text)
		if ok {
			e.notDate |= ^fits
			if fits&1 == 0 && e.sampleDate == "" {
				e.sampleDate = string(text)
			}
		}
	}
	if ok {
		_, reached := t.Ticks(1e9)
		e.dates, e.distant = e.dates+1, e.distant || !reached
		e.clock = e.clock || t.HasClock
		e.zoned = e.zoned || t.Zoned
		e.naive = e.naive || !t.Zoned
		e.nanos = e.nanos || t.Nanos%1000 != 0
	}
	return ok
}

// Merge adds the evidence of later cells.
func (e *Evidence) Merge(later *Evidence) {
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
