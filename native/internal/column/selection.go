package column

import (
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A Selection is a set of rows, to be taken from any number of columns.
type Selection struct {
	Mask  kernel.Mask
	Count int
	// rows lists the set bits when they are few, as fetching those beats passing over the rest.
	rows []uint32
}

// A selection with less than one row in this many is sparse.
const sparseBelow = 8

// Select returns the selection of the rows of m.
func Select(m kernel.Mask) *Selection {
	s := &Selection{Mask: m, Count: m.Count()}
	if s.Count*sparseBelow < m.Rows() {
		s.rows = make([]uint32, s.Count, s.Count+mem.Slack/4)
		kernel.Positions(s.rows, m)
	}
	return s
}

// All returns the selection of every one of so many rows.
func All(rows int) *Selection { return &Selection{Mask: kernel.Filled(rows, true), Count: rows} }

// isAll reports whether every row is selected.
func (s *Selection) isAll() bool { return s.Count == s.Mask.Rows() }

// Bits returns the selected bits of m. The zero Mask gives the zero Mask.
func (s *Selection) Bits(m kernel.Mask) kernel.Mask {
	if m.IsNil() || s.isAll() {
		return m
	}
	if s.Count*64 < s.Mask.Rows() { // Most words of the mask have no row.
		return kernel.MaskOf(s.Count, func(i int) bool { return m.Allows(int(s.rows[i])) })
	}
	return m.Extract(s.Mask)
}

// pickInto copies the selected values to dst, which has s.Count of them. It may overwrite spare capacity.
func pickInto[T any](dst, values []T, s *Selection) {
	switch {
	case s.isAll():
		copy(dst, values)
	case s.rows != nil:
		kernel.Gather(dst, values[:s.Mask.Rows()], s.rows)
	default:
		kernel.Compress(dst, values, s.Mask)
	}
}

// Pick returns the selected values in a new block.
func Pick[T any](values []T, s *Selection) []T {
	picked := mem.Get[T](s.Count)
	pickInto(picked, values, s)
	return picked
}

// PickBytes is pickInto for values of any width.
func PickBytes(dst, raw []byte, width int, s *Selection) {
	switch width {
	case 4:
		pickInto(mem.Cast[uint32](dst), mem.Cast[uint32](raw), s)
	case 8:
		pickInto(mem.Cast[uint64](dst), mem.Cast[uint64](raw), s)
	case 16:
		pickInto(mem.Cast[int128](dst), mem.Cast[int128](raw), s)
	default:
		for from, to := range s.Mask.Runs() {
			dst = dst[copy(dst, raw[from*width:to*width]):]
		}
	}
}
