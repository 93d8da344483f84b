package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// Codecs.
const (
	codecNone      = 0
	codecSnappy    = 1
	codecGzip      = 2
	codecBrotli    = 4
	codecHadoopLZ4 = 5
	codecZstd      = 6
	codecLZ4       = 7
)

var codecNames = map[string]int{
	"none": codecNone, "uncompressed": codecNone, "snappy": codecSnappy, "gzip": codecGzip,
	"brotli": codecBrotli, "zstd": codecZstd, "lz4": codecLZ4,
}

// A Codec is a way to compress pages.
type Codec int

// Zstd is the usual codec.
const Zstd Codec = codecZstd

// CodecNamed looks up a codec that can be written.
func CodecNamed(name string) (Codec, error) {
	codec, ok := codecNames[strings.ToLower(name)]
	if !ok {
		return 0, fault.New(fault.Value, "unknown compression %q. Use one of: %s", name,
			strings.Join(slices.Sorted(maps.Keys(codecNames)), ", "))
	}
	return Codec(codec), nil
}

var (
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return decoder
	})
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
		return encoder
	})
)

// decompress fills dst exactly, or panics.
func decompress(codec int, dst, src []byte) {
	if len(dst) == 0 { // Some writers leave an empty page without even a frame.
		return
	}
	decompressor, ok := decompressors[codec]
	if !ok {
		panic(fault.New(fault.Unreadable,
			"it uses compression codec %d, which is not supported. Write it again with ZSTD or Snappy", codec))
	}
	err := fault.InLibrary(func() error {
		switch n, err := decompressor(dst, src); {
		case err != nil:
			return fault.Damaged("a page cannot be decompressed (%v)", err)
		case n != len(dst):
			return fault.Damaged("a page has %d bytes, but declares %d", n, len(dst))
		}
		return nil
	})
	if err != nil {
		panic(err)
	}
}

// decompressors fill dst, by codec. They return the size that src turns out to have, if that is another.
var decompressors = map[int]func(dst, src []byte) (int, error){
	codecSnappy: func(dst, src []byte) (int, error) {
		if kernel.Unsnappy(dst, src) {
			return len(dst), nil
		}
		n, err := s2.DecodedLen(src)
		if n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
		return n, err
	},
	codecZstd: func(dst, src []byte) (int, error) {
		out, err := zstdDecoder().DecodeAll(src, dst[:0])
		if len(out) == len(dst) && &out[0] != &dst[0] {
			copy(dst, out)
		}
		return len(out), err
	},
	codecGzip: func(dst, src []byte) (int, error) {
		reader, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return 0, err
		}
		return readExactly(reader, dst)
	},
	codecBrotli: func(dst, src []byte) (int, error) { return readExactly(brotli.NewReader(bytes.NewReader(src)), dst) },
	codecLZ4:    func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) },
	codecHadoopLZ4: func(dst, src []byte) (int, error) {
		if hadoopLZ4(dst, src) {
			return len(dst), nil
		}
		return lz4.UncompressBlock(src, dst)
	},
}

// readExactly reads on to the end, which is where a stream's checksum is verified.
func readExactly(reader io.Reader, dst []byte) (int, error) {
	n, err := io.ReadFull(reader, dst)
	if err != nil {
		return n, err
	}
	extra, err := io.CopyN(io.Discard, reader, 1)
	if err == io.EOF {
		err = nil
	}
	return n + int(extra), err
}

// hadoopLZ4 decodes blocks that each follow their two sizes. Some writers gave the same codec number to a bare block.
func hadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		raw := int(binary.BigEndian.Uint32(src))
		size := int(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if raw > len(dst) || size > len(src) {
			return false
		}
		if n, err := lz4.UncompressBlock(src[:size], dst[:raw]); err != nil || n != raw {
			return false
		}
		dst, src = dst[raw:], src[size:]
	}
	return len(dst) == 0 && len(src) == 0
}

// compress returns src compressed, in the block that it keeps in scratch, or src itself.
func (c Codec) compress(scratch *[]byte, src []byte) []byte {
	if c == codecNone {
		return src
	}
	*scratch = mem.Resize(*scratch, len(src)+len(src)/4+1024)
	dst := *scratch
	var stream io.WriteCloser
	out := bytes.NewBuffer(dst[:0])
	switch c {
	case codecZstd:
		return zstdEncoder().EncodeAll(src, dst[:0])
	case codecSnappy:
		return s2.EncodeSnappy(dst, src)
	case codecLZ4:
		n, _ := lz4.CompressBlock(src, dst, nil) // It cannot fail with this much room.
		return dst[:n]
	case codecGzip:
		stream = gzip.NewWriter(out)
	default:
		stream = brotli.NewWriterLevel(out, 4)
	}
	_, _ = stream.Write(src) // Writing to memory cannot fail.
	_ = stream.Close()
	return out.Bytes()
}
