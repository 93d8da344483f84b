package column

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/kernel"
)

// CompareTexts returns the rows whose bytes sort below and above a literal. Null rows may be in either.
// The first few bytes, as one number, decide most rows, and only the ties are compared whole.
func CompareTexts(data arrow.ArrayData, literal []byte) (below, above kernel.Mask) {
	below, above = kernel.NewMask(data.Len()), kernel.NewMask(data.Len())
	var padded [8]byte
	copy(padded[:], literal)
	start := binary.BigEndian.Uint64(padded[:])
	switch t := Storage(data.DataType()); {
	case isView(t):
		compareViews(Values[view](data), firstBytes(start, 4), below.Words(), above.Words())
	case t.ID() == arrow.FIXED_SIZE_BINARY: // Every row is compared whole.
	case hasLargeOffsets(t):
		compareStarts(slots[int64](data, 1, data.Len()+1), buffer(data, 2), start, below.Words(), above.Words())
	default:
		compareStarts(slots[int32](data, 1, data.Len()+1), buffer(data, 2), start, below.Words(), above.Words())
	}
	text := Texts(data)
	for row := range below.Clone().Or(above).Not().And(Validity(data)).Ones() {
		switch bytes.Compare(text(row), literal) {
		case -1:
			below.Set(row)
		case 1:
			above.Set(row)
		}
	}
	return below, above
}

// firstBytes zeroes all but the n highest bytes of a word.
func firstBytes(word, n uint64) uint64 { return word &^ (^uint64(0) >> (8 * n)) }

// compareStarts compares the first eight bytes of each row with start. It leaves undecided the rows that begin
// too near the end of text for a whole word to be read.
func compareStarts[O offset](offsets []O, text []byte, start uint64, below, above []uint64) {
	for i := range below {
		var lower, higher uint64
		bounds := offsets[i*64 : min(i*64+65, len(offsets))]
		for j, to := range bounds[1:] {
			if from := int(bounds[j]); from <= len(text)-8 {
				first := firstBytes(binary.BigEndian.Uint64(text[from:]), uint64(int(to)-from))
				lower |= kernel.Bit(first < start) << (j & 63)
				higher |= kernel.Bit(first > start) << (j & 63)
			}
		}
		below[i], above[i] = lower, higher
	}
}

// compareViews needs no data buffer, since a view holds its value's length and first four bytes.
func compareViews(views []view, start uint64, below, above []uint64) {
	for i := range below {
		var lower, higher uint64
		for j, v := range views[i*64 : min(i*64+64, len(views))] {
			first := firstBytes(binary.BigEndian.Uint64(v[4:]), min(4, uint64(binary.LittleEndian.Uint32(v[:]))))
			lower |= kernel.Bit(first < start) << (j & 63)
			higher |= kernel.Bit(first > start) << (j & 63)
		}
		below[i], above[i] = lower, higher
	}
}
