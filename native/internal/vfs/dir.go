package vfs

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A Dir is an open directory.
type Dir struct {
	fs   *FS
	file *os.File
	fd   int
}

// OpenDir opens a directory.
func (f *FS) OpenDir(path string) (*Dir, error) {
	dir := &Dir{fs: f}
	err := f.confined("open the directory", path, func() (err error) {
		dir.fd, err = unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	dir.file = os.NewFile(uintptr(dir.fd), path)
	return dir, nil
}

// Entries lists the directory in no particular order.
func (d *Dir) Entries() (entries []fs.DirEntry, err error) {
	err = d.fs.do("list", d.file.Name(), func() (err error) {
		entries, err = d.file.ReadDir(-1)
		return err
	})
	return entries, err
}

// Stat describes an entry without walking the directory's path again.
func (d *Dir) Stat(name string) (Stat, error) {
	var raw unix.Stat_t
	err := d.fs.do("stat", name, func() error { return unix.Fstatat(d.fd, name, &raw, unix.AT_SYMLINK_NOFOLLOW) })
	if inPath, ok := err.(*fs.PathError); ok {
		inPath.Path = d.file.Name() + "/" + name
	}
	return statOf(&raw), err
}

// Close closes the directory.
func (d *Dir) Close() { _ = d.file.Close() }

// List returns the entries of a directory, in no particular order.
func (f *FS) List(path string) ([]fs.DirEntry, error) {
	dir, err := f.OpenDir(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Entries()
}

// RemoveIfEmpty removes a directory that holds nothing, and reports whether it did.
func (f *FS) RemoveIfEmpty(path string) bool {
	return f.confined("remove", path, func() error { return unix.Rmdir(path) }) == nil
}
