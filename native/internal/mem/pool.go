package mem

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif
static void trim_malloc(void) {
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
*/
import "C"

import (
	"math/bits"
	"runtime/debug"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// Blocks are cut from regions this large, so that they share huge pages.
	regionSize = 32 << 20
	// The first is smaller, so that a small call runs within a tight limit on the process's data.
	firstRegionSize = 2 << 20
	// Free memory goes back to the system once nothing has been allocated or freed for this long.
	idleAfter = 3 * time.Second
)

// A pool keeps freed blocks by size.
//
// INVARIANT: spare <= limit, and a block is mapped afresh only once spare is
// at most a quarter of limit, so blocks of the wrong size cannot pile up.
type pool struct {
	sync.Mutex
	free   map[int][]unsafe.Pointer
	spare  int // bytes in free
	limit  int
	region []byte // mapped and not yet cut into blocks; nil until the first, and again when idle
	used   time.Time
	timer  *time.Timer // nil when idle
}

var blocks = pool{free: map[int][]unsafe.Pointer{}, limit: 1 << 30}

// SetBudget sizes the pool and the Go heap for a call that may hold budget bytes.
func SetBudget(budget int64) {
	blocks.Lock()
	defer blocks.Unlock()
	blocks.touch()
	if limit := int(budget / 2); limit != blocks.limit {
		blocks.limit = limit
		blocks.shrink(limit)
		debug.SetMemoryLimit(max(budget*3/8, 32<<20))
	}
}

func init() {
	// The heap holds little, so at the default pace it would be collected all the time.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(int64(blocks.limit) * 3 / 4)
}

// classOf rounds a size up to whole pages, and to one of eight steps per doubling.
func classOf(size int) int {
	step := max(1<<(bits.Len(uint(size))-4), unix.Getpagesize())
	return (size + step - 1) &^ (step - 1)
}

func (p *pool) get(size int) (unsafe.Pointer, int) {
	size = classOf(size)
	p.Lock()
	defer p.Unlock()
	p.touch()
	for fit := size; fit <= size+size/4; fit = classOf(fit + 1) {
		if list := p.free[fit]; len(list) > 0 {
			p.free[fit] = list[:len(list)-1]
			p.spare -= fit
			return list[len(list)-1], fit
		}
	}
	p.shrink(max(p.limit/4, p.spare-size))
	if size > regionSize/4 {
		return unsafe.Pointer(unsafe.SliceData(mapRegion(size))), size
	}
	if len(p.region) < size {
		next := regionSize
		if p.region == nil && size <= firstRegionSize {
			next = firstRegionSize
		}
		p.dropRegion()
		p.region = mapRegion(next)
		if p.region == nil {
			return nil, size
		}
	}
	block := unsafe.Pointer(&p.region[0])
	p.region = p.region[size:]
	return block, size
}

func (p *pool) put(block unsafe.Pointer, size int) {
	p.Lock()
	defer p.Unlock()
	p.touch()
	if p.spare+size > p.limit {
		unmap(block, size)
		return
	}
	p.free[size] = append(p.free[size], block)
	p.spare += size
}

// shrink unmaps free blocks until at most keep bytes are spare.
func (p *pool) shrink(keep int) {
	for size, list := range p.free {
		if p.spare <= keep {
			return
		}
		for ; len(list) > 0 && p.spare > keep; list = list[1:] {
			unmap(list[0], size)
			p.spare -= size
		}
		p.free[size] = list
	}
}

func (p *pool) touch() {
	p.used = time.Now()
	if p.timer == nil {
		p.timer = time.AfterFunc(idleAfter, p.giveBackIfIdle)
	}
}

func (p *pool) giveBackIfIdle() {
	p.Lock()
	if wait := idleAfter - time.Since(p.used); wait > 0 {
		p.timer.Reset(wait)
		p.Unlock()
		return
	}
	p.timer = nil
	p.shrink(0)
	p.dropRegion()
	p.Unlock()
	C.trim_malloc()
	debug.FreeOSMemory()
}

func (p *pool) dropRegion() {
	if len(p.region) > 0 {
		unmap(unsafe.Pointer(&p.region[0]), len(p.region))
	}
	p.region = nil
}

func mapRegion(size int) []byte {
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	region := unsafe.Slice((*byte)(start), size)
	preferHugePages(region)
	return region
}

func unmap(block unsafe.Pointer, size int) {
	// This fails only at the kernel's limit on mappings; the pages can still be dropped.
	if unix.MunmapPtr(block, uintptr(size)) != nil {
		_ = unix.Madvise(unsafe.Slice((*byte)(block), size), unix.MADV_DONTNEED)
	}
}
