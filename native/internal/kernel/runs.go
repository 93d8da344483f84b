package kernel

import (
	"encoding/binary"

	"basalticred/native/internal/fault"
)

// Runs decodes Parquet's hybrid of run-length encoding and bit packing. Each run
// starts with a varint: an even one is twice the count of a repeated value, and
// an odd one counts groups of eight packed values.
type Runs struct {
	src   []byte // after the current run
	width int

	left   int    // values that remain of the current run
	value  uint32 // of a repeated run
	packed []byte // of a packed run, else nil
	next   int    // index into packed
}

// NewRuns returns a decoder of values that are width bits wide.
func NewRuns(src []byte, width int) Runs {
	if width > 32 {
		panic(fault.Damaged("a page has codes of %d bits", width))
	}
	return Runs{src: src, width: width}
}

// Width returns the bits per value. No value that is decoded has more.
func (r *Runs) Width() int { return r.width }

// start reads the header of the next run.
func (r *Runs) start() {
	header, n := binary.Uvarint(r.src)
	if n <= 0 || header>>32 != 0 {
		panic(fault.Damaged("a page holds fewer values than it declares"))
	}
	r.src = r.src[n:]
	r.left = int(header >> 1)
	r.packed = nil
	r.next = 0
	size := (r.width + 7) / 8
	if header&1 == 0 {
		r.value = uint32(load64(r.src[:size:len(r.src)], 0) & (1<<r.width - 1))
	} else {
		size, r.left = r.left*r.width, r.left*8
		if size > len(r.src) { // Some writers leave out the padding of the last group.
			size, r.left = len(r.src), len(r.src)*8/r.width
		}
		r.packed = r.src[:size]
	}
	r.src = r.src[size:]
}

// Read fills dst with the next values. It may overwrite spare capacity of dst.
func (r *Runs) Read(dst []uint32) {
	for len(dst) > 0 {
		if r.left == 0 {
			if hasSlack(dst) && hasSlack(r.src) {
				decoded, consumed := current().decodeRuns(dst, r.src, r.width)
				dst, r.src = dst[decoded:], r.src[consumed:]
				if len(dst) == 0 {
					return
				}
			}
			r.start()
		}
		n := min(r.left, len(dst))
		if r.packed == nil {
			Fill(dst[:n], r.value)
		} else {
			Unpack(dst[:n], r.packed, r.next, r.width)
		}
		dst = dst[n:]
		r.left -= n
		r.next += n
	}
}

// Skip passes over n values.
func (r *Runs) Skip(n int) {
	for n > 0 {
		if r.left == 0 {
			r.start()
		}
		step := min(r.left, n)
		n -= step
		r.left -= step
		r.next += step
	}
}

// DecodeMask decodes runs of one-bit values.
func DecodeMask(src []byte, rows int) Mask {
	m, r := NewMask(rows), NewRuns(src, 1)
	for at := 0; at < rows; at += r.left {
		r.start()
		if n := min(r.left, rows-at); r.packed != nil {
			m.Paste(at, r.packed, 0, n)
		} else if r.value != 0 {
			m.SetRange(at, at+n)
		}
	}
	return m
}

// Unpack fills dst with width-bit values of src, starting with value number first.
func Unpack[T uint32 | uint64](dst []T, src []byte, first, width int) {
	mask := uint64(1)<<width - 1
	for i := range dst {
		bit := (first + i) * width
		value := load64(src, bit>>3) >> (bit & 7)
		if width > 56 {
			value |= load64(src, bit>>3+8) << (64 - bit&7)
		}
		dst[i] = T(value & mask)
	}
}
