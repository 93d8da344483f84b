package keys

import (
	"math/bits"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
)

// A Sieve lets through every key of a pile, and few others. It is a Bloom filter with three bits in one word a key.
// Any number of workers may use it at once.
type Sieve struct {
	words []uint64
}

// NewSieve makes a sieve of at most so many bytes, which lasts as long as the area.
func NewSieve(area *spill.Area, pile Pile, maxBytes int64) (*Sieve, error) {
	s := &Sieve{mem.Zeroed[uint64](int(min(pile.Records/2, maxBytes/8) + 1))}
	area.OnClose(func() { mem.Put(s.words) })
	reader, err := openPile(area, pile, 0, Partitions)
	defer reader.release()

	var buffer []byte
	defer func() { mem.Put(buffer) }()
	for partition := 0; partition < Partitions && err == nil; partition++ {
		err = reader.each(partition, &buffer, func(records []record, _ tails) error {
			for _, r := range records {
				word, pattern := s.place(r.hash)
				*word |= pattern
			}
			return nil
		})
	}
	return s, err
}

func (s *Sieve) place(hash uint64) (word *uint64, pattern uint64) {
	at, _ := bits.Mul64(hash, uint64(len(s.words)))
	return &s.words[at], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (s *Sieve) has(hash uint64) bool {
	word, pattern := s.place(hash)
	return *word&pattern == pattern
}

// Passes returns the rows whose key may be in the pile. It says anything of a key with a null in it.
func (s *Sieve) Passes(values Values) kernel.Mask {
	if columns := values.integers(); len(columns) == 1 {
		passed := kernel.NewMask(values.Rows)
		for row, n := range columns[0] {
			if s.has(mix(uint64(n))) {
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
