package keys

import (
	"math/bits"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
)

// A Sieve lets through every key of a pile, and few others. It is a Bloom filter with three bits in one word a key,
// which fits in the cache for a pile of a night's size. Any number of workers may use it at once.
type Sieve struct {
	words []uint64
	// hashes, if there is room, holds those of the pile, so that most chunks have no key at all that passes.
	hashes *Set
}

// NewSieve makes a sieve of at most so many bytes, which lasts as long as the area.
func NewSieve(area *spill.Area, pile Pile, maxBytes int64) (*Sieve, error) {
	s := &Sieve{words: mem.Zeroed[uint64](int(min(pile.Records/4, maxBytes/8) + 1))}
	area.OnClose(func() { mem.Put(s.words) })
	if slots := sparseSlots(pile.Records); 8*(slots+int64(len(s.words))) <= maxBytes {
		s.hashes = &Set{sparse: mem.Zeroed[uint64](int(slots))}
		area.OnClose(s.hashes.release)
	}

	return s, pile.readAll(area, func(records []record, _ tails) {
		for _, r := range records {
			word, pattern := s.place(r.hash)
			if *word |= pattern; s.hashes != nil {
				s.hashes.add(r, nil)
			}
		}
	})
}

func (s *Sieve) place(hash uint64) (word *uint64, pattern uint64) {
	at, _ := bits.Mul64(hash, uint64(len(s.words)))
	return &s.words[at], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (s *Sieve) has(hash uint64) bool {
	word, pattern := s.place(hash)
	return *word&pattern == pattern && (s.hashes == nil || s.hashes.hasInteger(int64(unmix(hash))))
}

// Passes returns the rows whose key may be in the pile. It says anything of a key with a null in it.
func (s *Sieve) Passes(values Values) kernel.Mask {
	if columns := values.integers(); len(columns) == 1 {
		passed := kernel.NewMask(values.Rows)
		for row, n := range columns[0] {
			hash := mix(uint64(n))
			if word, pattern := s.place(hash); *word&pattern == pattern && s.has(hash) { // Few get to the call.
				passed.Set(row)
			}
		}
		return passed
	}

	var scratch []byte
	return kernel.MaskOf(values.Rows, func(row int) bool {
		var hash uint64
		hash, scratch = values.identify(scratch[:0], row)
		return s.has(hash)
	})
}
