package parquet

import (
	"encoding/binary"
	"math/bits"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// Delta packing stores a header, the first value, and then the differences between neighbours in blocks. A
// block has its least difference, a width in bits for each of its miniblocks, and then the miniblocks, which
// hold each difference less the least. Arithmetic wraps around, so any integers can be stored.

// decodeDelta reads n delta-packed integers into a new block, and returns what follows them.
func decodeDelta(data []byte, n int) (ints []int64, rest []byte) {
	d := decoder{buf: data, wire: wireI64} // The numbers outside the miniblocks are as in Thrift.
	blockSize := d.varint()
	miniblocks := d.varint()
	total := d.varint()
	value := d.int()
	if miniblocks == 0 || blockSize > 1<<24 || blockSize < miniblocks || total != uint64(n) {
		panic(fault.Damaged("a page has a bad delta header"))
	}

	out := append(mem.Get[int64](n)[:0], value)
	defer func() {
		if ints == nil {
			mem.Put(out)
		}
	}()
	each := int(blockSize / miniblocks)
	for len(out) < n {
		least := d.int()
		for _, width := range d.take(miniblocks) {
			deltas := out[len(out):min(len(out)+each, n)]
			if len(deltas) == 0 { // The last block has widths even for the miniblocks that it leaves out.
				break
			}
			unpackMiniblock(&d, deltas, each, int(width))
			for i, delta := range deltas {
				value += least + delta
				deltas[i] = value
			}
			out = out[:len(out)+len(deltas)]
		}
	}
	return out, data[d.pos:]
}

// unpackMiniblock fills deltas from a miniblock of each values. Some writers do not pad the last one to that size.
func unpackMiniblock(d *decoder, deltas []int64, each, width int) {
	left := len(d.buf) - d.pos
	if width > 64 || len(deltas)*width > 8*left {
		panic(tooFew())
	}
	kernel.Unpack(mem.Cast[uint64](deltas), d.take(uint64(min(each*width/8, left))), 0, width)
}

// The size and division of a block that the format recommends.
const (
	deltaBlock      = 128
	deltaMiniblocks = 4
	deltaMiniblock  = deltaBlock / deltaMiniblocks
)

// appendDelta appends delta-packed integers to the block dst. It gives every miniblock of a block the same width.
func appendDelta(dst []byte, ints []int64) []byte {
	// This is room for 64 bits a value, the blocks' headers, the padding of the last, and the page's header.
	dst = mem.Grow(dst, 8*len(ints)+(len(ints)/deltaBlock+1)*16+8*deltaBlock+32)
	for _, field := range []int{deltaBlock, deltaMiniblocks, len(ints)} {
		dst = binary.AppendUvarint(dst, uint64(field))
	}
	dst = binary.AppendVarint(dst, ints[0])

	var deltas [deltaBlock]int64
	for len(ints) > 1 {
		n := min(deltaBlock, len(ints)-1)
		least, most := differences(deltas[:n], ints)
		kernel.Fill(deltas[n:], least)
		ints = ints[n:]

		width := bits.Len64(uint64(most - least))
		dst = binary.AppendVarint(dst, least)
		for range deltaMiniblocks {
			dst = append(dst, byte(width))
		}
		padded := (n + deltaMiniblock - 1) / deltaMiniblock * deltaMiniblock
		dst = appendPacked(dst, deltas[:padded], least, width)
	}
	return dst
}

// differences fills deltas with the steps between the first of ints, and returns their extremes.
func differences(deltas, ints []int64) (least, most int64) {
	least, most = ints[1]-ints[0], ints[1]-ints[0]
	for i, value := range ints[1:][:len(deltas)] {
		delta := value - ints[i]
		deltas[i] = delta
		least = min(least, delta)
		most = max(most, delta)
	}
	return least, most
}

// appendPacked appends each delta less least, in width bits. It writes whole words, so dst must have
// room for eight bytes more than that.
func appendPacked(dst []byte, deltas []int64, least int64, width int) []byte {
	words := mem.Cast[uint64](dst[len(dst):cap(dst)])
	word, filled := uint64(0), 0
	for _, delta := range deltas {
		value := uint64(delta - least)
		word |= value << (filled & 63)
		filled += width
		if filled >= 64 {
			words[0] = word
			words = words[1:]
			filled -= 64
			// The bits that did not fit start the next word. The shift may be by 64, hence its two steps.
			word = value >> 1 >> ((width - filled - 1) & 63)
		}
	}
	words[0] = word
	return dst[:len(dst)+len(deltas)*width/8]
}
