package mem

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"basalticred/native/internal/fault"
)

func TestAnImpossibleSizeIsNoFaultOfAFile(t *testing.T) {
	for n, want := range map[int]fault.Kind{-1: fault.Internal, 1 << 38: fault.Memory, math.MaxInt: fault.Memory} {
		err := fault.Guard(func() error {
			Put(Get[int64](n))
			return nil
		})
		if !fault.Is(err, want) || Live() != 0 {
			t.Errorf("%d values: got %v with %d bytes live, want a fault of kind %s", n, err, Live(), want)
		}
	}
}

// churn gets and frees blocks in a random order, and checks that each keeps what was written to all of its capacity.
func churn(t *testing.T, rng *rand.Rand) {
	var held [][]byte
	for step := 0; step < 4000 || len(held) > 0; step++ {
		if step < 4000 && (len(held) == 0 || rng.IntN(5) < 3) {
			n := rng.IntN(1 << rng.IntN(16))
			block := Get[byte](n)
			if len(block) != n || cap(block) < n+Slack || uintptr(unsafe.Pointer(unsafe.SliceData(block)))%64 != 0 {
				t.Errorf("a block of %d bytes has %d of %d at %p", n, len(block), cap(block), block)
			}
			block = DropFront(block, rng.IntN(2)*rng.IntN(n+1))
			held = append(held, block[:cap(block)])
			copy(block[:cap(block)], slices.Repeat([]byte{byte(step)}, cap(block)))
			continue
		}
		i := rng.IntN(len(held))
		if block := held[i]; string(block[1:]) != string(block[:len(block)-1]) {
			t.Errorf("a block of %d bytes overlaps another", len(block))
		}
		Put(held[i])
		held = slices.Delete(held, i, i+1)
	}
}

func TestBlocksStayApartAndTheirSlabsGoBack(t *testing.T) {
	var workers sync.WaitGroup
	for seed := range uint64(4) {
		workers.Go(func() { churn(t, rand.New(rand.NewPCG(seed, 0))) })
	}
	workers.Wait()
	if Live() != 0 {
		t.Errorf("%d bytes are live", Live())
	}
	for i := range shelves {
		if n := len(shelves[i].slabs); n > 1 {
			t.Errorf("%d empty slabs are kept for blocks of %d bytes", n, i*header)
		}
	}
}
