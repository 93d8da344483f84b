package kernel

import (
	"encoding/binary"

	"basalticred/native/internal/mem"
)

// These functions write the hybrid encoding that Runs reads.

// Runs are found a stride at a time. Shorter ones are packed, and left to the page's compression.
const runStride = 64

// AppendRuns appends the hybrid encoding of codes to the block dst.
func AppendRuns(dst []byte, codes []uint32, width int) []byte {
	dst = mem.Grow(dst, (len(codes)+8)*width/8+(len(codes)/runStride+2)*16)
	for len(codes) > 0 {
		n := 0
		for n < len(codes) && !startsRun(codes[n:]) {
			n = min(n+runStride, len(codes))
		}
		if n > 0 {
			dst = appendPacked(dst, codes[:n], width)
		} else {
			for n < len(codes) && codes[n] == codes[0] && startsRun(codes[n:]) {
				n += runStride
			}
			dst = appendRepeat(dst, n, codes[0], width)
		}
		codes = codes[n:]
	}
	return dst
}

func startsRun(codes []uint32) bool {
	return len(codes) >= runStride &&
		mem.String(mem.Cast[byte](codes[:runStride-1])) == mem.String(mem.Cast[byte](codes[1:runStride]))
}

func appendRepeat(dst []byte, n int, value uint32, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(n)<<1)
	return binary.LittleEndian.AppendUint32(dst, value)[:len(dst)+(width+7)/8]
}

func appendPacked(dst []byte, codes []uint32, width int) []byte {
	groups, whole := (len(codes)+7)/8, len(codes)/8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	out := dst[len(dst) : len(dst)+groups*width]
	current().pack(out, codes[:whole*8], width)
	if whole < groups {
		var last [8]uint32
		copy(last[:], codes[whole*8:])
		pack(out[whole*width:], last[:], width)
	}
	return dst[:len(dst)+len(out)]
}

// AppendMask appends the hybrid encoding of the bits of m to the block dst.
func AppendMask(dst []byte, m Mask) []byte {
	dst = mem.Grow(dst, (len(m.words)+1)*16)
	// A whole word of ones or of zeros is uniform. Equal ones become a repeated run, and other words a packed one.
	uniform := func(i int) bool { return (i+1)*64 <= m.rows && m.words[i]+1 <= 1 }
	for from, to := 0, 0; from < len(m.words); from = to {
		for to++; to < len(m.words) && uniform(to) == uniform(from) && (!uniform(to) || m.words[to] == m.words[from]); {
			to++
		}
		if uniform(from) {
			dst = appendRepeat(dst, (to-from)*64, uint32(m.words[from]&1), 1)
			continue
		}
		packed := m.Bytes()[from*8 : min(to*8, (m.rows+7)/8)]
		dst = append(binary.AppendUvarint(dst, uint64(len(packed))<<1|1), packed...)
	}
	return dst
}

// AppendRepeat appends one run of n equal values to the block dst.
func AppendRepeat(dst []byte, n int, value uint32, width int) []byte {
	return appendRepeat(mem.Grow(dst, 16), n, value, width)
}
