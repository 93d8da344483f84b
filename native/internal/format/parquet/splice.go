package parquet

import (
	"encoding/binary"

	"github.com/klauspost/compress/zstd"

	"basalticred/native/internal/mem"
)

// A page of version 2 has its levels ahead of what is compressed, and one of version 1 has them within. To turn the
// one into the other, the levels are spliced into the stream as literals. Its matches count back from where they
// stand, so that none notices what is put before the start.

// A splicer returns the stream of head and then body, in the block that it keeps in scratch. body is a stream of
// rawSize bytes that has been decompressed without fault, or is empty. The result is nil if it cannot be done.
type splicer func(scratch *[]byte, head, body []byte, rawSize int) []byte

var splicers = map[Codec]splicer{codecZstd: spliceZstd, codecSnappy: spliceSnappy, codecNone: spliceNone}

// spliceNone gets no body, as all of such a page is in head.
func spliceNone(_ *[]byte, head, _ []byte, _ int) []byte { return head }

func spliceSnappy(scratch *[]byte, head, body []byte, rawSize int) []byte {
	const literalOfAnyLength = 63 << 2 // Its length, less one, follows in four bytes.
	*scratch = mem.Resize(*scratch, len(head)+len(body)+16)
	stream := binary.AppendUvarint((*scratch)[:0], uint64(len(head)+rawSize))
	if len(head) > 0 {
		stream = binary.LittleEndian.AppendUint32(append(stream, literalOfAnyLength), uint32(len(head)-1))
		stream = append(stream, head...)
	}
	_, sizeBytes := binary.Uvarint(body)
	return append(stream, body[sizeBytes:]...)
}

func spliceZstd(scratch *[]byte, head, body []byte, rawSize int) []byte {
	*scratch = mem.Resize(*scratch, len(head)+len(head)/1024+len(body)+64)
	frame := appendRawBlocks(appendFrameHeader((*scratch)[:0], len(head)+rawSize), head)
	if len(body) == 0 {
		return endFrame(frame)
	}
	if blocks := blocksOf(body); blocks != nil {
		return append(frame, blocks...)
	}
	return nil
}

// blocksOf returns the blocks of a sound ZSTD stream, or nil unless it is one frame that needs no dictionary.
func blocksOf(stream []byte) []byte {
	const blockRepeat, checksumBytes = 1, 4
	var header zstd.Header
	blocks, err := header.DecodeAndStrip(stream)
	if err != nil || header.Skippable || header.DictionaryID != 0 {
		return nil
	}
	if header.HasCheckSum {
		blocks = blocks[:max(0, len(blocks)-checksumBytes)]
	}

	for end := 0; end+3 <= len(blocks); {
		word := int(blocks[end]) | int(blocks[end+1])<<8 | int(blocks[end+2])<<16
		isLast, kind, size := word&1 == 1, word>>1&3, word>>3
		if kind == blockRepeat {
			size = 1
		}
		if end += 3 + size; isLast && end == len(blocks) {
			return blocks
		} else if isLast {
			break
		}
	}
	return nil
}
