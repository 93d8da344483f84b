package column

import "basalticred/native/internal/mem"

// Tally returns how many rows of a coded vector have each code, the nulls being last, in a new block.
func (v *Vector) Tally() []uint32 {
	// Neighbours often have the same code. With a table each, one increment need not wait for the other.
	size := v.Dict.Len() + 1
	tables := mem.Zeroed[uint32](2 * size)
	even, odd, codes := tables[:size], tables[size:], v.Codes
	for ; len(codes) >= 4; codes = codes[4:] {
		even[codes[0]]++
		odd[codes[1]]++
		even[codes[2]]++
		odd[codes[3]]++
	}
	for _, code := range codes {
		even[code]++
	}

	for code, rows := range odd {
		even[code] += rows
	}
	return even
}
