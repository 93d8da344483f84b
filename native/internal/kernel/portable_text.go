package kernel

import (
	"bytes"
	"math"
	"math/bits"
)

const eachByte = 0x0101010101010101

// parseCell takes the eight bytes at the start of a cell as one word, and so has
// no branch on the number's length, which a processor could not predict. It
// returns the digits as an integer, and how many of them follow a point.
func parseCell(data []byte, bounds []uint32, pointAllowed bool) (digits, negative uint64, places int, ok bool) {
	start := bounds[0] + 1
	word := load64(data[:cap(data)], int(start))
	size := uint(bounds[1] - start)
	negative = Bit(byte(word) == '-')
	ok = size <= 8

	// Drop the sign, and turn digits into their values. A zero before another digit is refused.
	word = word>>(8*negative) ^ '0'*eachByte
	size -= uint(negative)
	ok = ok && int(size) > 0 && (size == 1 || word&0xf0ff != 0)

	// Shift out what follows the cell, which leaves zeros before its first digit.
	word <<= (64 - 8*size) & 63

	// Take out the first point, by moving the digits before it up a byte. A second one then fails AllDigits.
	points := word ^ ('.'^'0')*eachByte
	if point := (points - eachByte) &^ points & (0x80 * eachByte); point != 0 && pointAllowed {
		at := bits.TrailingZeros64(point) &^ 7
		before := uint64(1)<<at - 1
		word, places = word&before<<8|word&^(before<<8|0xff), 7-at/8
		ok = ok && places > 0
	}
	return JoinDigits(word), negative, places, ok && AllDigits(word)
}

func parseInts(dst []int64, data []byte, bounds []uint32, stride int) (refused uint64) {
	for i := range dst {
		digits, negative, _, ok := parseCell(data, bounds[i*stride:], false)
		dst[i] = int64(digits ^ -negative + negative)
		refused |= Bit(!ok) << i
	}
	return refused
}

var powersOfTen = [8]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

func parseFloats(dst []float64, data []byte, bounds []uint32, stride int) (refused uint64) {
	for i := range dst {
		digits, negative, places, ok := parseCell(data, bounds[i*stride:], true)
		value := float64(int64(digits)) / powersOfTen[places&7] // Both are exact, so this rounds correctly.
		dst[i] = math.Float64frombits(math.Float64bits(value) | negative<<63)
		refused |= Bit(!ok) << i
	}
	return refused
}

func survey(text []byte, newline byte) (newlines int, plain bool) {
	var all uint64
	for i := 0; i < len(text); i += 8 {
		all |= load64(text, i)
	}
	plain = all&(0x80*eachByte) == 0 && bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\r') < 0
	return bytes.Count(text, []byte{newline}), plain
}
