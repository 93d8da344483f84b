package parquet

import (
	"encoding/binary"
	"math/bits"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// decodeDelta reads n delta-packed integers into a new block, and returns what follows them.
func decodeDelta(data []byte, n int) (ints []int64, rest []byte) {
	d := decoder{buf: data, wire: wireI64}
	blockSize := d.varint()
	miniblocks := d.varint()
	total := d.varint()
	value := d.int()
	if miniblocks == 0 || blockSize > 1<<24 || blockSize < miniblocks || total != uint64(n) {
		panic(fault.Damaged("a page has a bad delta header"))
	}
	each := int(blockSize / miniblocks)
	block := append(mem.Get[int64](n)[:0], value)
	defer func() {
		if ints == nil {
			mem.Put(block)
		}
	}()
	for len(block) < n {
		least := d.int()
		for _, width := range d.take(miniblocks) {
			deltas := block[len(block):min(len(block)+each, n)]
			if len(deltas) == 0 {
				break
			}
			if width > 64 || len(deltas)*int(width) > 8*(len(data)-d.pos) {
				panic(tooFew())
			}
			kernel.Unpack(mem.Cast[uint64](deltas), d.take(uint64(min(each*int(width)/8, len(data)-d.pos))), 0,
				int(width))
			for i, delta := range deltas {
				value += least + delta
				deltas[i] = value
			}
			block = block[:len(block)+len(deltas)]
		}
	}
	return block, data[d.pos:]
}

// The size and division of a block that the format recommends.
const deltaBlock, deltaMiniblocks = 128, 4

// appendDelta appends delta-packed integers to the block dst. It gives every miniblock of a block the same width.
func appendDelta(dst []byte, ints []int64) []byte {
	dst = mem.Grow(dst, 8*len(ints)+(len(ints)/deltaBlock+1)*16+8*deltaBlock+32)
	for _, field := range []int{deltaBlock, deltaMiniblocks, len(ints)} {
		dst = binary.AppendUvarint(dst, uint64(field))
	}
	dst = binary.AppendVarint(dst, ints[0])
	var deltas [deltaBlock]int64
	for ; len(ints) > 1; ints = ints[min(deltaBlock, len(ints)-1):] {
		n := min(deltaBlock, len(ints)-1)
		least, most := ints[1]-ints[0], ints[1]-ints[0]
		for i, value := range ints[1:][:n] {
			delta := value - ints[i]
			deltas[i] = delta
			least = min(least, delta)
			most = max(most, delta)
		}
		kernel.Fill(deltas[n:], least)
		width := bits.Len64(uint64(most - least))
		dst = binary.AppendVarint(dst, least)
		for range deltaMiniblocks {
			dst = append(dst, byte(width))
		}
		const each = deltaBlock / deltaMiniblocks
		used := (n + each - 1) / each * each
		words := mem.Cast[uint64](dst[len(dst):cap(dst)])
		word := uint64(0)
		filled := 0
		for _, delta := range deltas[:used] {
			value := uint64(delta - least)
			word, filled = word|value<<(filled&63), filled+width
			if filled >= 64 {
				words[0] = word
				words = words[1:]
				filled -= 64
				word = value >> 1 >> ((width - filled - 1) & 63)
			}
		}
		words[0], dst = word, dst[:len(dst)+used*width/8]
	}
	return dst
}
