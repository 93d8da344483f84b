package parquet

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"basalticred/native/internal/mem"
)

// skewedBytes returns bytes of up to so many bits, of which the small ones are commoner.
func skewedBytes(rng *rand.Rand, n, bits int) []byte {
	page := make([]byte, n)
	for i := range page {
		page[i] = byte(rng.IntN(1 + rng.IntN(1<<bits)))
	}
	return page
}

func TestPackedLiteralsAreZstd(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var scratch []byte
	defer func() { mem.Put(scratch) }()
	for _, size := range []int{1, minHuffmanBytes - 1, minHuffmanBytes, 20_000, maxBlockBytes, 2*maxBlockBytes + 5} {
		for _, bits := range []int{0, 1, 4, 8, 30} {
			page, got := skewedBytes(rng, size, bits), make([]byte, size)
			packed := packLiterals(&scratch, page)
			if decompress(codecZstd, got, packed); !bytes.Equal(got, page) {
				t.Errorf("%d bytes of %d bits have changed", size, bits)
			}
			if bits == 4 && size >= 20_000 && len(packed) > size/2 {
				t.Errorf("%d bytes of 4 bits take %d", size, len(packed))
			}
		}
	}
}

func TestPagesThatRepeatKeepTheirMatches(t *testing.T) {
	page := slices.Repeat(skewedBytes(rand.New(rand.NewPCG(1, 2)), 10_000, 6), 10)
	var scratch []byte
	defer func() { mem.Put(scratch) }()
	var trial literalTrial
	for i := range 3 {
		if size := len(trial.compress(&scratch, page)); size > len(page)/5 {
			t.Errorf("page %d takes %d bytes", i, size)
		}
	}
}
