package task

import (
	"sync"
	"testing"
)

func TestSpreadBorrowsOnlyFreeSlots(t *testing.T) {
	run := NewRun(t.Context(), 1<<30, 4)
	run.slots <- struct{}{} // The caller's own.
	run.slots <- struct{}{} // Another worker's.

	var together sync.WaitGroup
	together.Add(3)
	err := run.Spread(9, func(i int) error {
		if i < 3 { // These end only if three run at once.
			together.Done()
			together.Wait()
		}
		if run.CanSpread(1<<20, 9) {
			t.Error("a slot was left free")
		}
		return nil
	})
	if err != nil || len(run.slots) != 2 || !run.CanSpread(1<<20, 9) {
		t.Fatalf("%d slots are taken afterwards, and the error is %v", len(run.slots), err)
	}
}
