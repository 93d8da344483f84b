// Package mem hands out memory outside the Go heap. Python can hold it for as
// long as it likes, and freed blocks are reused, since touching fresh pages
// costs more than decoding into them.
package mem

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"basalticred/native/internal/fault"
)

const (
	// Slack is the number of bytes past its length that every block may be read
	// and written, so that vector kernels need no scalar tail.
	Slack = 256
	// The bytes before each block hold a blockHeader, and keep it aligned for Arrow.
	header = 64
	// Blocks below this size come from slabs, and the rest from the pool.
	minPooled = 16 << 10
	// No block is larger, so that its size cannot overflow.
	maxBlock = 1 << 40
)

type blockHeader struct {
	size   int // with the header and the slack
	offset int // within its slab, or -1 if it has none
	moved  int // the distance by which DropFront has moved the header
}

var live atomic.Int64

// Live returns the bytes that are handed out and not yet freed.
func Live() int64 { return live.Load() }

// Get returns n uninitialised values, with at least Slack bytes of spare
// capacity. T must hold no pointers. It panics if the system has no memory.
// A size that a file declares is for its decoder to check first: a negative one here is our own fault.
func Get[T any](n int) []T {
	width := int(unsafe.Sizeof(*new(T)))
	if n < 0 {
		panic(fmt.Errorf("a block of %d values was asked for", n))
	}
	if n > maxBlock/width {
		panic(fault.New(fault.Memory, "%d values of %d bytes are more than one block of memory can hold", n, width))
	}
	size := roundUp(header+n*width+Slack, header)
	var block unsafe.Pointer
	if size < minPooled {
		block, size = getSmall(size)
	} else if pooled := blocks.get(size); pooled.size > 0 {
		block, size = pooled.start, pooled.size
		(*blockHeader)(block).offset = -1
	}
	if block == nil {
		panic(fault.New(fault.Memory, "the system refused %d MB of memory. Lower BASALTIC_RED_MAX_RAM_GB, "+
			"or use filter_batches for a result too big to hold", size>>20+1))
	}
	h := (*blockHeader)(block)
	h.size, h.moved = size, 0
	live.Add(int64(size))
	return unsafe.Slice((*T)(unsafe.Add(block, header)), (size-header)/width)[:n]
}

// Zeroed is Get with every value cleared.
func Zeroed[T any](n int) []T {
	values := Get[T](n)
	clear(values)
	return values
}

// Clone returns a copy of values in a block of its own.
func Clone[T any](values []T) []T {
	block := Get[T](len(values))
	copy(block, values)
	return block
}

// Put frees a block. values must start where Get's result did, or be nil.
func Put[T any](values []T) {
	if values == nil {
		return
	}
	block := unsafe.Add(unsafe.Pointer(unsafe.SliceData(values)), -header)
	h := *(*blockHeader)(block)
	block = unsafe.Add(block, -h.moved)
	live.Add(-int64(h.size))
	if h.offset >= 0 {
		putSmall(block, h)
	} else {
		blocks.put(span{block, h.size})
	}
}

// DropFront returns a block without its first n bytes, which takes its place. It is no longer aligned for Arrow.
func DropFront(block []byte, n int) []byte {
	rest := block[n:]
	from := unsafe.Add(unsafe.Pointer(unsafe.SliceData(block)), -header)
	h := *(*blockHeader)(from)
	h.moved += n
	*(*blockHeader)(unsafe.Add(from, n)) = h
	return rest
}

// Grow returns values, moved to a larger block if need be, with room for extra
// more and the usual slack. Appending that many will not leave the block.
func Grow[T any](values []T, extra int) []T {
	if (cap(values)-len(values)-extra)*int(unsafe.Sizeof(*new(T))) >= Slack {
		return values
	}
	grown := Get[T](max(len(values)+extra, 2*len(values)))[:len(values)]
	copy(grown, values)
	Put(values)
	return grown
}

// Append is the built-in append for blocks.
func Append[T any](values []T, more ...T) []T { return append(Grow(values, len(more)), more...) }

// Resize returns a block of n values with arbitrary contents, reusing values if it is large enough.
func Resize[T any](values []T, n int) []T { return Grow(values[:0], n)[:n] }

// Cast reinterprets values, spare capacity included, as another pointer-free type.
func Cast[To, From any](values []From) []To {
	from := int(unsafe.Sizeof(*new(From)))
	to := int(unsafe.Sizeof(*new(To)))
	start := (*To)(unsafe.Pointer(unsafe.SliceData(values)))
	return unsafe.Slice(start, cap(values)*from/to)[:len(values)*from/to]
}

// String views text as a string, which is valid only for as long as text is.
func String(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Bytes views a string as bytes, which must not be changed.
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
