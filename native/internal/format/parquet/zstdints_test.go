package parquet

import (
	"bytes"
	"encoding/binary"
	"testing"

	"basalticred/native/internal/mem"
)

func TestPackedIntegersAreZstd(t *testing.T) {
	rng := begin(t)
	var scratch []byte
	defer func() { mem.Put(scratch) }()
	for low := 1; low <= 8-minMatch; low++ {
		for _, n := range []int{1, minRun, minRun + 1, 136, 137, 40_000} {
			for _, oneIn := range []int{1, 9, 200, 1 << 30} { // how often the high bytes change
				page, high := make([]byte, []int{0, 7, maxBlockBytes + 1}[rng.IntN(3)]), rng.Uint64()
				levels := len(page)
				for range n {
					if rng.IntN(oneIn) == 0 {
						high = rng.Uint64()
					}
					page = binary.LittleEndian.AppendUint64(page, high<<(8*low)|rng.Uint64()>>(64-8*low))
				}

				packed, got := packInts(&scratch, page, n, low), make([]byte, len(page))
				decompress(codecZstd, got, packed)
				if !bytes.Equal(got, page) || oneIn > n && n > 200 && len(packed) > levels+low*n+100 {
					t.Fatalf("%d values with %d low bytes took %d bytes, or came back wrong", n, low, len(packed))
				}
			}
		}
	}
}
