package keys

import (
	"encoding/binary"
	"math/bits"
)

// A key of integers is one word if they fit. A lone one always does. Of several, each but the last takes six bits
// for its length and then its own bits, from the bottom up, and the last has what is left. The sign is their lowest
// bit.

const lengthBits = 6

type packing struct {
	word uint64
	used int // past 64 if they do not fit
}

func (p packing) with(n int64, isLast bool) packing {
	folded := uint64(n<<1 ^ n>>63)
	length := bits.Len64(folded)
	if !isLast {
		p.word |= uint64(length) << (p.used & 63)
		p.used += lengthBits
	}
	return packing{p.word | folded<<(p.used&63), p.used + length}
}

// pack returns the word for a row of columns of integers.
func pack(columns [][]int64, row int) (word uint64, fits bool) {
	if len(columns) == 1 {
		return uint64(columns[0][row]), true
	}
	var p packing
	for i, column := range columns {
		p = p.with(column[row], i == len(columns)-1)
	}
	return p.word, p.used <= 64
}

// packEncoded is pack for the bytes of a key with so many parts, which need not be integers.
func packEncoded(key []byte, parts int) (word uint64, fits bool) {
	var p packing
	for i := range parts {
		if key[0] != tagInteger {
			return 0, false
		}
		n := int64(binary.LittleEndian.Uint64(key[1:]))
		if parts == 1 {
			return uint64(n), true
		}
		p, key = p.with(n, i == parts-1), key[9:]
	}
	return p.word, p.used <= 64
}

// unpack returns the bytes of the key that a word stands for.
func unpack(word uint64, parts int) (key []byte) {
	if parts == 1 {
		return appendInteger(nil, int64(word))
	}
	for i := range parts {
		folded := word
		if i < parts-1 {
			length := word & (1<<lengthBits - 1)
			folded, word = word>>lengthBits&(1<<length-1), word>>(lengthBits+length)
		}
		key = appendInteger(key, int64(folded>>1)^-int64(folded&1))
	}
	return key
}
