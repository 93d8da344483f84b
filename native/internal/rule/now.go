package rule

import (
	"math/big"
	"time"

	"basalticred/native/internal/cell"
)

// now binds now() and current_date.
func (b *binder) now(n *node) *operand {
	now := b.set.options.Now
	if now.IsZero() {
		fail(n.pos, "%s has no value in this call", n.op)
	}
	like := operand{class: classExact, dim: dimInstant, adapts: true}
	if n.op == opToday {
		like.isDate, like.loose = true, true
		return exactConstant(like, opToday, big.NewRat(now.Truncate(24*time.Hour).Unix(), 1))
	}
	like.zone = "UTC"
	return exactConstant(like, "now()", cell.Time{Seconds: now.Unix(), Nanos: int64(now.Nanosecond())}.Exact())
}

// adapted returns o as it meets other. Where only one of two instants has a zone, now() becomes the time in UTC,
// and a date such as current_date begins in the other's zone, as a literal does.
func adapted(o, other *operand, pos int) *operand {
	if !o.adapts || other.dim != dimInstant || (o.zone == "") == (other.zone == "") || o.zone == "" && other.adapts {
		return o
	}
	var changed *operand
	if o.zone != "" {
		changed = wallClock(o, pos)
	} else {
		changed = inZone(o, other.zone, true, pos)
	}
	if o.single != nil {
		return fold(changed)
	}
	return changed
}
