package parquet

import (
	"encoding/binary"

	"basalticred/native/internal/mem"
)

// ZSTD finds a short match in every timestamp or serial number, which makes them the slowest columns to compress
// (a third of the benchmark's lake write). But the matches are known beforehand: a value's high bytes are those of
// the one before. So the frame is written here, as RFC 8878 lays it out. Each value is one sequence, of its low bytes
// as literals and a match eight bytes back. Where all sequences of a block are alike, they take no bits at all.

const (
	blockRaw, blockCompressed = 0, 2
	maxBlockBytes             = 128 << 10
	minMatch                  = 3
	// A shorter run of values that share their high bytes is stored as it is.
	minRun = 8
)

// chooseLowBytes returns the number of low bytes that packs a sample of integers best, or 0 if ZSTD does far better.
func chooseLowBytes(scratch *[]byte, sample []byte) (best int) {
	limit := len(Zstd.compress(scratch, sample)) * 4 / 3
	for low := 1; low <= 8-minMatch; low++ {
		if size := len(packInts(scratch, sample, len(sample)/8, low)); size < limit {
			best, limit = low, size
		}
	}
	return best
}

// packInts is Zstd.compress for a page that ends in n integers of 64 bits, where n is not 0.
func packInts(scratch *[]byte, page []byte, n, low int) []byte {
	frame := startFrame(scratch, page)
	ints := mem.Cast[uint64](page[len(page)-8*n:])
	stored, isFirst := 0, true // The frame holds the page up to stored.
	for from := 1; from < n; {
		most := maxBlockBytes / 8
		if isFirst {
			most = minRun
		}
		run := sharedRun(ints[from-1:min(n, from+most)], low)
		if run < minRun {
			from += run + 1
			continue
		}
		start := len(page) - 8*(n-from)
		frame = appendRun(appendRawBlocks(frame, page[stored:start]), ints[from:][:run], low, isFirst)
		stored, isFirst, from = start+8*run, false, from+run
	}
	return endFrame(appendRawBlocks(frame, page[stored:]))
}

// startFrame returns the header of a page's frame, in the block that it keeps in scratch.
func startFrame(scratch *[]byte, page []byte) []byte {
	*scratch = mem.Resize(*scratch, len(page)+len(page)/4+64)
	return appendFrameHeader((*scratch)[:0], len(page))
}

func appendFrameHeader(dst []byte, rawSize int) []byte {
	const header = "\x28\xb5\x2f\xfd\xa0" // One segment, with its size in four bytes.
	return binary.LittleEndian.AppendUint32(append(dst, header...), uint32(rawSize))
}

func endFrame(frame []byte) []byte { return appendBlockHeader(frame, blockRaw, 0, 1) }

// sharedRun counts the integers after the first that have its high bytes.
func sharedRun(ints []uint64, low int) int {
	first, shift := ints[0], 8*low&63
	for i, value := range ints[1:] {
		if (value^first)>>shift != 0 {
			return i
		}
	}
	return len(ints) - 1
}

func appendBlockHeader(frame []byte, kind, size, last int) []byte {
	return appendUint24(frame, size<<3|kind<<1|last)
}

func appendUint24(dst []byte, n int) []byte { return append(dst, byte(n), byte(n>>8), byte(n>>16)) }

func appendRawBlocks(frame, data []byte) []byte {
	for len(data) > 0 {
		size := min(len(data), maxBlockBytes)
		frame, data = append(appendBlockHeader(frame, blockRaw, size, 0), data[:size]...), data[size:]
	}
	return frame
}

// appendRun appends a compressed block. The frame's first, which has minRun values, spells out the offset of
// its matches. The others repeat it.
func appendRun(frame []byte, ints []uint64, low int, isFirst bool) []byte {
	const rawLiterals, oneCodeEach = 0b1100, 0b01_01_01_00
	sequences := make([]byte, 0, 10)
	if len(ints) >= 128 {
		sequences = append(sequences, byte(len(ints)>>8|128))
	}
	sequences = append(sequences, byte(len(ints)), oneCodeEach, byte(low))
	if match := byte(8 - low - minMatch); isFirst {
		// An offset of 8 is written as 11, which is code 3 and then the bits 011. A last 1 ends the bits.
		sequences = append(appendUint24(append(sequences, 3, match), 0o33333333), 1)
	} else {
		sequences = append(sequences, 0, match, 1)
	}

	size := low * len(ints)
	frame = appendBlockHeader(frame, blockCompressed, 3+size+len(sequences), 0)
	frame = appendUint24(frame, size<<4|rawLiterals)
	literals := frame[len(frame):][:size+8]
	for i, value := range ints { // The next value overwrites the excess.
		binary.LittleEndian.PutUint64(literals[i*low:], value)
	}
	return append(frame[:len(frame)+size], sequences...)
}
