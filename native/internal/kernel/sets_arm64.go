package kernel

import "encoding/binary"

// Every arm64 processor has NEON. It replaces the kernels that take the most time in a count and a split.
func vectorSets() []*set {
	neon := portable
	neon.name = "neon"
	neon.within32 = within32NEON
	neon.within64 = within64NEON
	neon.between32 = between32NEON
	neon.between64 = between64NEON
	neon.lookup = func(dst []uint64, codes []uint32, table *Table) { lookupInMemory(dst, codes, table.bytes) }
	neon.match = matchNEON
	neon.compress32 = func(dst, src []uint32, mask []uint64) { compressRows32(dst, src, mask, compressing32) }
	neon.compress64 = func(dst, src, mask []uint64) { compressRows64(dst, src, mask, compressing64) }
	neon.expand32 = func(dst, src []uint32, mask []uint64, fill uint32) {
		expandRows32(dst, src, mask, expanding32, fill)
	}
	neon.largest = largestNEON
	neon.decodeRuns = decodeRunsNEON
	return []*set{&neon}
}

// shuffles holds, for each mask of four rows, the byte from which each comes. One that takes none has 0xff.
type shuffles [16][32]byte

var compressing32, compressing64, expanding32 = newShuffles(4, false), newShuffles(8, false), newShuffles(4, true)

func newShuffles(width int, spread bool) *shuffles {
	all := new(shuffles)
	for mask := range all {
		Fill(all[mask][:], 0xff)
		packed := 0
		for row := range (Mask{[]uint64{uint64(mask)}, 4}).Ones() {
			to, from := packed, row
			if spread {
				to, from = row, packed
			}
			for i := range width {
				all[mask][to*width+i] = byte(from*width + i)
			}
			packed++
		}
	}
	return all
}

// decodeRunsNEON decodes runs for as long as each lies wholly in src and fits in dst.
func decodeRunsNEON(dst []uint32, src []byte, width int) (decoded, consumed int) {
	for width < len(unpackers) {
		header, n := binary.Uvarint(src[consumed:])
		if n <= 0 || n > 3 {
			break
		}
		body, count, size := src[consumed+n:], int(header>>1), (width+7)/8
		if header&1 != 0 {
			count, size = count*8, count*width
		}
		if size > len(body) || count > len(dst)-decoded {
			break
		}

		if out := dst[decoded:][:count]; header&1 != 0 {
			unpackGroups(out, src[consumed+n:cap(src)], width, &unpackers[width])
		} else {
			Fill(out, uint32(load64(body, 0)&(1<<width-1)))
		}
		decoded, consumed = decoded+count, consumed+n+size
	}
	return decoded, consumed
}
