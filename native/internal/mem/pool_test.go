package mem

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

// The set is compared with a flag for each page.
func TestFreeSpansAreJoinedAndCutToSize(t *testing.T) {
	const pages = 600
	rng := rand.New(rand.NewPCG(1, 2))
	whole := mapSpan(pages * pageSize)
	defer unmap(whole)
	var set spanSet
	set.add(whole)

	var held []span
	isHeld := make([]bool, pages)
	mark := func(s span, to bool) {
		for page := range s.size / pageSize {
			at := int(s.address()-whole.address())/pageSize + page
			if isHeld[at] == to {
				t.Fatalf("page %d is handed out twice", at)
			}
			isHeld[at] = to
		}
	}
	for range 20_000 {
		size := (1 + rng.IntN(1<<rng.IntN(7))) * pageSize
		if len(held) > 0 && rng.IntN(5) < 2 {
			i := rng.IntN(len(held))
			mark(held[i], false)
			set.add(held[i])
			held = slices.Delete(held, i, i+1)
		} else if taken := set.take(size); taken.size == size {
			mark(taken, true)
			held = append(held, taken)
		} else if longest := longestFree(isHeld) * pageSize; taken.size != 0 || longest > size+size/8 {
			t.Fatalf("got %d bytes for %d, with %d free in one piece", taken.size, size, longest)
		}
	}

	for _, s := range append(held, set.shrink(3*pageSize+1)...) {
		set.add(s)
	}
	if all := set.take(whole.size); all != whole || set.bytes != 0 || len(set.byEdge) != 0 {
		t.Errorf("got %v back of %v, and %d bytes are left", all, whole, set.bytes)
	}
}

func longestFree(isHeld []bool) (longest int) {
	run := 0
	for _, held := range isHeld {
		if run++; held {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

func newPool(t *testing.T, limit int) *pool {
	p := &pool{limit: limit}
	t.Cleanup(func() {
		p.enter()
		p.timer.Stop()
		p.leave(0)
		unmap(p.regions...)
	})
	return p
}

func TestWhatIsFreedServesOtherSizes(t *testing.T) {
	p := newPool(t, 1<<30)
	p.put(p.get(12 << 20))
	for _, size := range []int{64 << 10, 3 << 20, 1<<20 + 64<<10, 12 << 20} {
		var held []span
		for range 12 << 20 / size {
			held = append(held, p.get(size))
		}
		for _, block := range held {
			p.put(block)
		}
		if p.free.bytes != 12<<20 || p.mapped != 0 {
			t.Fatalf("after blocks of %d bytes, %d are free and %d more are mapped", size, p.free.bytes, p.mapped)
		}
	}
}

func TestAPoolKeepsBlocksApartAndItsLimit(t *testing.T) {
	const limit = 16 << 20
	p := newPool(t, limit)
	var workers sync.WaitGroup
	for seed := range uint64(8) {
		workers.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			for round := range uint64(20) {
				var held []span
				for range 1 + rng.IntN(6) {
					held = append(held, p.get(minPooled+rng.IntN(10<<rng.IntN(21))))
				}
				stamp := func(visit func(at *byte, want byte)) {
					for i, block := range held {
						for at := pageSize - 1; at < block.size; at += pageSize {
							visit(&block.bytes()[at], byte(1+seed+8*uint64(i)+64*round))
						}
					}
				}
				stamp(func(at *byte, want byte) { *at = want })
				stamp(func(at *byte, want byte) {
					if *at != want {
						t.Error("a block overlaps another")
					}
				})
				for _, block := range held {
					p.put(block)
				}
			}
		})
	}
	workers.Wait()
	if p.free.bytes > limit || len(p.regions) > 8 {
		t.Errorf("%d bytes are free, beside %d regions", p.free.bytes, len(p.regions))
	}
}
