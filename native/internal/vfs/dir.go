package vfs

import (
	"context"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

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

// AwaitLock waits until it has a directory's lock, and clears the drafts that a killed writer left in it.
func (f *FS) AwaitLock(ctx context.Context, path string) (*Dir, error) {
	dir, err := f.OpenDir(path)
	if err != nil {
		return nil, err
	}
	for locked := false; !locked && err == nil; {
		if locked, err = dir.TryLock(); !locked && err == nil {
			time.Sleep(20 * time.Millisecond)
			err = ctx.Err()
		}
	}
	if err == nil {
		err = f.removeDrafts(path, false)
	}
	if err != nil {
		dir.Unlock()
		return nil, err
	}
	return dir, nil
}

// RemoveAllDrafts removes the drafts that killed writers left anywhere below a directory that the caller has locked.
func (d *Dir) RemoveAllDrafts() error { return d.fs.removeDrafts(d.file.Name(), true) }

func (f *FS) removeDrafts(path string, below bool) error {
	entries, err := f.List(path)
	for _, entry := range entries {
		if child := path + "/" + entry.Name(); err == nil && entry.IsDir() && below {
			err = f.removeDrafts(child, below)
		} else if err == nil && strings.HasPrefix(entry.Name(), draftPrefix) {
			err = f.Remove(child)
		}
	}
	return err
}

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
