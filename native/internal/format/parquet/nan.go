package parquet

import (
	"encoding/binary"
	"slices"
)

// A reader may take a column of floats to be free of NaN only if its statistics count none.

func (l leaf) isFloat() bool {
	return l.physical == typeFloat || l.physical == typeDouble || l.logical.kind == logicalFloat16
}

// isNaN reports whether a plain float, without its sign, lies past infinity.
func isNaN(value []byte) bool {
	switch len(value) {
	case 2:
		return binary.LittleEndian.Uint16(value)<<1 > 0x7c00<<1
	case 4:
		return binary.LittleEndian.Uint32(value)<<1 > 0x7f800000<<1
	}
	return binary.LittleEndian.Uint64(value)<<1 > 0x7ff0000000000000<<1
}

// countNaNs counts those among plain values that add has seen. While there are bounds, it has met none.
func (e *extremes) countNaNs(l leaf, plain []byte) {
	if !l.isFloat() || !e.withheld {
		return
	}
	for value := range slices.Chunk(plain, l.width()) {
		if isNaN(value) {
			e.nans++
		}
	}
}

// countCodedNaNs counts those among the open page's codes, which it looks at only if the dictionary has one.
func (c *chunkEncoder) countCodedNaNs() {
	d, width := &c.dict, c.width()
	for ; !d.hasNaN && d.checked < d.count; d.checked++ {
		d.hasNaN = isNaN(d.plain[d.checked*width:][:width])
	}
	if !d.hasNaN {
		return
	}
	for _, code := range c.open.codes {
		if isNaN(d.plain[int(code)*width:][:width]) {
			c.nans++
		}
	}
}
