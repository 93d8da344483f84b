package local

import (
	"context"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// Move implements store.Store. It makes the new directory if need be, and copies to another file system.
func (s *Store) Move(ctx context.Context, from, to string) error {
	if _, err := s.Stat(ctx, from); err != nil {
		return err
	}
	if _, err := s.makeDir(ctx, filepath.Dir(to)); err != nil {
		return err
	}
	err := s.confined(ctx, "rename", to, func() error { return unix.Rename(from, to) })
	if fault.HasErrno(err, syscall.EXDEV) {
		return store.CopyAndRemove(ctx, s, from, to)
	}
	if err != nil {
		return err
	}
	return s.syncParent(ctx, to)
}

// Remove implements store.Store.
func (s *Store) Remove(ctx context.Context, path string) error {
	err := s.confined(ctx, "remove", path, func() error { return unix.Unlink(path) })
	if fault.Missing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.syncParent(ctx, path)
}

// makeDir makes a directory and those above it, durably. It returns those that it made, outermost first.
func (s *Store) makeDir(ctx context.Context, path string) (made []string, err error) {
	info, err := s.Stat(ctx, path)
	if info.Kind == store.Directory || err != nil && !fault.Missing(err) {
		return nil, err
	}
	if err == nil {
		return nil, fault.Refuse(syscall.ENOTDIR, path, "%s is a file, where a directory is needed", path)
	}

	if made, err = s.makeDir(ctx, filepath.Dir(path)); err != nil {
		return made, err
	}
	if err := s.do(ctx, "make the directory", path, func() error { return os.MkdirAll(path, 0o777) }); err != nil {
		return made, err
	}
	return append(made, path), s.syncParent(ctx, path)
}

func (s *Store) syncParent(ctx context.Context, path string) error {
	return s.do(ctx, "sync the directory of", path, func() error {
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
