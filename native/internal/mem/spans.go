package mem

import (
	"math/bits"
	"unsafe"
)

// A span is a stretch of whole pages.
type span struct {
	start unsafe.Pointer
	size  int
}

func (s span) address() uintptr { return uintptr(s.start) }
func (s span) end() uintptr     { return uintptr(s.start) + uintptr(s.size) }

// cut returns the first size bytes, and the rest. An empty span has no start.
func (s span) cut(size int) (head, rest span) {
	switch size {
	case 0:
		return span{}, s
	case s.size:
		return s, span{}
	}
	return span{s.start, size}, span{unsafe.Add(s.start, size), s.size - size}
}

// A spanSet holds free memory. It joins neighbours and cuts blocks to size, so that what is freed serves any size,
// and no page is touched only to round a block up.
//
// INVARIANT: no span ends where another starts.
type spanSet struct {
	bytes int
	// byEdge has each span under its address and under its end.
	byEdge map[uintptr]*entry
	// bins holds a list for each range of sizes, latest first, and filled a bit for each that is not empty.
	bins   [binCount]*entry
	filled [binCount / 64]uint64
	// unused lists entries for reuse, since allocating one may have to help the collector under the pool's lock.
	unused *entry
}

type entry struct {
	span
	prev, next *entry
}

// There are eight bins for each doubling of the size.
const binCount = 64 * 8

func binOf(size int) int {
	power := bits.Len(uint(size)) - 1
	return power*8 + size>>(power-3)&7
}

func (s *spanSet) add(added span) {
	if before := s.byEdge[added.address()]; before != nil {
		added = span{before.start, before.size + added.size}
		s.remove(before)
	}
	if after := s.byEdge[added.end()]; after != nil {
		added.size += s.remove(after).size
	}

	bin := binOf(added.size)
	e := s.unused
	if e == nil {
		e = new(entry)
	}
	s.unused, *e = e.next, entry{span: added, next: s.bins[bin]}
	if e.next != nil {
		e.next.prev = e
	}
	s.bins[bin] = e
	s.filled[bin/64] |= 1 << (bin % 64)
	if s.byEdge == nil {
		s.byEdge = map[uintptr]*entry{}
	}
	s.byEdge[e.address()], s.byEdge[e.end()] = e, e
	s.bytes += e.size
}

func (s *spanSet) remove(e *entry) span {
	if e.next != nil {
		e.next.prev = e.prev
	}
	if bin := binOf(e.size); e.prev != nil {
		e.prev.next = e.next
	} else if s.bins[bin] = e.next; e.next == nil {
		s.filled[bin/64] &^= 1 << (bin % 64)
	}
	delete(s.byEdge, e.address())
	delete(s.byEdge, e.end())
	s.bytes -= e.size
	e.next, s.unused = s.unused, e
	return e.span
}

// take cuts size bytes from about the smallest span that has them. It returns the zero span if it finds none.
func (s *spanSet) take(size int) span {
	// The size's own bin may hold smaller spans, of which only a few are passed over.
	bin := binOf(size)
	found := s.bins[bin]
	for tries := 0; found != nil && found.size < size && tries < 8; tries++ {
		found = found.next
	}
	if found == nil || found.size < size {
		if found = s.firstFrom(bin + 1); found == nil {
			return span{}
		}
	}
	return s.takeFrom(found, size)
}

func (s *spanSet) takeFrom(e *entry, size int) span {
	taken, rest := s.remove(e).cut(size)
	if rest.size > 0 {
		s.add(rest)
	}
	return taken
}

// firstFrom returns the latest span of the first bin from the given one on that has any.
func (s *spanSet) firstFrom(bin int) *entry {
	for ; bin < binCount; bin = bin&^63 + 64 {
		if later := s.filled[bin/64] >> (bin % 64); later != 0 {
			return s.bins[bin+bits.TrailingZeros64(later)]
		}
	}
	return nil
}

// shrink takes memory out, the smallest spans first, until at most keep bytes are left.
func (s *spanSet) shrink(keep int) (taken []span) {
	for s.bytes > keep {
		smallest := s.firstFrom(0)
		taken = append(taken, s.takeFrom(smallest, min(smallest.size, roundUp(s.bytes-keep, pageSize))))
	}
	return taken
}
