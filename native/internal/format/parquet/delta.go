package parquet

import (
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
