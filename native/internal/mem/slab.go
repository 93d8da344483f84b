package mem

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Small blocks are cut from slabs, which come from the pool and go back once they are empty. malloc would keep
// what is freed in the arena of the thread that allocated it. Goroutines move between threads, so the many small
// blocks of a wide table would be resident several times over.

const slabSize = 64 << 10

// A slab holds blocks of one size.
type slab struct {
	span
	free  []int32 // the offsets of its free blocks, with the capacity for all
	place int     // in its shelf's open, while it has a free block
}

// A shelf holds the slabs of one block size.
//
// INVARIANT: open has just the slabs with a free block.
type shelf struct {
	sync.Mutex
	slabs map[unsafe.Pointer]*slab // by their start
	open  []*slab
}

// shelves is indexed by the block size, in units of header.
var shelves [minPooled/header + 1]shelf

// getSmall is pool.get for a multiple of header below minPooled. It sets the block's offset.
func getSmall(size int) (unsafe.Pointer, int) {
	size = roundUp(size, max(1<<(bits.Len(uint(size))-4), header)) // There are eight sizes for each doubling.
	s := &shelves[size/header]
	s.Lock()
	if len(s.open) == 0 {
		s.Unlock()
		added := newSlab(size)
		if added == nil {
			return nil, size
		}
		s.Lock()
		s.add(added)
	}
	defer s.Unlock()

	from := s.open[len(s.open)-1]
	offset := from.free[len(from.free)-1]
	if from.free = from.free[:len(from.free)-1]; len(from.free) == 0 {
		s.close(from)
	}
	block := unsafe.Add(from.start, offset)
	(*blockHeader)(block).offset = int(offset)
	return block, size
}

func putSmall(block unsafe.Pointer, h blockHeader) {
	s := &shelves[h.size/header]
	s.Lock()
	to := s.slabs[unsafe.Add(block, -h.offset)]
	if to.free = append(to.free, int32(h.offset)); len(to.free) == 1 {
		s.reopen(to)
	}

	// The last slab stays, or a block that comes and goes would take one along each time.
	isSpare := len(to.free) == cap(to.free) && len(s.open) > 1
	if isSpare {
		s.close(to)
		delete(s.slabs, to.start)
	}
	s.Unlock()
	if isSpare {
		blocks.put(to.span)
	}
}

// newSlab returns nil if the system has no memory.
func newSlab(blockSize int) *slab {
	room := blocks.get(slabSize)
	if room.size == 0 {
		return nil
	}
	added := &slab{span: room, free: make([]int32, room.size/blockSize)}
	for i := range added.free {
		added.free[i] = int32(i * blockSize)
	}
	return added
}

func (s *shelf) add(added *slab) {
	if s.slabs == nil {
		s.slabs = map[unsafe.Pointer]*slab{}
	}
	s.slabs[added.start] = added
	s.reopen(added)
}

func (s *shelf) reopen(opened *slab) {
	opened.place, s.open = len(s.open), append(s.open, opened)
}

func (s *shelf) close(closed *slab) {
	last := s.open[len(s.open)-1]
	last.place, s.open[closed.place] = closed.place, last
	s.open = s.open[:len(s.open)-1]
}
