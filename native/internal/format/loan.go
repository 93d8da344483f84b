package format

import (
	"io"
	"sync/atomic"

	"basalticred/native/internal/fault"
)

// A Loan is a file that has been lent to a decoder that is not ours. Such a decoder may reword a failed
// read, or take it for the end of the data, and the file would then be called damaged. So the loan remembers it.
type Loan struct {
	file    io.ReaderAt
	size    int64
	failure atomic.Pointer[error]
}

// Lend starts a loan of the first size bytes of a file.
func Lend(file io.ReaderAt, size int64) *Loan { return &Loan{file: file, size: size} }

// Reader returns what the decoder is to read.
func (l *Loan) Reader() *io.SectionReader { return io.NewSectionReader(l, 0, l.size) }

// ReadAt implements io.ReaderAt.
func (l *Loan) ReadAt(dst []byte, offset int64) (int, error) {
	n, err := l.file.ReadAt(dst, offset)
	if err != nil && err != io.EOF {
		l.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}

// Decode runs a call into the decoder, as fault.InLibrary does. Once a read has failed, it returns that error instead.
func (l *Loan) Decode(call func() error) error {
	err := fault.InLibrary(call)
	if failure := l.failure.Load(); failure != nil {
		return *failure
	}
	return err
}
