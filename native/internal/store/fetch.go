package store

import (
	"cmp"
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// A Range is the bytes of a file from Start up to End.
type Range struct{ Start, End int64 }

const (
	// Reading a gap this small costs less than another request, even to a local disk.
	maxGap = 8 << 10
	// Ranges are not joined past this size, so that several can be under way at once.
	maxJoined = 8 << 20
	// To save a remote request, a gap is also read if it is no more than this share of the ranges beside it.
	gapShare = 16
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
	if f.ahead != nil {
		return f.fetch(wanted, f.ahead.Object)
	}
	return f.fetch(wanted, f.object)
}

// Hold is Fetch for one range after another, of a file that is read in sequence. What follows is asked for meanwhile.
func (f *File) Hold(wanted Range) (*Fetched, error) { return f.fetch([]Range{wanted}, f.object) }

func (f *File) fetch(wanted []Range, from Object) (*Fetched, error) {
	isRemote := f.ahead != nil
	if isRemote && f.Size <= wholeBytes { // It is in memory already.
		return nil, nil
	}
	held := &Fetched{file: f, ranges: join(wanted, f.Size, isRemote)}
	for _, r := range held.ranges {
		held.size += r.End - r.Start
	}
	if held.size == 0 || !f.run.Reserve(held.size) {
		return nil, nil
	}

	if err := fault.Guard(func() error { return held.read(from) }); err != nil {
		held.Release()
		return nil, err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.fetched = append(f.fetched, held)
	return held, nil
}

// read fills the blocks. A long one takes several requests, as one connection carries only so much.
func (held *Fetched) read(from Object) error {
	type request struct {
		dst    []byte
		offset int64
	}
	var requests []request
	for _, r := range held.ranges {
		block := mem.Get[byte](int(r.End - r.Start))
		held.blocks = append(held.blocks, block)
		for at := 0; at < len(block); at += maxJoined {
			requests = append(requests, request{block[at:min(at+maxJoined, len(block))], r.Start + int64(at)})
		}
	}
	run := held.file.run
	return run.EachRequest(len(requests), func(i int) error {
		return from.Read(run.Context, requests[i].dst, requests[i].offset)
	})
}

// join sorts ranges, cuts them to the file, and makes one of those that lie close together. Their ends ascend too.
func join(ranges []Range, size int64, isRemote bool) (joined []Range) {
	var previous int64 // the length of the range before
	byStart := func(a, b Range) int { return cmp.Compare(a.Start, b.Start) }
	for _, r := range slices.SortedFunc(slices.Values(ranges), byStart) {
		r = Range{max(r.Start, 0), min(r.End, size)}
		last, gap := len(joined)-1, int64(maxGap)
		if isRemote {
			gap = max(gap, (previous+r.End-r.Start)/gapShare)
		}
		previous = r.End - r.Start
		switch {
		case r.Start >= r.End, last >= 0 && r.End <= joined[last].End:
		case last >= 0 && r.Start-joined[last].End <= gap && r.End-joined[last].Start <= maxJoined:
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

// IsFar reports whether reading may take requests: the file is remote, and not all of it is in memory.
func (f *File) IsFar() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	isWhole := func(held *Fetched) bool { return int64(len(held.From(0))) >= f.Size }
	return f.ahead != nil && f.Size > wholeBytes && !slices.ContainsFunc(f.fetched, isWhole)
}

// copyFetched fills dst from memory, and reports whether all of it was there.
func (f *File) copyFetched(dst []byte, offset int64) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for len(dst) > 0 {
		n := 0
		for i := 0; i < len(f.fetched) && n == 0; i++ {
			n = copy(dst, f.fetched[i].From(offset))
		}
		if n == 0 {
			return false
		}
		dst, offset = dst[n:], offset+int64(n)
	}
	return true
}
