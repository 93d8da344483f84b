package parquet

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/huff0"
)

// Packed codes, prices and random ids seldom repeat in runs that ZSTD could match, yet looking for matches is over half
// of its work. All that it gains there comes from Huffman codes for the bytes. So such a page is written as blocks of
// literals alone.

// Shorter literals are stored as they are, as their table would take what it saves.
const minHuffmanBytes = 1 << 10

var huffmans = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

// packLiterals is Zstd.compress without matches.
func packLiterals(scratch *[]byte, page []byte) []byte {
	huffman := huffmans.Get().(*huff0.Scratch)
	defer huffmans.Put(huffman)
	frame := startFrame(scratch, page)
	for block := range slices.Chunk(page, maxBlockBytes) {
		frame = appendLiterals(frame, block, huffman)
	}
	return endFrame(frame)
}

// appendLiterals appends a compressed block without sequences, or a raw one if that is no larger.
func appendLiterals(frame, block []byte, huffman *huff0.Scratch) []byte {
	const fourStreams, overhead = 0b1110, 6 // Their header has two sizes of 18 bits, and a 0 counts the sequences.
	if len(block) < minHuffmanBytes {
		return appendRawBlocks(frame, block)
	}
	coded, _, err := huff0.Compress4X(block, huffman) // It fails for bytes that are random, or all the same.
	if err != nil || overhead+len(coded) >= len(block) {
		return appendRawBlocks(frame, block)
	}

	header := len(coded)<<22 | len(block)<<4 | fourStreams
	frame = appendBlockHeader(frame, blockCompressed, overhead+len(coded), 0)
	frame = append(appendUint24(frame, header), byte(header>>24), byte(header>>32))
	return append(append(frame, coded...), 0)
}

// A literalTrial finds out whether a column chunk's pages need matches. The first is compressed in full. Those that
// follow go without, for as long as they then shrink nearly as much.
type literalTrial struct {
	ratio  float32 // of the first page's size after and before, or 0 until there is one
	failed bool
}

// compress is Zstd.compress for the chunk's next page.
func (t *literalTrial) compress(scratch *[]byte, page []byte) []byte {
	const minPage, tolerance = 8 << 10, 1.04
	if t.failed || len(page) < minPage {
		return Zstd.compress(scratch, page)
	}
	if t.ratio > 0 {
		if packed := packLiterals(scratch, page); float32(len(packed)) <= tolerance*t.ratio*float32(len(page)) {
			return packed
		}
		t.failed = true
	}
	packed := Zstd.compress(scratch, page)
	t.ratio = float32(len(packed)) / float32(len(page))
	return packed
}
