//go:build amd64 || arm64

package kernel

// An unpacker moves eight packed values into the eight lanes of a vector. Each
// half of the vector is loaded from the byte in which its first value starts.
type unpacker struct {
	shuffle [32]byte
	shift   [8]uint32
	mask    [8]uint32
}

// A value and its offset within a byte must fit in a 32-bit lane.
var unpackers = func() (all [26]unpacker) {
	for width := range all {
		for lane := range 8 {
			start := lane*width - lane/4*(width/2)*8
			for i := range 4 {
				all[width].shuffle[lane*4+i] = byte(start/8 + i)
			}
			all[width].shift[lane] = uint32(start % 8)
			all[width].mask[lane] = 1<<width - 1
		}
	}
	return all
}()
