package format

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/gzip"
)

// Decompress returns the file's content, given a reader of its bytes from the start.
func (f File) Decompress(stored *io.SectionReader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(stored, 64<<10)
	switch {
	case f.Size == 0:
	case f.Compression == "gz":
		unzipped, err := gzip.NewReader(buffered)
		return io.NopCloser(Bounded(unzipped, f.Size)), err
	case f.Compression == "zst":
		unzipped, err := f.Env.Unzstd(buffered)
		if err != nil {
			return nil, err
		}
		return readCloser{Bounded(unzipped, f.Size), unzipped.IOReadCloser()}, nil
	}
	return io.NopCloser(buffered), nil
}

type readCloser struct {
	io.Reader
	io.Closer
}
