package kernel

import (
	"iter"
	"math/bits"
	"slices"

	"basalticred/native/internal/mem"
)

// A Mask holds one bit per row, least significant first, so its words serve
// as an Arrow bitmap without conversion. Copies of a Mask share its words.
//
// INVARIANT: bits at and beyond rows are zero, so Count need not trim.
type Mask struct {
	words []uint64
	rows  int
}

// NewMask returns a mask with no bit set.
func NewMask(rows int) Mask { return Mask{make([]uint64, (rows+63)/64), rows} }

// Filled returns a mask with every bit equal to value.
func Filled(rows int, value bool) Mask {
	m := NewMask(rows)
	if value {
		m.Not()
	}
	return m
}

// MaskOf returns a mask of the rows for which test is true.
func MaskOf(rows int, test func(row int) bool) Mask {
	m := NewMask(rows)
	for i := range m.words {
		var found uint64
		for row := i * 64; row < min(i*64+64, rows); row++ {
			found |= Bit(test(row)) << (row & 63)
		}
		m.words[i] = found
	}
	return m
}

// FromBitmap copies rows bits of an Arrow bitmap, starting at bit offset.
func FromBitmap(bitmap []byte, offset, rows int) Mask {
	m, whole := NewMask(rows), 0
	if offset%8 == 0 {
		whole = rows / 8 * 8
		copy(m.Bytes(), bitmap[offset/8 : len(bitmap) : len(bitmap)][:whole/8])
	}
	m.Paste(whole, bitmap, offset+whole, rows-whole)
	return m
}

// IsNil reports whether m is the zero Mask, which stands for "no nulls" where a validity mask is expected.
func (m Mask) IsNil() bool { return m.words == nil }

// Rows returns the number of bits.
func (m Mask) Rows() int { return m.rows }

// Words returns the bits. A caller that writes to them must keep the invariant.
func (m Mask) Words() []uint64 { return m.words }

// Bytes returns the bits as an Arrow bitmap.
func (m Mask) Bytes() []byte { return mem.Cast[byte](m.words) }

// Clone returns a mask with words of its own.
func (m Mask) Clone() Mask { return Mask{slices.Clone(m.words), m.rows} }

// Has reports whether the row's bit is set.
func (m Mask) Has(row int) bool { return m.words[row>>6]>>(row&63)&1 != 0 }

// Allows is Has for a validity mask: the zero Mask allows every row.
func (m Mask) Allows(row int) bool { return m.words == nil || m.Has(row) }

// Set sets the row's bit.
func (m Mask) Set(row int) { m.words[row>>6] |= 1 << (row & 63) }

// Clear clears the row's bit.
func (m Mask) Clear(row int) { m.words[row>>6] &^= 1 << (row & 63) }

// Count returns the number of set bits.
func (m Mask) Count() int {
	n := 0
	for _, word := range m.words {
		n += bits.OnesCount64(word)
	}
	return n
}

// CountRange returns the number of set bits in [from, to).
func (m Mask) CountRange(from, to int) int {
	if from == to {
		return 0
	}
	words := m.words[from>>6 : (to+63)>>6]
	return Mask{words: words}.Count() -
		bits.OnesCount64(words[0]&(1<<(from&63)-1)) -
		bits.OnesCount64(words[len(words)-1]>>((to-1)&63)>>1)
}

// Not flips every bit of m, and returns m.
func (m Mask) Not() Mask {
	for i, word := range m.words {
		m.words[i] = ^word
	}
	if tail := m.rows & 63; tail != 0 {
		m.words[len(m.words)-1] &= 1<<tail - 1
	}
	return m
}

// And clears the bits of m that other lacks, and returns m. The zero Mask clears none.
func (m Mask) And(other Mask) Mask {
	words := m.words[:len(other.words)]
	for i, word := range other.words {
		words[i] &= word
	}
	return m
}

// AndNot clears the bits of m that other has, and returns m.
func (m Mask) AndNot(other Mask) Mask {
	words := m.words[:len(other.words)]
	for i, word := range other.words {
		words[i] &^= word
	}
	return m
}

// Or sets the bits of m that other has, and returns m.
func (m Mask) Or(other Mask) Mask {
	words := m.words[:len(other.words)]
	for i, word := range other.words {
		words[i] |= word
	}
	return m
}

// SetRange sets the bits in [from, to).
func (m Mask) SetRange(from, to int) {
	if from >= to {
		return
	}
	words := m.words[from>>6 : (to+63)>>6]
	head, tail := ^uint64(0)<<(from&63), ^uint64(0)>>(-to&63)
	if len(words) == 1 {
		words[0] |= head & tail
		return
	}
	words[0] |= head
	for i := 1; i < len(words)-1; i++ {
		words[i] = ^uint64(0)
	}
	words[len(words)-1] |= tail
}

// Paste sets the bits from at on that are set among n bits of bitmap, starting at bit offset.
func (m Mask) Paste(at int, bitmap []byte, offset, n int) {
	_ = bitmap[: (offset+n+7)/8 : len(bitmap)]
	for n > 0 {
		step := min(n, 56)
		m.put(at, load64(bitmap, offset>>3)>>(offset&7)&(1<<step-1))
		at, offset, n = at+step, offset+step, n-step
	}
}

// put sets the bits of word, shifted to start at row at.
func (m Mask) put(at int, word uint64) {
	m.words[at>>6] |= word << (at & 63)
	if spill := word >> 1 >> (63 - at&63); spill != 0 {
		m.words[at>>6+1] |= spill
	}
}

// Ones yields the rows whose bit is set.
func (m Mask) Ones() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range m.words {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// Runs yields each stretch [from, to) of set bits.
func (m Mask) Runs() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		from, carry := 0, uint64(0)
		for i, word := range m.words {
			for edges := word ^ (word<<1 | carry); edges != 0; edges &= edges - 1 {
				bit := bits.TrailingZeros64(edges)
				if word>>bit&1 != 0 {
					from = i<<6 + bit
				} else if !yield(from, i<<6+bit) {
					return
				}
			}
			carry = word >> 63
		}
		if carry != 0 {
			yield(from, m.rows)
		}
	}
}

// Extract returns the bits of m at the rows that keep has, packed together.
func (m Mask) Extract(keep Mask) Mask {
	packed, whole := make([]uint64, len(m.words)), len(m.words)&^3
	current().extract(packed, m.words, keep.words[:whole])
	extract(packed[whole:], m.words[whole:], keep.words[whole:len(m.words)])

	// The words are joined in place, as no more is written than has been read.
	var pending uint64
	var rows uint
	for i, word := range packed {
		next := rows + uint(bits.OnesCount64(keep.words[i]))
		pending |= word << (rows & 63)
		packed[rows>>6] = pending
		full := -uint64(next>>6 - rows>>6)
		pending = pending&^full | word>>1>>(^rows&63)
		rows = next
	}
	if rows&63 != 0 {
		packed[rows>>6] = pending
	}
	return Mask{packed[:(rows+63)/64], int(rows)}
}
