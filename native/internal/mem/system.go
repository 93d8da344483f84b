package mem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePageSize = 2 << 20

var pageSize = unix.Getpagesize()

// roundUp takes a power of two for step.
func roundUp(size, step int) int { return (size + step - 1) &^ (step - 1) }

// toHugePage returns the distance from an address to the start of a huge page, which may be 0.
func toHugePage(address uintptr) int { return int(-address & (hugePageSize - 1)) }

// mapSpan returns fresh memory that starts at a huge page, or the zero span if the system has none.
func mapSpan(size int) span {
	// Only recent kernels align a mapping by themselves.
	padded := size + hugePageSize
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(padded), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return span{}
	}
	before, rest := span{start, padded}.cut(toHugePage(uintptr(start)))
	aligned, after := rest.cut(size)
	unmap(before, after)
	preferHugePages(aligned.bytes())
	return aligned
}

func (s span) bytes() []byte { return unsafe.Slice((*byte)(s.start), s.size) }

func unmap(spans ...span) {
	for _, s := range spans {
		// This fails only at the kernel's limit on mappings; the pages can still be dropped.
		if s.size > 0 && unix.MunmapPtr(s.start, uintptr(s.size)) != nil {
			_ = unix.Madvise(s.bytes(), unix.MADV_DONTNEED)
		}
	}
}
