package keys

import (
	"math"
	"math/bits"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
)

// A Set holds the keys of a pile in memory. Any number of workers may look them up at once.
type Set struct {
	// Keys that are one word are in dense, by their distance from least, if they lie close enough together.
	// Otherwise their hashes are in sparse, where 0 is a free slot.
	dense   []uint64
	least   int64
	sparse  []uint64
	hasZero bool

	others table
}

// SetSize returns the most bytes that a Set of the pile takes.
func (p *Pile) SetSize() int64 {
	tailBytes := p.Size() - int64(len(p.Segments))*indexSize - p.Records*recordSize
	if tailBytes == 0 {
		return 8 * sparseSlots(p.Records)
	}
	if size := tableSize(p.Records) + 2*tailBytes; size <= maxTableSize {
		return size
	}
	return math.MaxInt64 / 2
}

func sparseSlots(keys int64) int64 { return 1 << bits.Len64(uint64(2*keys)) }

// NewSet reads a pile into a set, which lasts as long as the area.
func NewSet(area *spill.Area, pile Pile) (*Set, error) {
	s := &Set{}
	area.OnClose(s.release)

	// The first reading finds how far apart the integers lie, which decides how they are held.
	var integers int64
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	err := pile.readAll(area, func(records []record, t tails) {
		for _, r := range records {
			if t.next() == nil {
				n := int64(unmix(r.hash))
				integers, least, greatest = integers+1, min(least, n), max(greatest, n)
			}
		}
	})
	if err != nil {
		return nil, err
	}

	if words := uint64(greatest-least)/64 + 1; integers > 0 && words <= uint64(sparseSlots(integers)) {
		s.dense, s.least = mem.Zeroed[uint64](int(words)), least
	} else {
		s.sparse = mem.Zeroed[uint64](int(sparseSlots(integers)))
	}
	s.others.reset(int(pile.Records - integers))
	return s, pile.readAll(area, func(records []record, t tails) {
		for _, r := range records {
			s.add(r, t.next())
		}
	})
}

func (s *Set) add(r record, tail []byte) {
	switch {
	case tail != nil:
		s.others.add(r, tail)
	case s.dense != nil:
		at := unmix(r.hash) - uint64(s.least)
		s.dense[at>>6] |= 1 << (at & 63)
	case r.hash == 0:
		s.hasZero = true
	default:
		s.sparse[s.slotOf(r.hash)] = r.hash
	}
}

// slotOf goes by the top of the hash, so that a pile is added from one end of the slots to the other.
func (s *Set) slotOf(hash uint64) uint64 {
	size := uint64(len(s.sparse))
	at, _ := bits.Mul64(hash, size)
	for s.sparse[at] != 0 && s.sparse[at] != hash {
		at = (at + 1) & (size - 1)
	}
	return at
}

func (s *Set) hasInteger(n int64) bool {
	if s.dense != nil {
		at := uint64(n - s.least)
		return at>>6 < uint64(len(s.dense)) && s.dense[at>>6]>>(at&63)&1 != 0
	}
	hash := mix(uint64(n))
	return s.sparse[s.slotOf(hash)] != 0 || hash == 0 && s.hasZero
}

// Contains returns the rows whose key is in the set. It says anything of a key with a null in it.
func (s *Set) Contains(values Values) kernel.Mask {
	if columns := values.integers(); len(columns) == 1 {
		return s.containsIntegers(columns[0])
	}
	var scratch []byte
	return kernel.MaskOf(values.Rows, func(row int) bool {
		var hash uint64
		if hash, scratch = values.identify(scratch[:0], row); len(scratch) == 0 {
			return s.hasInteger(int64(unmix(hash)))
		}
		found, _ := s.others.find(hash, scratch)
		return found != nil
	})
}

func (s *Set) containsIntegers(integers []int64) kernel.Mask {
	found := kernel.NewMask(len(integers))
	for w := range found.Words() {
		rows := integers[w<<6 : min(w<<6+64, len(integers))]
		if s.dense != nil {
			found.Words()[w] = s.denseWord(rows)
		} else {
			found.Words()[w] = s.sparseWord(rows)
		}
	}
	return found
}

func (s *Set) denseWord(integers []int64) (word uint64) {
	for i, n := range integers {
		if at := uint64(n - s.least); at>>6 < uint64(len(s.dense)) {
			word |= s.dense[at>>6] >> (at & 63) & 1 << (i & 63)
		}
	}
	return word
}

// sparseWord looks at the first slots of every key without a branch, so that the cache misses overlap.
// Few keys are further on, or absent.
func (s *Set) sparseWord(integers []int64) (word uint64) {
	var hashes, firsts [64]uint64
	size := uint64(len(s.sparse))
	for i, n := range integers {
		hashes[i&63] = mix(uint64(n))
		at, _ := bits.Mul64(hashes[i&63], size)
		firsts[i&63] = s.sparse[at]
	}
	for i, hash := range hashes[:len(integers)] {
		at, _ := bits.Mul64(hash, size)
		nearest := min(firsts[i]^hash, s.sparse[(at+1)&(size-1)]^hash, s.sparse[(at+2)&(size-1)]^hash)
		if nearest == 0 && hash != 0 || s.hasInteger(integers[i]) {
			word |= 1 << (i & 63)
		}
	}
	return word
}

func (s *Set) release() {
	mem.Put(s.dense)
	mem.Put(s.sparse)
	s.others.release()
}
