package format

import (
	"bufio"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"basalticred/native/internal/fault"
)

// A compressed file may expand maxExpansion times, once it is past freeExpansion bytes.
const (
	maxExpansion  = 5000
	freeExpansion = 256 << 20
)

// MostExpanded returns how large so many compressed bytes may become.
func MostExpanded(compressed int64) int64 { return max(freeExpansion, compressed*maxExpansion) }

// Bounded returns a reader that fails once decompression has made too much out of so many bytes.
// It puts the decompressor's errors down to the file.
func Bounded(r io.Reader, compressed int64) io.Reader {
	return &bounded{r, MostExpanded(compressed)}
}

type bounded struct {
	io.Reader
	left int64
}

func (b *bounded) Read(dst []byte) (int, error) {
	var n int
	var atEnd bool
	err := fault.InLibrary(func() (err error) {
		if n, err = b.Reader.Read(dst); err == io.EOF {
			atEnd, err = true, nil
		}
		return err
	})
	if atEnd {
		err = io.EOF
	}

	b.left -= int64(n)
	if b.left < 0 {
		return 0, fault.New(fault.Unreadable,
			"it expands to more than %d times its size, which is the limit. Decompress it first if that is right",
			maxExpansion)
	}
	return n, err
}

// Unzstd returns a decompressor that starts no goroutine, and whose window fits the budget.
func (e *Env) Unzstd(r io.Reader) (*zstd.Decoder, error) {
	window := uint64(max(8<<20, e.Run.Limit()/2))
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
}

// Unxz returns a decompressor. It first checks the window that the first block declares, which the library
// would allocate whatever its size.
func (e *Env) Unxz(stream *bufio.Reader) (io.Reader, error) {
	const streamHeader, lzma2 = 12, "\x21\x01" // the filter's number, and the length of its one property
	head, _ := stream.Peek(streamHeader + 32)
	if _, property, ok := strings.Cut(string(head[min(len(head), streamHeader):]), lzma2); ok && property != "" {
		e.Run.MustFit("its xz window", int64(2|property[0]&1)<<(min(property[0], 40)/2+11))
	}
	return xz.NewReader(stream)
}
