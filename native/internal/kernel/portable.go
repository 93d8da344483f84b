package kernel

import "math/bits"

var portable = set{
	name:        "portable",
	within32:    within[uint32],
	within64:    within[uint64],
	between32:   between[float32],
	between64:   between[float64],
	lookup:      lookup,
	match:       match,
	compress32:  compress[uint32],
	compress64:  compress[uint64],
	expand32:    expand[uint32],
	expand64:    expand[uint64],
	gather32:    gather[uint32],
	gather64:    gather[uint64],
	positions:   positions,
	extract:     extract,
	parseInts:   parseInts,
	parseFloats: parseFloats,
	survey:      survey,
	largest:     largest,
	pack:        pack,
	// Runs.Read decodes whatever this leaves, so doing nothing is correct.
	decodeRuns: func([]uint32, []byte, int) (int, int) { return 0, 0 },

	unsnappy:      func(_, _ []byte) bool { return false }, // The caller then uses a general decoder.
	joinSpans:     joinSpans,
	gatherTexts32: gatherTexts[int32],
	gatherTexts64: gatherTexts[int64],
}

// word returns the values that word i of a mask stands for.
func word[T any](values []T, i int) []T { return values[i*64 : min(i*64+64, len(values))] }

// Bit returns 1 or 0, and compiles to no branch.
func Bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func within[T Unsigned](dst []uint64, values []T, low, span T) {
	for i := range dst {
		var found uint64
		for j, value := range word(values, i) {
			found |= Bit(value-low <= span) << (j & 63)
		}
		dst[i] = found
	}
}

func between[T float32 | float64](dst []uint64, values []T, low, high T) {
	for i := range dst {
		var found uint64
		for j, value := range word(values, i) {
			found |= Bit(value >= low) & Bit(value <= high) << (j & 63)
		}
		dst[i] = found
	}
}

func lookup(dst []uint64, codes []uint32, table *Table) {
	for i := range dst {
		var found uint64
		for j, code := range word(codes, i) {
			found |= uint64(table.bytes[code]) << (j & 63)
		}
		dst[i] = found
	}
}

func match(dst []uint64, text []byte, a, b byte) {
	// equal has bit i set if byte i of eight is c.
	equal := func(eight uint64, c byte) uint64 {
		const low7 = 0x7f7f7f7f7f7f7f7f
		x := eight ^ 0x0101010101010101*uint64(c)
		return ^(x&low7 + low7 | x | low7) >> 7 * 0x0102040810204080 >> 56
	}
	for i := range dst {
		var found uint64
		part := word(text, i)
		for j := 0; j < len(part); j += 8 {
			eight := load64(part, j)
			found |= (equal(eight, a) | equal(eight, b)) << (j & 63)
		}
		dst[i] = found & (1<<len(part) - 1)
	}
}

func compress[T any](dst, src []T, mask []uint64) {
	n := 0
	for i, keep := range mask {
		for ; keep != 0; keep &= keep - 1 {
			dst[n] = src[i*64+bits.TrailingZeros64(keep)]
			n++
		}
	}
}

func expand[T any](dst, src []T, mask []uint64, fill T) {
	n := 0
	for row := range dst {
		dst[row] = fill
		if mask[row>>6]>>(row&63)&1 != 0 {
			dst[row] = src[n]
			n++
		}
	}
}

func gather[T any](dst, table []T, codes []uint32) {
	dst = dst[:len(codes)]
	for i, code := range codes {
		dst[i] = table[code]
	}
}

func positions(dst []uint32, mask []uint64) {
	n := 0
	for i, set := range mask {
		for ; set != 0; set &= set - 1 {
			dst[n] = uint32(i*64 + bits.TrailingZeros64(set))
			n++
		}
	}
}

func extract(dst, src, mask []uint64) {
	for i, keep := range mask {
		packed := src[i] & keep
		// Close each gap, from the top down.
		for gaps := ^keep; gaps != 0 && packed != 0; {
			below := uint64(1)<<(bits.Len64(gaps)-1) - 1
			packed, gaps = packed&below|packed>>1&^below, gaps&below
		}
		dst[i] = packed
	}
}

func largest(codes []uint32) uint32 {
	var most uint32
	for _, code := range codes {
		most = max(most, code)
	}
	return most
}

// pack writes whole groups of eight codes, each width bits wide.
func pack(dst []byte, codes []uint32, width int) {
	var pending uint64
	filled, n := 0, 0
	for _, code := range codes {
		pending |= uint64(code) << (filled & 63)
		filled += width
		if filled >= 32 {
			_ = dst[n+3]
			dst[n] = byte(pending)
			dst[n+1] = byte(pending >> 8)
			dst[n+2] = byte(pending >> 16)
			dst[n+3] = byte(pending >> 24)
			pending >>= 32
			filled -= 32
			n += 4
		}
	}
	for ; filled > 0; filled, n = filled-8, n+1 {
		dst[n], pending = byte(pending), pending>>8
	}
}
