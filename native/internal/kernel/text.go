package kernel

// ParseInts reads up to 64 cells of text. Cell i lies strictly between the
// positions bounds[i*stride] and bounds[i*stride+1] of data, where the largest
// uint32 stands for -1. It returns a bit for each cell that it refuses: one that
// is not an integer of up to eight characters without leading zeros or a plus.
func ParseInts(dst []int64, data []byte, bounds []uint32, stride int) uint64 {
	return parse(current().parseInts, parseInts, dst, data, bounds, stride)
}

// ParseFloats is ParseInts for numbers that may have a point with digits after it.
func ParseFloats(dst []float64, data []byte, bounds []uint32, stride int) uint64 {
	return parse(current().parseFloats, parseFloats, dst, data, bounds, stride)
}

type parser[T any] func(dst []T, data []byte, bounds []uint32, stride int) uint64

func parse[T any](vector, portable parser[T], dst []T, data []byte, bounds []uint32, stride int) uint64 {
	whole := len(dst) &^ 3
	if whole == 0 || !hasSlack(data) {
		return portable(dst, data, bounds, stride)
	}
	_ = bounds[(whole-1)*stride+1]
	refused := vector(dst[:whole], data, bounds, stride)
	if whole < len(dst) {
		refused |= portable(dst[whole:], data, bounds[whole*stride:], stride) << whole
	}
	return refused
}

// Survey counts the newlines of text, and reports whether it is plain: ASCII without a quote or a carriage return.
func Survey(text []byte, newline byte) (newlines int, plain bool) {
	whole := len(text) &^ 63
	newlines, plain = current().survey(text[:whole], newline)
	more, plainTail := survey(text[whole:], newline)
	return newlines + more, plain && plainTail
}

// AllDigits reports whether each byte of word is below ten.
func AllDigits(word uint64) bool { return (word|(word+6*eachByte))&(0xf0*eachByte) == 0 }

// JoinDigits returns the number whose eight digits are the bytes of word, lowest first.
func JoinDigits(word uint64) uint64 {
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}
