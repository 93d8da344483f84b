package store

import (
	"cmp"
	"slices"

	"basalticred/native/internal/mem"
)

// A Range is the bytes of a file from Start up to End.
type Range struct{ Start, End int64 }

const (
	// Reading a gap this small costs less than another request, even to a local disk.
	maxGap = 8 << 10
	// Ranges are not joined past this size, so that several can be under way at once.
	maxJoined = 8 << 20
)

// Fetched holds ranges of a file in memory, until it is released. A nil one holds nothing.
type Fetched struct {
	file   *File
	ranges []Range // ascending
	blocks [][]byte
	size   int64
}

// Fetch reads ranges that will be needed, in as few requests as is worth it. The file's own reads are
// then served from them too. It returns nil if the budget has no room: those reads then go to the store.
func (f *File) Fetch(wanted []Range) (*Fetched, error) {
	held := &Fetched{file: f, ranges: join(wanted, f.Size)}
	for _, r := range held.ranges {
		held.size += r.End - r.Start
	}
	if held.size == 0 || !f.run.Reserve(held.size) {
		return nil, nil
	}

	held.blocks = make([][]byte, len(held.ranges))
	read := func(i int) error {
		r := held.ranges[i]
		held.blocks[i] = mem.Get[byte](int(r.End - r.Start))
		return f.object.Read(f.run.Context, held.blocks[i], r.Start)
	}
	if err := f.run.Each(len(held.ranges), read); err != nil {
		held.Release()
		return nil, err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.fetched = append(f.fetched, held)
	return held, nil
}

// join sorts ranges, cuts them to the file, and makes one of those that lie close together.
func join(ranges []Range, size int64) (joined []Range) {
	byStart := func(a, b Range) int { return cmp.Compare(a.Start, b.Start) }
	for _, r := range slices.SortedFunc(slices.Values(ranges), byStart) {
		r = Range{max(r.Start, 0), min(r.End, size)}
		last := len(joined) - 1
		switch {
		case r.Start >= r.End:
		case last >= 0 && r.Start-joined[last].End <= maxGap && r.End-joined[last].Start <= maxJoined:
			joined[last].End = max(joined[last].End, r.End)
		default:
			joined = append(joined, r)
		}
	}
	return joined
}

// From returns the bytes that are held from offset on, with slack after them, or nil if there are none.
// They last until Release.
func (held *Fetched) From(offset int64) []byte {
	if held == nil {
		return nil
	}
	// Ranges may overlap, and then the one that starts last reaches furthest.
	i, exact := slices.BinarySearchFunc(held.ranges, offset, func(r Range, at int64) int {
		return cmp.Compare(r.Start, at)
	})
	if !exact {
		i--
	}
	if i < 0 || offset >= held.ranges[i].End {
		return nil
	}
	return held.blocks[i][offset-held.ranges[i].Start:]
}

// Release frees the ranges.
func (held *Fetched) Release() {
	if held == nil {
		return
	}
	f := held.file
	f.mu.Lock()
	f.fetched = slices.DeleteFunc(f.fetched, func(other *Fetched) bool { return other == held })
	f.mu.Unlock()

	for _, block := range held.blocks {
		mem.Put(block)
	}
	f.run.Unreserve(held.size)
}

// copyFetched fills dst from memory, and reports whether all of it was there.
func (f *File) copyFetched(dst []byte, offset int64) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, held := range f.fetched {
		if data := held.From(offset); len(data) >= len(dst) {
			copy(dst, data)
			return true
		}
	}
	return false
}
