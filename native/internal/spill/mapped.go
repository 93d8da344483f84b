package spill

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/mem"
)

// Zeroed returns n cleared values for random access, which last as long as the area. Past its room they are a mapped
// file, which the system pages out as it needs. T must hold no pointers. It panics if the disk has no room either.
func Zeroed[T any](a *Area, n int) []T {
	size := int64(n) * int64(unsafe.Sizeof(*new(T)))
	if size == 0 || a.takeRoom(size) {
		values := mem.Zeroed[T](n)
		a.OnClose(func() { mem.Put(values) })
		return values
	}

	mapped, err := a.mapZeros(size)
	if err != nil {
		panic(a.failure("write to", err))
	}
	a.OnClose(func() { _ = unix.Munmap(mapped) }) // It fails only for an address that was not mapped.
	return mem.Cast[T](mapped)
}

func (a *Area) takeRoom(size int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if size > a.room {
		return false
	}
	a.room -= size
	return true
}

func (a *Area) mapZeros(size int64) ([]byte, error) {
	file, err := os.CreateTemp(a.root, prefix)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}

	// The file gets its blocks now. A full disk would end the process once a page of a sparse one is touched.
	zeros := make([]byte, min(size, 1<<20))
	for left := size; left > 0; left -= int64(len(zeros)) {
		if _, err := file.Write(zeros[:min(left, int64(len(zeros)))]); err != nil {
			return nil, err
		}
	}
	return unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}
