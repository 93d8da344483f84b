package store

import (
	"context"
	"io"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/task"
)

// A File is an Object in the hands of one call, in the form that decoders want it.
type File struct {
	Path string
	// Version is the one that was opened, and Size that of the content. They differ for an unpacked file.
	Version Version
	Size    int64

	run    *task.Run
	store  Store
	object Object
	// ahead is object if that is remote, and otherwise nil.
	ahead *readAhead

	mu      sync.RWMutex
	fetched []*Fetched
}

// OpenFile opens a file as Store.Open does.
func OpenFile(run *task.Run, s Store, key string, expected *Version) (*File, error) {
	object, err := s.Open(run.Context, key, expected)
	if err != nil {
		return nil, fault.InFile(key, err)
	}
	version := object.Version()
	f := &File{Path: key, Version: version, Size: version.Size, run: run, store: s, object: object}
	if IsRemote(key) {
		f.ahead = newReadAhead(run, object)
		f.object = f.ahead
	}
	return f, nil
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(dst []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fault.Damaged("it refers to the offset %d", offset)
	}
	if left := max(0, f.Size-offset); left < int64(len(dst)) {
		dst, err = dst[:left], io.EOF
	}
	if len(dst) > 0 && !f.copyFetched(dst, offset) {
		if err := f.object.Read(f.run.Context, dst, offset); err != nil {
			return 0, err
		}
	}
	return len(dst), err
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
func (f *File) Changed() (bool, error) {
	now, err := f.store.Stat(f.run.Context, f.Path)
	if fault.Missing(err) {
		return true, nil
	}
	return now.Version != f.Version, err
}

// DiskPath is as in Store.
func (f *File) DiskPath() string {
	if f.IsUnpacked() {
		return ""
	}
	return f.store.DiskPath(f.Path)
}

// Close closes the file.
func (f *File) Close() { f.object.Close() }

// Unpacked returns a file that has other content, such as a member of this one. Closing it closes this one.
func (f *File) Unpacked(content []byte) *File {
	return &File{
		Path: f.Path, Version: f.Version, Size: int64(len(content)),
		run: f.run, store: f.store, object: unpacked{f.object, content},
	}
}

// IsUnpacked reports whether the file's content is not what its path holds.
func (f *File) IsUnpacked() bool {
	_, is := f.object.(unpacked)
	return is
}

type unpacked struct {
	Object
	content []byte
}

func (u unpacked) Read(_ context.Context, dst []byte, offset int64) error {
	copy(dst, u.content[offset:])
	return nil
}
