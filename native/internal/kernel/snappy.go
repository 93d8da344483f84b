package kernel

import "encoding/binary"

// Unsnappy decompresses a Snappy block into dst, and reports whether that filled it exactly. It may overwrite
// spare capacity of dst. It also declines where it has no assembly or no slack, so the caller needs a general
// decoder as well, which can then say what is wrong.
func Unsnappy(dst, src []byte) bool {
	size, n := binary.Uvarint(src)
	return 0 < n && n <= binary.MaxVarintLen32 && size == uint64(len(dst)) && hasSlack(dst) && hasSlack(src) &&
		current().unsnappy(dst, src[n:])
}
