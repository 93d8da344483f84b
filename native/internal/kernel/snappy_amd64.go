package kernel

import "math"

// snappyTables describe an element by its tag, which is its first byte. gen/snappy.go knows their layout.
type snappyTables struct {
	lengths [256]uint32
	// A copy's offset is the four bytes after its tag under masks, plus offsets. That of a literal is zero.
	masks, offsets [256]uint32
	// An element whose offset is below nearest is not a simple move.
	nearest [256]uint32
	// patterns[n] is the shuffle that repeats n bytes.
	patterns [17][64]byte
}

var snappy = func() (t snappyTables) {
	const literal, copy1, copy2, longestInTag = 0, 1, 2, 60
	for tag := range uint32(256) {
		t.lengths[tag], t.nearest[tag] = tag>>2+1, math.MaxUint32
		switch kind := tag & 3; {
		case kind == literal && t.lengths[tag] <= longestInTag:
			t.nearest[tag] = 0
		case kind == copy1:
			t.lengths[tag] = tag>>2&7 + 4
			t.masks[tag], t.offsets[tag], t.nearest[tag] = 0xff, tag>>5<<8, t.lengths[tag]
		case kind == copy2:
			t.masks[tag], t.nearest[tag] = 0xffff, t.lengths[tag]
		}
	}
	for n := 1; n < len(t.patterns); n++ {
		for i := range t.patterns[n] {
			t.patterns[n][i] = byte(i % n)
		}
	}
	return t
}()

func unsnappyAVX2(dst, src []byte) bool {
	var steps [2048]byte // a whole number of vectors
	return unsnappyWithTables(dst, src, &snappy.lengths[0], steps[:])
}
