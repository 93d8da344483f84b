package rule

import (
	"math/big"
	"time"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
)

// An instant that has a zone shows its date and time on the clocks of that zone.

// Package time reckons no further than this many seconds from 1970, which is a billion years.
const maxSeconds = 1 << 55

// perSecond returns the integers that fn makes of an exact operand's whole seconds.
func perSecond(f *frame, o *operand, fn func(seconds int64) (int64, bool)) *values {
	seconds, results := rescale(f.values(o), o.scale, 0, roundDown), make([]int64, f.rows)
	valid := kernel.MaskOf(f.rows, func(row int) (ok bool) {
		if s, fits := seconds.int64(row); fits && seconds.valid.Allows(row) && -maxSeconds < s && s < maxSeconds {
			results[row], ok = fn(s)
		}
		return ok
	})
	return &values{small: results, valid: valid}
}

// shifted returns an instant in another zone, moved by the seconds that shift gives for each.
func shifted(o *operand, zone string, shift func(seconds int64) (int64, bool)) *operand {
	like := operand{class: classExact, dim: dimInstant, scale: o.scale, zone: zone}
	return computed(like, o.label, func(f *frame) *values {
		by := perSecond(f, o, shift)
		moved := integerOps["+"].apply(f.values(o), by.times(cell.Pow10(o.scale)))
		moved.valid = by.valid
		return moved
	})
}

// wallClock returns what the clocks in an instant's zone show.
func wallClock(o *operand, pos int) *operand {
	if o.zone == "" {
		return o
	}
	zone := zoneNamed(o.zone, pos)
	if zone == time.UTC {
		return relabeled(o, operand{class: classExact, dim: dimInstant, scale: o.scale})
	}
	return shifted(o, "", func(seconds int64) (int64, bool) {
		_, offset := time.Unix(seconds, 0).In(zone).Zone()
		return int64(offset), true
	})
}

// inZone returns the instant at which the clocks of a zone show o. A time that they skipped is null, unless lenient
// is set: then it is the moment at which they did.
func inZone(o *operand, name string, lenient bool, pos int) *operand {
	zone := zoneNamed(name, pos)
	return shifted(o, name, func(seconds int64) (int64, bool) {
		t, existed := cell.Time{Seconds: seconds, HasClock: !lenient}.In(zone)
		return t.Seconds - seconds, existed
	})
}

// relabeled returns the values of o under another type.
func relabeled(o *operand, like operand) *operand {
	return computed(like, o.label, func(f *frame) *values { return f.values(o) })
}

// moment binds an argument that is to be a date or time. Text is read in the given form.
func (b *binder) moment(n *node, as form) *operand {
	o := b.value(n)
	if b.holdsCompactDates(o) {
		o = b.digitsOf(o)
	}
	if o.isPlainText() {
		return b.readAs(o, as, n.pos)
	}
	return o
}

var calendarParts = map[string]func(time.Time) int{
	"year":  time.Time.Year,
	"month": func(t time.Time) int { return int(t.Month()) },
	"day":   time.Time.Day,
	"hour":  time.Time.Hour,
}

// calendarPart binds year, month, day, hour and date.
func (b *binder) calendarPart(n *node) *operand {
	as, arg := formInstant, n.args[0]
	if n.op == "hour" {
		as = formClockPart
	}
	o := b.moment(arg, as)
	switch {
	case o.class == classNull:
		return nullOperand()
	case o.class != classExact || o.dim != dimInstant && o.dim != as.dim:
		fail(n.pos, "%s takes a date or timestamp, not %s", n.op, o)
	case arg.op == opText && fold(o).single == nil:
		fail(n.pos, "%s takes a date or timestamp, not %s. %s, and a column's name in backticks", n.op, o, isoAdvice)
	}

	o = wallClock(o, n.pos)
	if n.op == "date" {
		return dateOf(o)
	}
	part := calendarParts[n.op]
	return computed(integerType, "the "+n.op+" of "+o.label, func(f *frame) *values {
		return perSecond(f, o, func(s int64) (int64, bool) { return int64(part(time.Unix(s, 0).UTC())), true })
	})
}

// dateOf returns the day of a time on the wall clock.
func dateOf(wall *operand) *operand {
	return computed(operand{class: classExact, dim: dimInstant, isDate: true}, "a date", func(f *frame) *values {
		return perSecond(f, wall, func(s int64) (int64, bool) { return s - sinceMidnight(s), true })
	})
}

// clockOf returns the time of day of a time on the wall clock.
func clockOf(wall *operand) *operand {
	day := new(big.Int).Mul(big.NewInt(cell.SecondsPerDay), cell.Pow10(wall.scale))
	like := operand{class: classExact, dim: dimClock, scale: wall.scale}
	return computed(like, "a time of day", func(f *frame) *values {
		v := f.values(wall)
		clock := integerOps["-"].apply(v, roundDown.apply(v, filled(day, f.rows)).times(day))
		clock.valid = v.valid
		return clock
	})
}

func sinceMidnight(seconds int64) int64 {
	return (seconds%cell.SecondsPerDay + cell.SecondsPerDay) % cell.SecondsPerDay
}

// clockPartParser reads a time of day, or that of a date or timestamp.
func clockPartParser(locale *cell.Locale) timeParser {
	return func(text []byte) (cell.Time, cell.Outcome) {
		if t, outcome := locale.ReadClock(text); outcome.OK() {
			return t, outcome
		}
		t, outcome := locale.ReadTime(text)
		return cell.Time{Seconds: sinceMidnight(t.Seconds), Nanos: t.Nanos}, outcome
	}
}
