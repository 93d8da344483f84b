package parquet

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"basalticred/native/internal/mem"
)

func TestWidthsChangeAsTheyDoByteByByte(t *testing.T) {
	rng := rand.NewChaCha8([32]byte{})
	for n := range 20 {
		for width := 1; width <= 18; width++ {
			src := make([]byte, n*width)
			_, _ = rng.Read(src)

			decimals, want := values{data: src}, make([]byte, n*16)
			decimals.convertDecimals(n, width, 16)
			for i := range n {
				fromBigEndian(want[i*16:][:16], src[i*width:][:width])
			}
			if !bytes.Equal(decimals.data, want) {
				t.Errorf("%d decimals of %d bytes: got %x, want %x", n, width, decimals.data, want)
			}
			decimals.release()

			for _, to := range []int{1, 2, 4, 8, 16, 32} {
				for _, signed := range []bool{false, true} {
					got, want := resize(src, n, width, to, signed), resizeBytes(src, n, width, to, signed)
					if !bytes.Equal(got, want) {
						t.Errorf("%d integers from %d bytes to %d: got %x, want %x", n, width, to, got, want)
					}
					mem.Put(got)
					mem.Put(want)
				}
			}
		}
	}
}
