package rule

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
)

// isLiteral reports whether n is a single value, whose meaning may depend on what it meets.
func isLiteral(n *node) bool {
	return slices.Contains([]string{opNumber, opText, opTime, opBare, "INTERVAL", "TRUE", "FALSE"}, n.op)
}

func mismatch(n *node, other *operand, advice string) {
	if n.op == opText && !other.isColumn() {
		advice += ". Quotes make text, so put a column's name in backticks"
	}
	if n.op == opBare {
		advice = cmp.Or(adviceWithin(n.text), advice+". No column has that name either")
	}
	fail(n.pos, "%s cannot be compared with %q. %s", other, n.text, advice)
}

const isoAdvice = "Write a date or timestamp in ISO 8601, such as 2025-01-31 or 2025-01-31T08:00:00"

// exactValue reads a literal as a value of the dimension and zone of other.
func exactValue(n *node, other *operand) *big.Rat {
	text := strings.TrimSpace(n.text)
	switch other.dim {
	case dimInstant:
		t, ok := cell.ISO([]byte(text))
		if !ok {
			mismatch(n, other, isoAdvice)
		}
		if other.zone == "" && t.Zoned {
			mismatch(n, other, "The column has no time zone, so leave out the offset")
		}
		if other.zone != "" {
			if t, ok = t.In(zoneNamed(other.zone, n.pos)); !ok {
				mismatch(n, other,
					"The clocks in "+other.zone+" skipped that time. Write one that existed, or add an offset")
			}
		}
		return t.Exact()
	case dimClock:
		t, outcome := literalLocale.ReadClock([]byte(text))
		if !outcome.OK() {
			mismatch(n, other, "Write a time of day such as 08:30:00")
		}
		return t.Exact()
	case dimDuration:
		seconds, ok := cell.Duration(text)
		if !ok {
			mismatch(n, other, "Write a duration such as INTERVAL '3 hours' or PT3H, in weeks or smaller units")
		}
		return seconds
	}
	value, ok := cell.Exact(text)
	if _, isBool := cell.Bool([]byte(text)); (isBool || n.op == opTime) && other.bounded && other.isColumn() {
		mismatch(n, other, "Write a number, or give the column another type with "+fault.Option("column_types", ""))
	}
	if !ok || n.op == "INTERVAL" {
		mismatch(n, other, "Write a number")
	}
	return value
}

// nonFinite reads the words for infinity and NaN.
func nonFinite(n *node) (float64, bool) {
	value, ok := cell.Float([]byte(strings.TrimSpace(n.text)))
	return value, ok && (math.IsInf(value, 0) || math.IsNaN(value))
}

// constant binds a literal as an operand. other, unless nil, is what it is added to or compared with.
func (b *binder) constant(n *node, other *operand) *operand {
	like := operand{class: classExact, dim: dimNumber, label: "the value"}
	_, clock := literalLocale.ReadClock([]byte(n.text))
	isClock := clock.OK()
	switch {
	case n.op == "INTERVAL":
		like.dim = dimDuration
		if !isDuration(n.text) {
			fail(n.pos, "INTERVAL '%s' is not a duration. Write one such as '3 hours', in weeks or smaller units",
				n.text)
		}
	case n.op == opNumber:
		like.bounded = cell.IsInteger([]byte(n.text))
	case other != nil && other.class == classExact && other.dim != dimNumber && isDuration(n.text) && !isClock:
		like.dim = dimDuration
	case isClock:
		like.dim = dimClock
	case n.op == opTime || timeLength(n.text) > 0:
		like.dim = dimInstant
		if other != nil {
			like.zone, like.loose = other.zone, other.loose
		}
		like.isDate = like.zone == "" && isDateAlone(n.text)
	}
	return exactConstant(like, "the "+string(like.dim)+" "+n.text, exactValue(n, &like))
}
