package vfs

import (
	"context"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
)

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

// AwaitLock waits until it has a directory's lock, and clears the drafts that a killed writer left in it.
func (f *FS) AwaitLock(ctx context.Context, path string) (*Dir, error) {
	dir, err := f.OpenDir(path)
	if err != nil {
		return nil, err
	}
	for locked := false; !locked && err == nil; {
		locked, err = dir.TryLock()
		if !locked && err == nil {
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
