// Package text is what the formats without a schema share: reading a file as
// blocks of whole records in UTF-8, and working out its columns' types.
package text

import (
	"io"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// A Stream is a file's content after decompression and, for text, conversion to UTF-8.
type Stream struct {
	format.File
	// Encoding is empty for a binary format.
	Encoding string
	// certain is set once the encoding is no longer a guess from the first bytes.
	certain bool
	// warned is set once the user has been told that the text looks wrong in that encoding.
	warned atomic.Bool
}

// Seekable reports whether offsets in the stream are offsets in the file.
func (s *Stream) Seekable() bool { return s.Compression == "" && !s.transcoded() }

func (s *Stream) transcoded() bool { return s.Encoding != "" && s.Encoding != utf8Name }

// A reader reads a stream from some offset on.
type reader struct {
	io.Reader
	file  *io.SectionReader
	close func()
}

// consumed returns how much of the file has been read.
func (r *reader) consumed() int64 {
	n, _ := r.file.Seek(0, io.SeekCurrent)
	return n
}

func (s *Stream) open(offset int64) (*reader, error) {
	if s.Seekable() {
		file := s.From(min(offset, s.Size))
		return &reader{file, file, func() {}}, nil
	}
	file := s.From(0)
	content, err := s.Decompress(file)
	if err != nil {
		return nil, fault.Decoding(err)
	}
	r := &reader{content, file, func() { _ = content.Close() }}
	if s.transcoded() {
		r.Reader, _ = Transcode(r.Reader, s.Encoding)
	}
	_, err = io.CopyN(io.Discard, r, offset)
	return r, fault.Decoding(err)
}

// fill reads until dst is full or the stream ends. Unlike io.ReadFull, it tells a clean end from a
// decompressor's early one.
func fill(r io.Reader, dst []byte) (n int, atEnd bool, err error) {
	for n < len(dst) && err == nil {
		var read int
		read, err = r.Read(dst[n:])
		n += read
	}
	if err == io.EOF {
		return n, true, nil
	}
	return n, false, fault.Decoding(err)
}

// Head returns the stream's first bytes, which are fewer than size only if that is all.
func (s *Stream) Head(size int) ([]byte, error) {
	r, err := s.open(0)
	if err != nil {
		return nil, err
	}
	defer r.close()
	if s.Seekable() {
		size = int(min(int64(size), s.Size))
	}
	head := make([]byte, size)
	n, _, err := fill(r, head)
	return head[:n], err
}
