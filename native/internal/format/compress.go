package format

import (
	"archive/zip"
	"bufio"
	"compress/bzip2"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"basalticred/native/internal/fault"
)

// A Compression is how a file is packed as a whole, named by its extension. It is empty for none.
type Compression string

// The compressions.
const (
	Gzip  Compression = "gz"
	Zstd  Compression = "zst"
	Bzip2 Compression = "bz2"
	XZ    Compression = "xz"
	// Zip is one member of an archive, which File.Member names.
	Zip Compression = "zip"
)

// bzip2Start is a header and the mark of a block or of the end, as "BZh" alone could start a line of text.
var bzip2Start = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`) })

// MagicBytes is how much of a file CompressionOf needs.
const MagicBytes = 10

// CompressionOf goes by a file's first bytes.
func CompressionOf(head string) Compression {
	switch {
	case strings.HasPrefix(head, "\x1f\x8b"):
		return Gzip
	case strings.HasPrefix(head, "\x28\xb5\x2f\xfd"),
		len(head) >= 4 && head[0]&0xf0 == 0x50 && head[1:4] == "\x2a\x4d\x18": // a skippable frame, as pzstd writes
		return Zstd
	case strings.HasPrefix(head, "BZh") && bzip2Start().MatchString(head):
		return Bzip2
	case strings.HasPrefix(head, "\xfd7zXZ\x00"):
		return XZ
	case strings.HasPrefix(head, "PK\x03\x04") || strings.HasPrefix(head, "PK\x05\x06"):
		return Zip
	}
	return ""
}

// Decompress returns the file's content, given a reader of its bytes from the start.
// The position of that reader tells how far the work has come.
func (f File) Decompress(stored *io.SectionReader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(stored, 64<<10)
	if f.Size == 0 || f.Compression == "" {
		return io.NopCloser(buffered), nil
	}
	content, err := f.decompressor(stored, buffered)
	if err != nil {
		return nil, fault.Decoding(err)
	}
	return readCloser{Bounded(content, f.Size), content}, nil
}

func (f File) decompressor(stored *io.SectionReader, buffered *bufio.Reader) (io.ReadCloser, error) {
	switch f.Compression {
	case Gzip:
		return gzip.NewReader(buffered)
	case Zstd:
		decoder, err := f.Env.Unzstd(buffered)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case Bzip2:
		return io.NopCloser(bzip2.NewReader(buffered)), nil
	case XZ:
		decoder, err := f.Env.Unxz(buffered)
		return io.NopCloser(decoder), err
	}
	archive, err := zip.NewReader(following{stored}, f.Size)
	if archive == nil {
		return nil, err
	}
	return archive.File[f.Member].Open()
}

// following moves a reader's position along with the reads at offsets.
type following struct{ *io.SectionReader }

func (f following) ReadAt(dst []byte, offset int64) (int, error) {
	n, err := f.SectionReader.ReadAt(dst, offset)
	_, _ = f.Seek(offset+int64(n), io.SeekStart) // It fails only for a negative offset, as the read has.
	return n, err
}

type readCloser struct {
	io.Reader
	io.Closer
}
