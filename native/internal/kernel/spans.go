package kernel

import (
	"encoding/binary"
	"slices"

	"basalticred/native/internal/mem"
)

// JoinSpans appends to text each span of src from bounds[i]+gap to bounds[i+1], and sets ends[i] to where it ends.
// text has the capacity for them, and may have the rest of it overwritten. No span may end before it starts:
// the assembly does not check.
func JoinSpans(text []byte, ends []int32, src []byte, bounds []int32, gap int) []byte {
	rows := len(ends)
	src = src[:bounds[rows]]
	joined := text[:len(text)+len(src)-int(bounds[0])-gap*rows]
	if hasSlack(joined) && hasSlack(src) {
		current().joinSpans(joined, ends, len(text), src, bounds, gap)
	} else {
		joinSpans(joined, ends, len(text), src, bounds, gap)
	}
	return joined
}

// TextSize returns the bytes of the entries that codes refer to. Entry i lies from offsets[i] to offsets[i+1].
func TextSize[O int32 | int64](offsets []O, codes []uint32) (size int) {
	starts, ends := offsets[:len(offsets)-1], offsets[1:]
	for _, code := range codes {
		size += int(ends[code] - starts[code])
	}
	return size
}

// GatherTexts fills dst, which has their TextSize, with the entries of src that codes refer to, and sets ends[i]
// to where each ends. It may overwrite spare capacity of dst.
func GatherTexts[O int32 | int64](dst []byte, ends []O, src []byte, offsets []O, codes []uint32) {
	ends, src = ends[:len(codes)], src[:offsets[len(offsets)-1]]
	// The assembly trusts the offsets. Checking them pays unless they outnumber the rows.
	isChecked := len(offsets) <= len(codes) && offsets[0] >= 0 && slices.IsSorted(offsets)
	switch _, isLarge := any(ends).([]int64); {
	case !isChecked || !hasSlack(dst) || !hasSlack(src):
		gatherTexts(dst, ends, src, offsets, codes)
	case isLarge:
		current().gatherTexts64(dst, mem.Cast[int64](ends), src, mem.Cast[int64](offsets), codes)
	default:
		current().gatherTexts32(dst, mem.Cast[int32](ends), src, mem.Cast[int32](offsets), codes)
	}
}

func joinSpans(dst []byte, ends []int32, end int, src []byte, bounds []int32, gap int) {
	for i := range ends {
		end += moveText(dst[end:], src[int(bounds[i])+gap:bounds[i+1]])
		ends[i] = int32(end)
	}
}

func gatherTexts[O int32 | int64](dst []byte, ends []O, src []byte, offsets []O, codes []uint32) {
	end := 0
	for i, code := range codes {
		end += moveText(dst[end:], src[offsets[code]:offsets[code+1]])
		ends[i] = O(end)
	}
}

// moveText is copy, but may overwrite the rest of dst. One fixed move beats a call for short text.
func moveText(dst, text []byte) int {
	if len(text) > 16 || cap(text) < 16 || len(dst) < 16 {
		return copy(dst, text)
	}
	*(*[16]byte)(dst) = [16]byte(text[:16])
	return len(text)
}

// IsASCII reports whether no byte of text has its top bit set.
func IsASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 32; text = text[32:] {
		all |= binary.LittleEndian.Uint64(text) | binary.LittleEndian.Uint64(text[8:]) |
			binary.LittleEndian.Uint64(text[16:]) | binary.LittleEndian.Uint64(text[24:])
	}
	for _, b := range text {
		all |= uint64(b)
	}
	return all&(0x80*eachByte) == 0
}
