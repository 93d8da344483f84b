package kernel

import (
	"unsafe"

	"basalticred/native/internal/mem"
)

// Compress copies the values of src at the rows of keep to dst, which has exactly that many.
// It may overwrite spare capacity of dst.
func Compress[T any](dst, src []T, keep Mask) {
	src, whole := src[:keep.rows], keep.rows/64
	switch size := unsafe.Sizeof(src[0]); {
	case size == 4 && hasSlack(dst):
		current().compress32(mem.Cast[uint32](dst), mem.Cast[uint32](src), keep.words[:whole])
	case size == 8 && hasSlack(dst):
		current().compress64(mem.Cast[uint64](dst), mem.Cast[uint64](src), keep.words[:whole])
	default:
		whole = 0
	}
	tail := keep.words[whole:]
	compress(dst[len(dst)-Mask{words: tail}.Count():], src[whole*64:], tail)
}

// Expand spreads src over the rows of present, in order, and gives the other rows fill.
func Expand[T any](dst, src []T, present Mask, fill T) {
	dst = dst[:present.rows]
	src = src[:present.Count():cap(src)]
	whole := present.rows / 64
	switch size := unsafe.Sizeof(fill); {
	case size == 4 && hasSlack(src):
		bits := *(*uint32)(unsafe.Pointer(&fill))
		current().expand32(mem.Cast[uint32](dst)[:whole*64], mem.Cast[uint32](src), present.words[:whole], bits)
	case size == 8 && hasSlack(src):
		bits := *(*uint64)(unsafe.Pointer(&fill))
		current().expand64(mem.Cast[uint64](dst)[:whole*64], mem.Cast[uint64](src), present.words[:whole], bits)
	default:
		whole = 0
	}
	tail := present.words[whole:]
	expand(dst[whole*64:], src[len(src)-Mask{words: tail}.Count():], tail, fill)
}

// Gather sets dst[i] to table[codes[i]]. Every code must be in range: the assembly does not check.
func Gather[T any](dst, table []T, codes []uint32) {
	dst, whole := dst[:len(codes)], len(codes)&^63
	switch unsafe.Sizeof(dst[0]) {
	case 4:
		current().gather32(mem.Cast[uint32](dst), mem.Cast[uint32](table), codes[:whole])
	case 8:
		current().gather64(mem.Cast[uint64](dst), mem.Cast[uint64](table), codes[:whole])
	default:
		whole = 0
	}
	gather(dst[whole:], table, codes[whole:])
}

// Positions fills dst, which has exactly m.Count elements, with the rows of m. It may overwrite spare capacity of dst.
func Positions(dst []uint32, m Mask) {
	if hasSlack(dst) {
		current().positions(dst, m.words)
	} else {
		positions(dst, m.words)
	}
}

// Largest returns the greatest of codes, or 0 if there are none.
func Largest(codes []uint32) uint32 {
	whole := len(codes) &^ 63
	return max(current().largest(codes[:whole]), largest(codes[whole:]))
}

// Fill sets every element of dst to value.
func Fill[T any](dst []T, value T) {
	done := min(len(dst), 16)
	for i := range done {
		dst[i] = value
	}
	for ; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
