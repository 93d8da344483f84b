package task

// Starting a goroutine on another core takes as long as handling a few thousand values.
const minSpreadValues = 64 << 10

// CanSpread reports whether Spread is likely to speed up the work on a chunk of this size.
func (r *Run) CanSpread(rows, columns int) bool {
	return columns > 1 && rows*columns >= minSpreadValues && len(r.slots) < cap(r.slots) && r.Workers > 1
}

// Spread is Each for a worker that has a slot. It borrows those that are free, which they are when a call has fewer
// parts left than workers. fn must wait for no other piece, and its results must not depend on who calls it.
func (r *Run) Spread(n int, fn func(i int) error) error {
	atOnce := 1
	for atOnce < min(n, r.Workers) && r.borrowSlot() {
		defer func() { <-r.slots }()
		atOnce++
	}
	return Each(r.Context, atOnce, n, fn)
}

func (r *Run) borrowSlot() bool {
	select {
	case r.slots <- struct{}{}:
		return true
	default:
		return false
	}
}
