package parquet

import (
	"encoding/binary"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/task"
)

// findLengths walks plain byte arrays, each of which follows its length.
func (v *values) findLengths(n int) {
	v.bounds, v.gap = mem.Get[int32](n+1), 4
	data, at := v.data, 0
	for i := range v.bounds[:n] {
		v.bounds[i] = int32(at)
		if at+4 > len(data) {
			panic(tooFew())
		}
		at += 4 + int(binary.LittleEndian.Uint32(data[at:]))
	}
	v.bounds[n] = int32(at)
	if at > len(data) {
		panic(tooFew())
	}
}

// splitByLengths finds n byte arrays that follow the delta-packed list of their lengths.
func (v *values) splitByLengths(data []byte, n int) {
	lengths, rest := decodeDelta(data, n)
	defer mem.Put(lengths)
	v.data, v.bounds = rest, mem.Zeroed[int32](n+1)
	for i, length := range lengths {
		if uint64(length) > uint64(len(rest)-int(v.bounds[i])) {
			panic(tooFew())
		}
		v.bounds[i+1] = v.bounds[i] + int32(length)
	}
}

// joinPrefixes decodes values that each start with part of the one before.
func (v *values) joinPrefixes(run *task.Run, n int) {
	prefixes, rest := decodeDelta(v.data, n)
	defer mem.Put(prefixes)
	var suffixes values
	defer suffixes.release()
	suffixes.splitByLengths(rest, n)

	// All lengths come first, as a small page can stand for more text than fits.
	v.bounds = mem.Zeroed[int32](n + 1)
	previous := 0
	for i, prefix := range prefixes {
		if uint64(prefix) > uint64(previous) {
			panic(tooFew())
		}
		previous = int(prefix) + len(suffixes.text(i))
		total := int64(v.bounds[i]) + int64(previous)
		v.bounds[i+1] = int32(total)
		if total > min(run.Limit(), 1<<31-1) {
			panic(fault.TooBig("one page", total))
		}
	}

	v.replace(mem.Get[byte](int(v.bounds[n])))
	for i, prefix := range prefixes {
		if i > 0 {
			copy(v.text(i), v.text(i - 1)[:prefix])
		}
		copy(v.text(i)[prefix:], suffixes.text(i))
	}
}
