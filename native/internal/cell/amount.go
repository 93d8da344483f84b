package cell

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// OtherGroupMarks stand between groups of digits, and are never a decimal mark.
const OtherGroupMarks = "'\u2019\u00a0\u202f "

// An amount is a number with its sign and unit taken off.
type amount struct {
	digits   []byte
	negative bool
	// unit is a currency sign, a percent sign or 0.
	unit rune
	// pointed is set for a currency sign that is written so only where the point is the decimal mark.
	pointed bool
}

// splitAmount takes apart -$1.00, $-1.00, ($1.00), $(1.00), 4,20 €, 12 % and the like.
// What it cannot place stays in the digits, which then are no number.
func splitAmount(text []byte) amount {
	a := amount{digits: text}
	signed := a.cutSign()
	a.cutUnit()
	if !signed {
		a.cutSign()
	}
	if a.unit == 0 { // Without a unit, (1) and 1- are more often labels.
		return amount{digits: text}
	}
	return a
}

func (a *amount) cutSign() bool {
	for _, sign := range [][2]string{{"-", ""}, {"\u2212", ""}, {"(", ")"}, {"", "-"}, {"+", ""}} {
		rest, before := bytes.CutPrefix(a.digits, []byte(sign[0]))
		rest, after := bytes.CutSuffix(rest, []byte(sign[1]))
		if before && after {
			a.digits, a.negative = bytes.TrimFunc(rest, unicode.IsSpace), sign[0] != "+"
			return true
		}
	}
	return false
}

func (a *amount) cutUnit() {
	// A dollar sign may have its country before it, as in US$ or R$.
	country := len(a.digits) - len(bytes.TrimLeftFunc(a.digits, unicode.IsUpper))
	first, firstSize := utf8.DecodeRune(a.digits[country:])
	last, lastSize := utf8.DecodeLastRune(a.digits)
	switch {
	case isCurrency(first) && (country == 0 || country <= 2 && first == '$'):
		a.digits, a.unit = a.digits[country+firstSize:], first
		a.pointed = country == 0 && strings.ContainsRune("$£¥₹₩", first)
	case isCurrency(last) || last == '%':
		a.digits, a.unit = a.digits[:len(a.digits)-lastSize], last
	}
	a.digits = bytes.TrimFunc(a.digits, unicode.IsSpace)
}

// isCurrency leaves out the cent, which is on another scale than the amounts around it.
func isCurrency(c rune) bool { return unicode.Is(unicode.Sc, c) && c != '¢' }

var (
	pointMarks = Locale{Groups: "," + OtherGroupMarks}
	commaMarks = Locale{Comma: true, Groups: "." + OtherGroupMarks}
)

// readDigits returns the digits of an amount as programs write them.
func (l *Locale) readDigits(a amount, scratch *[64]byte) ([]byte, Outcome) {
	if a.unit != 0 && (len(a.digits) == 0 || !isDigit(a.digits[0]) && a.digits[0] != '.' && a.digits[0] != ',') {
		return nil, Unreadable
	}
	if l.Given || l.Comma || l.Groups != "" {
		if n, ok := l.grouped(a.digits, scratch); ok {
			return n.Plain, Read
		}
		return nil, Unreadable
	}

	byComma, commaFits := commaMarks.grouped(a.digits, scratch)
	byPoint, pointFits := pointMarks.grouped(a.digits, scratch)
	hasComma := bytes.IndexByte(a.digits, ',') >= 0
	switch {
	case pointFits && (!commaFits || byPoint.Value == byComma.Value):
		return byPoint.Plain, Deduced
	case pointFits && (a.pointed && hasComma || a.unit == '%' && !hasComma):
		return byPoint.Plain, Deduced // $1,350 is no price in tenths of a cent, and 1.350% is not over a thousand.
	case commaFits && !pointFits && a.unit != 0:
		byComma, _ = commaMarks.grouped(a.digits, scratch)
		return byComma.Plain, Deduced
	case commaFits && (hasComma || a.unit != 0):
		// Even 12,5 needs the user's word: it may be a list, and a 1.234 beside it would be misread.
		return nil, UnclearMark
	}
	return nil, Unreadable
}

// grouped reads a number with groups of three digits, or with Indian ones.
func (l *Locale) grouped(digits []byte, scratch *[64]byte) (Number, bool) {
	n, ok := number(l.withoutMarks(digits, scratch, false))
	if !ok && strings.Contains(l.Groups, ",") {
		return number((&Locale{Groups: ","}).withoutMarks(digits, scratch, true))
	}
	return n, ok
}
