package vfs

import (
	"bytes"
	"io"
	"syscall"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
)

// A File is open for reading at any offset, by any number of goroutines. It is
// never mapped, as a mapped file that shrinks ends the process.
//
// INVARIANT: every read gives bytes of the version that was opened, or fails.
type File struct {
	Path string
	Stat // when it was opened
	fs   *FS
	fd   int
	// unpacked, unless nil, is read in place of the file's own bytes.
	unpacked *bytes.Reader
}

// Unpacked returns a file that has other content, such as a member of this one. Closing either closes both.
func (f *File) Unpacked(content []byte) *File {
	member := *f
	member.Size, member.unpacked = int64(len(content)), bytes.NewReader(content)
	return &member
}

// IsUnpacked reports whether the file's content is not what its path holds.
func (f *File) IsUnpacked() bool { return f.unpacked != nil }

// Open opens a regular file.
func (f *FS) Open(path string) (*File, error) {
	file := &File{Path: path, fs: f}
	err := f.confined("open", path, func() (err error) {
		// Without O_NONBLOCK, opening a pipe would wait for a writer.
		file.fd, err = unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	var raw unix.Stat_t
	err = f.do("stat", path, func() error { return unix.Fstat(file.fd, &raw) })
	if err == nil && raw.Mode&unix.S_IFMT != unix.S_IFREG {
		err = fault.Errno(syscall.EINVAL, path, "%s is a directory or a device, where a file is needed", path)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	file.Stat = statOf(&raw)
	file.AwaitTick()
	return file, nil
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(dst []byte, offset int64) (int, error) {
	if f.unpacked != nil {
		return f.unpacked.ReadAt(dst, offset)
	}
	n, readErr := f.read(dst, offset)

	// A write sets the time before it changes a byte, so looking afterwards misses none.
	var raw unix.Stat_t
	if err := f.fs.do("stat", f.Path, func() error { return unix.Fstat(f.fd, &raw) }); err != nil {
		return 0, err
	}
	if statOf(&raw) != f.Stat {
		return 0, ErrChanged
	}
	return n, readErr
}

// ErrChanged says that a file is no longer the version that was opened.
var ErrChanged = fault.New(fault.IO, "it changed while it was being read. Try again once it is complete")

func (f *File) read(dst []byte, offset int64) (int, error) {
	for done := 0; done < len(dst); {
		var n int
		err := f.fs.do("read", f.Path, func() (err error) {
			n, err = unix.Pread(f.fd, dst[done:], offset+int64(done))
			return err
		})
		if err != nil {
			return done, err
		}
		if n == 0 {
			return done, io.EOF
		}
		done += n
	}
	return len(dst), nil
}

// MustRead fills dst from offset, for decoders that run under fault.Guard.
func (f *File) MustRead(dst []byte, offset int64) []byte {
	if offset < 0 || offset > f.Size-int64(len(dst)) {
		panic(fault.Damaged("%d bytes at offset %d lie outside the file", len(dst), offset))
	}
	if _, err := f.ReadAt(dst, offset); err != nil {
		panic(err)
	}
	return dst
}

// From returns a reader of the bytes from offset to the end.
func (f *File) From(offset int64) *io.SectionReader {
	return io.NewSectionReader(f, offset, f.Size-offset)
}

// Changed reports whether the path no longer leads to the version that was opened.
func (f *File) Changed() bool {
	now, _, err := f.fs.Stat(f.Path)
	return err != nil || now != f.Stat
}

// Close closes the file.
func (f *File) Close() { _ = unix.Close(f.fd) }
