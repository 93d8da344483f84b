package local

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// A lock is flock on the directory itself, so it leaves no file behind.
type lock struct {
	store *Store
	dir   string
	fd    int
	made  []string // the directories that were made for it, outermost first
}

// Lock implements store.Store. It makes the directory if need be.
func (s *Store) Lock(ctx context.Context, dir string) (store.Lock, error) {
	made, err := s.makeDir(ctx, dir)
	if err != nil {
		return nil, err
	}

	// A writer that fails removes the directory that it made, and may do so at any point of what follows.
	fd, err := s.openDir(ctx, dir)
	if fault.Missing(err) {
		return nil, store.Locked(dir)
	}
	if err != nil {
		return nil, err
	}
	_, isCurrent, err := s.flock(ctx, fd, dir, unix.LOCK_EX|unix.LOCK_NB)
	if isCurrent {
		return &lock{s, dir, fd, made}, nil
	}
	_ = unix.Close(fd)
	if err == nil || fault.HasErrno(err, syscall.EWOULDBLOCK) {
		return nil, store.Locked(dir)
	}
	return nil, err
}

// flock locks what was opened at a path, and reports whether the path still leads to it, and at which version.
// If it does not, the lock keeps nobody out.
func (s *Store) flock(ctx context.Context, fd int, path string, how int) (_ store.Version, isCurrent bool, _ error) {
	var locked, present unix.Stat_t
	err := s.do(ctx, "lock", path, func() error {
		if err := unix.Flock(fd, how); err != nil {
			return err
		}
		if err := unix.Fstat(fd, &locked); err != nil {
			return err
		}
		return unix.Stat(path, &present)
	})
	if fault.Missing(err) {
		return store.Version{}, false, nil
	}
	return infoOf(&present).Version, err == nil && present.Ino == locked.Ino, err
}

func (l *lock) Sweep(ctx context.Context, deep bool) error { return l.sweep(ctx, l.dir, deep) }

func (l *lock) sweep(ctx context.Context, dir string, deep bool) error {
	entries, err := l.store.List(ctx, dir, nil)
	for _, entry := range entries {
		switch path := dir + "/" + entry.Name; {
		case err != nil:
		case entry.Kind == store.Directory && deep:
			err = l.sweep(ctx, path, deep)
		case strings.HasPrefix(entry.Name, draftPrefix):
			err = l.store.Remove(ctx, path)
		}
	}
	return err
}

func (l *lock) Prune(ctx context.Context, path string) {
	for dir := filepath.Dir(path); dir != l.dir && store.Within(dir, l.dir); dir = filepath.Dir(dir) {
		if l.store.confined(ctx, "remove", dir, func() error { return unix.Rmdir(dir) }) != nil {
			return
		}
	}
}

func (l *lock) Release(failed bool) {
	for _, dir := range slices.Backward(l.made) {
		if failed {
			_ = unix.Rmdir(dir) // It fails for one that is not empty.
		}
	}
	// Closing alone would leave the lock with any process that was forked meanwhile.
	_ = unix.Flock(l.fd, unix.LOCK_UN)
	_ = unix.Close(l.fd)
}
