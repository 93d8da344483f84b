package text

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
)

// Some cells read as numbers, and may not be: part numbers, lists, and decimals that a double would round.
// Where that is certain the column stays text. Where it is not, it keeps its type, with a warning.

// A risk is what may be lost by reading one cell as a float.
type risk uint8

const (
	noRisk      risk = iota
	mayBeCode        // 12E3
	mayBeLonger      // 99999999999999.99
	isChanged        // 41E0207, or 0.12345678901234567890
)

// riskOf judges a number that is not an integer, given its text and its plain form. bare rules out part numbers.
func riskOf(text, plain []byte, value float64, bare bool) risk {
	mantissa, exponent := cutExponent(plain)
	if !bare && len(exponent) > 1 && len(text) == len(plain) && isDigits(exponent[1:]) && isDigits(mantissa) {
		// Programs write an exponent with a sign, or after a mantissa with a point. People write 1e6.
		if len(exponent) > 2 && exponent[1] == '0' {
			return isChanged
		}
		if len(mantissa) > 1 || exponent[0] == 'E' {
			return mayBeCode
		}
	}
	if len(mantissa) <= safeDigits && value != 0 {
		return noRisk
	}

	// Writers differ in the last of 17 digits, which only in a large number is likely to be a cent.
	const largeAmount = 1e11
	digits, count := significant(mantissa)
	switch {
	case count > 0 && value == 0:
		return isChanged
	case count <= safeDigits || count <= maxDigits && (exponent != nil || math.Abs(value) < largeAmount):
		return noRisk
	case printsAs(value, digits, count-1) || printsAs(value, digits, -1): // As with %.18e, or the shortest form.
		return noRisk
	case count <= maxDigits:
		return mayBeLonger
	}
	return isChanged
}

// A double holds any decimal of safeDigits, and needs at most maxDigits to be written.
const safeDigits, maxDigits = 15, 17

// significant returns a mantissa from its first digit other than zero to its last, and counts the digits in that.
func significant(mantissa []byte) (digits []byte, count int) {
	for len(mantissa) > 0 && mantissa[0] <= '0' { // The signs and the point sort below the digits.
		mantissa = mantissa[1:]
	}
	for len(mantissa) > 0 && mantissa[len(mantissa)-1] <= '0' {
		mantissa = mantissa[:len(mantissa)-1]
	}
	if bytes.IndexByte(mantissa, '.') >= 0 {
		return mantissa, len(mantissa) - 1
	}
	return mantissa, len(mantissa)
}

// cutExponent splits a number before its E, if it has one.
func cutExponent(plain []byte) (mantissa, exponent []byte) {
	for i := len(plain) - 2; i >= max(1, len(plain)-len("E+000000")) && plain[i] != '.'; i-- {
		if plain[i]|0x20 == 'e' {
			return plain[:i], plain[i:]
		}
	}
	return plain, nil
}

func isDigits(text []byte) bool { return cell.IsInteger(text) && text[0] >= '0' }

// printsAs reports whether value, written with the given precision, has these digits. A point among them is ignored.
func printsAs(value float64, digits []byte, precision int) bool {
	var scratch [64]byte
	printed, _ := cutExponent(strconv.AppendFloat(scratch[:0], math.Abs(value), 'e', precision, 64))
	before, after, _ := bytes.Cut(digits, []byte("."))
	if len(printed) > 1 {
		printed = append(printed[:1], printed[2:]...)
	}
	rest, ok := bytes.CutPrefix(printed, before)
	return ok && bytes.Equal(rest, after)
}

// commaPlaces returns the number of digits after the comma of a cell such as 10,10, or 0 for any other.
// padded is set if they end in a zero that only a fixed number of decimals would explain.
func commaPlaces(text []byte) (places int, padded bool) {
	before, after, _ := bytes.Cut(text, []byte(","))
	if !isDigits(after) || !isDigits(before) {
		return 0, false
	}
	return min(len(after), 63), len(after) > 1 && after[len(after)-1] == '0'
}

