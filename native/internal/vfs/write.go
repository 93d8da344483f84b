package vfs

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
)

const draftPrefix = ".br-draft-"

// A Draft is a file being written under a hidden name. It appears at Path whole, or not at all.
// Its errors name Path.
type Draft struct {
	Path    string
	fs      *FS
	hidden  string // empty once committed or discarded
	fd      int    // -1 once closed
	written int64
}

// Create starts a draft of path, and makes its directory if need be.
func (f *FS) Create(path string) (*Draft, error) {
	dir := filepath.Dir(path)
	if err := f.MakeDir(dir); err != nil {
		return nil, err
	}
	draft := &Draft{Path: path, fs: f, hidden: filepath.Join(dir, draftPrefix+rand.Text())}
	err := f.confined("create", path, func() (err error) {
		draft.fd, err = unix.Open(draft.hidden, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o666)
		return err
	})
	if err != nil {
		return nil, err
	}
	return draft, nil
}

// WriteFile replaces path with what write produces, whole or not at all.
func (f *FS) WriteFile(path string, write func(*Draft) error) error {
	draft, err := f.Create(path)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := write(draft); err != nil {
		return err
	}
	return draft.Commit()
}

// Write implements io.Writer.
func (d *Draft) Write(data []byte) (int, error) {
	for done := 0; done < len(data); {
		var n int
		err := d.fs.do("write", d.Path, func() (err error) {
			n, err = unix.Write(d.fd, data[done:])
			return err
		})
		if err != nil {
			return done, err
		}
		done += n
	}
	d.written += int64(len(data))
	return len(data), nil
}

// Written returns the draft's length so far.
func (d *Draft) Written() int64 { return d.written }

// Flush asks the disk to start on what is written, so that Seal has less to wait for.
func (d *Draft) Flush() { startWriteback(d.fd) }

// Seal puts the draft's bytes on disk and closes it. Only the rename is left to Commit.
func (d *Draft) Seal() error {
	if d.fd < 0 {
		return nil
	}
	if err := d.fs.do("sync", d.Path, func() error { return unix.Fsync(d.fd) }); err != nil {
		return err
	}
	fd := d.fd
	d.fd = -1
	return d.fs.do("close", d.Path, func() error { return unix.Close(fd) })
}

// Commit seals the draft and gives it its final name.
func (d *Draft) Commit() error {
	if err := d.Seal(); err != nil {
		return err
	}
	if err := d.fs.do("rename", d.Path, func() error { return unix.Rename(d.hidden, d.Path) }); err != nil {
		return err
	}
	d.hidden = ""
	return d.fs.syncParent(d.Path)
}

// Discard removes the draft, unless it was committed.
func (d *Draft) Discard() {
	if d.fd >= 0 {
		_ = unix.Close(d.fd)
	}
	if d.hidden != "" {
		_ = unix.Unlink(d.hidden)
	}
	d.fd, d.hidden = -1, ""
}

// MakeDir makes a directory and those above it, durably.
func (f *FS) MakeDir(path string) error {
	_, isDir, err := f.Stat(path)
	if isDir || err != nil && !Missing(err) {
		return err
	}
	if err == nil {
		return fault.Errno(syscall.ENOTDIR, path, "%s is a file, where a directory is needed", path)
	}
	if err := f.MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := f.do("make the directory", path, func() error { return os.MkdirAll(path, 0o777) }); err != nil {
		return err
	}
	return f.syncParent(path)
}

// Remove deletes a file durably. One that is not there is no error.
func (f *FS) Remove(path string) error {
	err := f.confined("remove", path, func() error { return unix.Unlink(path) })
	if Missing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.syncParent(path)
}

func (f *FS) syncParent(path string) error {
	return f.do("sync the directory of", path, func() error {
		fd, err := unix.Open(filepath.Dir(path), unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		// Some network file systems cannot sync a directory, and need not.
		if err := unix.Fsync(fd); err != unix.EINVAL && err != unix.ENOTSUP {
			return err
		}
		return nil
	})
}
