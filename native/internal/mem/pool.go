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
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

const (
	// Blocks are cut from regions of up to this size, so that they share huge pages.
	// The first are smaller, so that a small call runs within a tight limit on the process's data.
	maxRegionSize = 32 << 20
	// Free memory goes back to the system once nothing has been allocated or freed for this long.
	idleAfter = 3 * time.Second
)

// A pool keeps freed memory for reuse. Its lock is never held over a system call or a page fault.
//
// INVARIANT: at most limit bytes are free. With more than a quarter of that, as much is unmapped
// as is taken afresh, so that spans which are too small cannot pile up.
type pool struct {
	sync.Mutex
	free  spanSet
	limit int
	// regions holds what is left of each, except of those that are being cut from.
	regions []span
	mapped  int // the bytes of all regions since the pool was idle

	used  time.Time
	timer *time.Timer // nil when idle
}

var blocks = pool{limit: 1 << 30}

// SetBudget sizes the pool and the Go heap for a call that may hold budget bytes.
func SetBudget(budget int64) {
	limit := int(budget / 2)
	blocks.enter()
	changed := limit != blocks.limit
	blocks.limit = limit
	blocks.leave(limit)
	if changed {
		debug.SetMemoryLimit(max(budget*3/8, 32<<20))
	}
}

func init() {
	// The heap holds little, so at the default pace it would be collected all the time.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(int64(blocks.limit) * 3 / 4)
}

// enter locks the pool, and notes that it is in use.
func (p *pool) enter() {
	now := time.Now()
	p.Lock()
	p.used = now
	if p.timer == nil {
		p.timer = time.AfterFunc(idleAfter, p.giveBackIfIdle)
	}
}

// leave unlocks the pool, and unmaps what is free beyond keep bytes.
func (p *pool) leave(keep int) {
	excess := p.free.shrink(keep)
	p.Unlock()
	unmap(excess...)
}

// get returns size bytes, rounded up to whole pages, or the zero span if the system has no memory.
func (p *pool) get(size int) span {
	size = roundUp(size, pageSize)
	p.enter()
	if block := p.free.take(size); block.size > 0 {
		p.Unlock()
		return block
	}

	keep := max(p.limit/4, p.free.bytes-size)
	if size > maxRegionSize/4 {
		p.leave(keep)
		return mapSpan(size)
	}
	region, nextSize := p.takeRegion(size), min(max(p.mapped, roundUp(size, hugePageSize)), maxRegionSize)
	if region.size < size {
		p.mapped += nextSize
	}
	p.leave(keep)

	if region.size < size {
		p.retire(region)
		if region = mapSpan(nextSize); region.size == 0 {
			return span{}
		}
	}
	return p.cutFrom(region, size)
}

// takeRegion hands over the latest region that has size bytes, or else the oldest, or the zero span.
func (p *pool) takeRegion(size int) span {
	for i, region := range slices.Backward(p.regions) {
		if region.size >= size || i == 0 {
			p.regions = slices.Delete(p.regions, i, i+1)
			return region
		}
	}
	return span{}
}

// cutFrom returns the start of a region, and puts the rest back once the huge page that they share is there.
// Threads that touch a missing page at the same time each have the kernel clear one, and all but one are dropped.
func (p *pool) cutFrom(region span, size int) span {
	block, rest := region.cut(size)
	if rest.size > 0 {
		block.bytes()[size-1] = 0
		p.enter()
		p.regions = append(p.regions, rest)
		p.Unlock()
	}
	return block
}

// retire keeps what has been touched of the end of a region, and unmaps the rest.
func (p *pool) retire(region span) {
	touched, untouched := region.cut(toHugePage(region.address()))
	unmap(untouched)
	if touched.size > 0 {
		p.put(touched)
	}
}

func (p *pool) put(block span) {
	p.enter()
	if p.free.bytes+block.size > p.limit {
		p.Unlock()
		unmap(block)
		return
	}
	p.free.add(block)
	p.Unlock()
}

func (p *pool) giveBackIfIdle() {
	p.Lock()
	if wait := idleAfter - time.Since(p.used); wait > 0 {
		p.timer.Reset(wait)
		p.Unlock()
		return
	}
	regions := p.regions
	p.timer, p.regions, p.mapped = nil, nil, 0
	p.leave(0)
	unmap(regions...)
	C.trim_malloc()
	debug.FreeOSMemory()
}