// suspicions is the part of the evidence that speaks against reading a column as numbers.
type suspicions struct {
	// These hold the first cell of their kind, or are empty.
	code, long, list, padded, pointed string

	// items has bit n set if a cell could be a list of n ids of three digits. notList is set by any other with groups.
	items   uint64
	notList bool
	// places has bit n set if a cell has n digits after a comma.
	places uint64
}

func keepFirst(sample *string, text []byte) {
	if *sample == "" {
		*sample = string(text)
	}
}

// seeMarks takes account of the commas and points in a number.
func (s *suspicions) seeMarks(text []byte) {
	if bytes.IndexByte(text, ',') < 0 {
		if s.pointed == "" && bytes.IndexByte(text, '.') >= 0 {
			s.pointed = string(text)
		}
		s.notList = s.notList || !cell.IsInteger(text)
		return
	}

	if places, padded := commaPlaces(text); places > 0 {
		s.places |= 1 << places
		if padded {
			keepFirst(&s.padded, text)
		}
	}
	commas := bytes.Count(text, []byte(","))
	if len(text) == 4*commas+3 && text[0] > '0' && text[3] == ',' && !bytes.Contains(text, []byte(",0")) {
		s.items |= 1 << min(commas+1, 63)
		keepFirst(&s.list, text)
	} else {
		s.notList = true
	}
}

func (s *suspicions) merge(later *suspicions) {
	s.code = cmp.Or(s.code, later.code)
	s.long = cmp.Or(s.long, later.long)
	s.list = cmp.Or(s.list, later.list)
	s.padded = cmp.Or(s.padded, later.padded)
	s.pointed = cmp.Or(s.pointed, later.pointed)
	s.items |= later.items
	s.notList = s.notList || later.notList
	s.places |= later.places
}

// mayBeLists reports whether every cell with commas could be a list such as 101,102.
func (s *suspicions) mayBeLists() bool { return s.items != 0 && !s.notList }

// areLists reports whether the lists differ in length by two or more. Amounts that are a million times
// apart would hardly all start with a full group.
func (s *suspicions) areLists() bool {
	return s.mayBeLists() && bits.Len64(s.items)-1-bits.TrailingZeros64(s.items) >= 2
}

// mayBePairs reports whether 10,10 stands beside 10,1. No format of numbers writes both.
func (s *suspicions) mayBePairs() bool { return s.padded != "" && bits.OnesCount64(s.places) > 1 }

var keepAsText = fault.Option("column_types", "") + " keeps it as text"

// suspicion returns why a column that is read as numbers, in the given one of the style's locales, may be misread.
func (e *Evidence) suspicion(s *Style, chosen int) string {
	list := func(cell, decimal string) string {
		return fmt.Sprintf("%q may be a list. %s, and %s confirms the numbers",
			cell, keepAsText, fault.Option("decimal", strconv.Quote(decimal)))
	}
	mayBeGrouped := e.notNumber>>commaNumbers&1 == 0 && e.fractional == 1<<plainNumbers|1<<groupedNumbers
	switch suspect := &e.suspect; {
	case suspect.code != "":
		return fmt.Sprintf("%q may be a code. %s", suspect.code, keepAsText)
	case suspect.long != "":
		return fmt.Sprintf("%q has more digits than a double holds. "+
			fault.Option("column_types", "")+" reads it as a decimal", suspect.long)
	case s.base.Given:
	case chosen == groupedNumbers && suspect.mayBeLists():
		return list(suspect.list, ".")
	case chosen == commaNumbers && suspect.mayBePairs():
		return list(suspect.padded, ",")
	case chosen == plainNumbers && mayBeGrouped && s.Delimiter == ';' && s.Leaning == 0:
		return fmt.Sprintf("the point in %q may stand between thousands. "+fault.Option("decimal", `","`)+
			" reads it so, and "+fault.Option("decimal", `"."`)+" confirms the fraction", suspect.pointed)
	}
	return ""
}
