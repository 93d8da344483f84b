package parquet

import (
	"encoding/binary"

	"basalticred/native/internal/column"
	"basalticred/native/internal/mem"
)

// convertDecimals makes integers of size bytes from big-endian ones of width bytes, or of any if that is 0.
func (v *values) convertDecimals(n, width, size int) {
	out, done := mem.Get[byte](n*size), 0
	if size == 16 && 0 < width && width <= 16 {
		done = fromBigEndianWords(mem.Cast[[2]int64](out), v.data, width)
	}
	for i := done; i < n; i++ {
		if width > 0 {
			fromBigEndian(out[i*size:][:size], v.data[i*width:][:width])
		} else {
			fromBigEndian(out[i*size:][:size], v.text(i))
		}
	}
	v.replace(out)
}

// fromBigEndian reverses a signed integer into dst, which may be of another width.
func fromBigEndian(dst, src []byte) {
	for i := range dst {
		switch {
		case i < len(src):
			dst[i] = src[len(src)-1-i]
		case len(src) > 0:
			dst[i] = byte(int8(src[0]) >> 7)
		default:
			dst[i] = 0
		}
	}
}

// fromBigEndianWords is fromBigEndian for a list, a word at a time. It returns how many values it has done:
// a word would reach past the end of src from the last few.
func fromBigEndianWords(dst [][2]int64, src []byte, width int) int {
	dst = dst[:min(len(dst), max(0, len(src)-8)/width)]
	spare := -8 * width & 63 // the bits of a value's first word that are not its high ones
	if width <= 8 {
		for i := range dst {
			low := int64(binary.BigEndian.Uint64(src[i*width:i*width+8])) >> spare
			dst[i][0], dst[i][1] = low, low>>63
		}
		return len(dst)
	}
	for i := range dst {
		value := src[i*width : (i+1)*width]
		dst[i][0] = int64(binary.BigEndian.Uint64(value[width-8:]))
		dst[i][1] = int64(binary.BigEndian.Uint64(value)) >> spare
	}
	return len(dst)
}

// resize changes the width of little-endian integers.
func resize(src []byte, n, from, to int, signed bool) []byte {
	switch src = src[:n*from]; {
	case from == 4 && to < 4:
		return column.Narrow(mem.Cast[uint32](src), to)
	case from == 4 && to == 16 && signed:
		return widen(mem.Cast[int32](src))
	case from == 8 && to == 16 && signed:
		return widen(mem.Cast[int64](src))
	}
	return resizeBytes(src, n, from, to, signed)
}

// widen is resize for the integers of decimals.
func widen[T int32 | int64](values []T) []byte {
	out := mem.Get[[2]int64](len(values))[:len(values)]
	for i, value := range values {
		out[i][0], out[i][1] = int64(value), int64(value)>>63
	}
	return mem.Cast[byte](out)
}

// resizeBytes is resize for any widths.
func resizeBytes(src []byte, n, from, to int, signed bool) []byte {
	out := mem.Get[byte](n * to)
	for i := range n {
		value, wider := src[i*from:][:from], out[i*to:][:to]
		var sign byte
		if signed {
			sign = byte(int8(value[from-1]) >> 7)
		}
		for j := copy(wider, value); j < to; j++ {
			wider[j] = sign
		}
	}
	return out
}
