package mem

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/fault"
)

// Buffer turns a block into an Arrow buffer, which frees it on its last release.
func Buffer[T any](values []T) *memory.Buffer {
	if values == nil {
		return nil
	}
	return memory.NewBufferWithAllocator(Cast[byte](values), freer{})
}

// freer is the allocator of buffers that are never resized.
type freer struct{ memory.Allocator }

func (freer) Free(block []byte) { Put(block) }

// A Heap allocates on the Go heap, for arrow-go's readers and builders: they
// leak on their error paths, and trust the sizes that a file declares. Its
// value is the largest allocation that it allows.
type Heap int64

// Allocate panics with a Memory fault where the runtime might abort the process.
func (limit Heap) Allocate(size int) []byte {
	if int64(size) > int64(limit) {
		panic(fault.TooBig("one block of the file", int64(size)))
	}
	return make([]byte, size)
}

// Reallocate implements memory.Allocator.
func (limit Heap) Reallocate(size int, block []byte) []byte {
	if size <= cap(block) {
		return block[:size]
	}
	grown := limit.Allocate(size)
	copy(grown, block)
	return grown
}

// Free leaves the block to the garbage collector.
func (Heap) Free([]byte) {}
