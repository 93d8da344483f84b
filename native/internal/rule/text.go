package rule

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// textAgainstLiteral decides what text is compared as. An unquoted number, date, time or boolean has the cells
// read as one. Anything else is equal to the same bytes, but has its own order if it spells a value.
func (b *binder) textAgainstLiteral(wanted order, subject *operand, n *node) test {
	if n.op == opBare && len(n.args) > 0 && (n.args[0].op == "TRUE" || n.args[0].op == "FALSE") {
		n = n.args[0]
	}
	switch {
	case isUUIDLiteral(subject, n):
		id, ok := cell.UUID([]byte(n.text))
		if !ok {
			mismatch(n, subject, "Write a UUID such as '123e4567-e89b-12d3-a456-426614174000'")
		}
		return againstText(wanted, subject, id[:])
	case n.op == opTime && wanted.isEquality() && !isMoment(n.text): // 1234-56-78 is a part number.
	case n.op == opTime:
		return b.againstMoment(wanted, subject, n)
	case n.op != opText && n.op != opBare:
		return b.againstOperand(wanted, subject, b.operand(n), n)
	case !wanted.isEquality():
		return b.orderAgainstWord(wanted, subject, n)
	case b.standsForDate(subject, n):
		return b.equalsDate(wanted, subject, n)
	}
	return againstText(wanted, subject, []byte(n.text))
}

// isUUIDLiteral also holds against sixteen plain bytes, which the text of a UUID could never equal.
func isUUIDLiteral(subject *operand, n *node) bool {
	_, ok := cell.UUID([]byte(n.text))
	isFixed := subject.stored != nil && subject.stored.ID() == arrow.FIXED_SIZE_BINARY
	return subject.uuid || ok && isFixed && column.Width(subject.stored) == 16
}

// againstText compares by bytes.
func againstText(wanted order, subject *operand, literal []byte) test {
	at := point{domain: domain{kind: pointText, of: subject}, text: literal}
	if !subject.isColumn() {
		holds := func(text []byte) bool { return wanted.accepts(bytes.Compare(text, literal)) }
		return textTest(subject, holds).at(wanted, at)
	}
	return test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		below, above := column.CompareTexts(f.data(subject.slot), literal)
		return outcomes(wanted, below, above), f.values(subject).valid
	}}.at(wanted, at)
}

// isMoment reports whether a literal is a date, a timestamp or a time of day.
func isMoment(text string) bool {
	_, isDate := literalLocale.Time([]byte(text))
	_, clock := literalLocale.ReadClock([]byte(text))
	return isDate || clock.OK()
}

// literalLocale takes what has one meaning everywhere, as a rule must not depend on the options of a file.
var literalLocale cell.Locale

func (b *binder) againstMoment(wanted order, subject *operand, n *node) test {
	text := []byte(n.text)
	if clock, outcome := literalLocale.ReadClock(text); outcome.OK() {
		return exactRange(wanted, b.readAs(subject, formClock, n.pos), clock.Exact())
	}
	t, ok := literalLocale.Time(text)
	if !ok {
		mismatch(n, subject, isoAdvice+", or a time of day such as 08:30")
	}
	as := formInstant
	if t.Zoned {
		as.zone = "UTC"
	}
	return exactRange(wanted, b.readAs(subject, as, n.pos), t.Exact())
}

// orderAgainstWord binds <, <=, > or >= against a literal that is quoted, or bare and no value of the language.
func (b *binder) orderAgainstWord(wanted order, subject *operand, n *node) test {
	text := []byte(n.text)
	_, date := literalLocale.ReadTime(text)
	_, number := literalLocale.ReadNumber(text, new([64]byte))
	_, isExact := cell.Exact(n.text)
	special, isSpecial := nonFinite(n)
	switch {
	case b.isRanked(subject) && !startsWithMonth(n.text): // A date need not be one of the categories.
		return b.rankAgainstLiteral(wanted, subject, n)
	case isMoment(n.text):
		return b.againstMoment(wanted, subject, n)
	case startsWithMonth(n.text):
		return b.againstMonth(wanted, subject, n)
	case strings.HasPrefix(n.text, "P") && isDuration(n.text):
		return b.againstLiteral(wanted, b.readAs(subject, formDuration, n.pos), n)
	case isExact && b.relyOnSpelling(subject).Holds == cell.Numbers: // But for its strays, the column is numeric.
		asNumber := &node{op: opNumber, text: n.text, pos: n.pos}
		return b.againstOperand(wanted, subject, b.operand(asNumber), n)
	case isExact || cell.HasShortYear(text) && strings.Contains(n.text, "."): // A code, or a version such as 1.2.10.
	case date.Recognized() || timeLength(n.text) == len(text) && len(text) > 0:
		mismatch(n, subject, isoAdvice+", or a time of day such as 08:30")
	case n.op == opBare && isSpecial:
		return floatRange(wanted, b.readAs(subject, formNumber, n.pos), special)
	case n.op == opBare && len(n.args) > 0 && (n.args[0].op == "*" || n.args[0].op == "/"):
		return b.againstOperand(wanted, subject, b.operand(n.args[0]), n)
	case n.op == opBare && number.Recognized():
		mismatch(n, subject, "Write a plain number such as 1234.5, or put text in quotes")
	}
	refuseHiddenRanks(subject, n.pos)
	return againstText(wanted, subject, text)
}

// startsWithMonth reports whether text starts as an ISO date does, in the years 1900 to 2099.
func startsWithMonth(text string) bool {
	return hasShape(text, "0000-00") && (text[:2] == "19" || text[:2] == "20")
}

// againstMonth compares with the start of an ISO date, such as '2025-01'. Bytes are in the right order
// for the cells that start likewise, and the others are unknown.
func (b *binder) againstMonth(wanted order, subject *operand, n *node) test {
	months := computed(operand{class: classText}, subject.label, func(f *frame) *values {
		cells := f.values(subject)
		v := readEach(cells, f.rows, func(_ int, text []byte) cell.Outcome {
			return subject.spelling.Locale.Outcome(text, hasShape(mem.String(text), "0000-00"))
		})
		v.text = cells.text
		return v
	})
	if subject.origin != nil {
		b.track(&reading{cells: months, slot: subject.origin.slot, complaint: fmt.Sprintf(
			"could read none or few of the cells of %s as a year and month, and the others break it. "+
				"A whole date in the rule takes other spellings too", subject)})
	}
	return againstText(wanted, months, []byte(n.text))
}

// standsForDate reports whether a quoted literal is a date, against a column that is text only for its strays.
// It fails if the column's dates are unclear.
func (b *binder) standsForDate(subject *operand, n *node) bool {
	if _, ok := cell.ISO([]byte(n.text)); !ok {
		return false
	}
	b.refuseDoubt(subject, cell.Dates, n.pos)
	return subject.spelling.Holds == cell.Dates
}

// equalsDate finds a quoted date in any spelling. It is still a test of text, so other text just differs from it.
func (b *binder) equalsDate(wanted order, subject *operand, n *node) test {
	date := b.againstMoment(equal, subject, n)
	same, at := date.predicate(false), date.point
	at.known = subject
	return test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		holds := same.eval(f)
		if wanted != equal {
			holds.Not()
		}
		return holds, f.values(subject).valid
	}}.at(wanted, at)
}

// uuidText returns a column of UUIDs in their usual text.
func uuidText(ids *operand) *operand {
	return computed(operand{class: classText, origin: ids}, ids.label, func(f *frame) *values {
		v := f.values(ids)
		return &values{valid: v.valid, text: func(row int) []byte { return cell.AppendUUID(nil, v.text(row)) }}
	})
}
