package vfs

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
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

// TryLock takes the directory for one writer until Close, and reports false if
// another has it. The lock leaves no file behind, and ends with its process.
func (d *Dir) TryLock() (bool, error) {
	err := d.fs.do("lock", d.file.Name(), func() error { return unix.Flock(d.fd, unix.LOCK_EX|unix.LOCK_NB) })
	if err != nil && fault.From(err).Errno == int(syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// Unlock releases the lock and closes the directory. Closing alone would leave
// the lock with any process that was forked meanwhile.
func (d *Dir) Unlock() {
	_ = unix.Flock(d.fd, unix.LOCK_UN)
	d.Close()
}

// Close closes the directory.
func (d *Dir) Close() { _ = d.file.Close() }
