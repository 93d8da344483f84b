package mem

import (
	"math"
	"testing"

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
