package local

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// One goroutine finds the versions of this many files, which takes a few milliseconds.
const statsPerTask = 2048

func (s *Store) openDir(ctx context.Context, path string) (fd int, err error) {
	err = s.confined(ctx, "open the directory", path, func() (err error) {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		return err
	})
	return fd, err
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, path string, versioned func(name string) bool) ([]store.Entry, error) {
	fd, err := s.openDir(ctx, path)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	var found []fs.DirEntry
	err = s.do(ctx, "list", path, func() (err error) {
		found, err = dir.ReadDir(-1)
		return err
	})
	if err != nil {
		return nil, err
	}

	entries := make([]store.Entry, len(found))
	describe := func(i int) error {
		entry := &entries[i]
		entry.Name, entry.Kind = found[i].Name(), kindOf(found[i].Type())
		if entry.Kind != store.Regular || versioned == nil || !versioned(entry.Name) {
			return nil
		}
		return s.statAt(ctx, fd, path, entry)
	}
	err = task.Each(ctx, runtime.GOMAXPROCS(0), (len(found)+statsPerTask-1)/statsPerTask, func(n int) (err error) {
		for i := n * statsPerTask; i < min((n+1)*statsPerTask, len(found)) && err == nil; i++ {
			err = describe(i)
		}
		return err
	})
	return slices.DeleteFunc(entries, func(e store.Entry) bool { return e.Kind == 0 }), err
}

// statAt describes an entry without walking its directory's path again. One that has gone is left without a kind.
func (s *Store) statAt(ctx context.Context, fd int, dir string, entry *store.Entry) error {
	var raw unix.Stat_t
	stat := func() error { return unix.Fstatat(fd, entry.Name, &raw, unix.AT_SYMLINK_NOFOLLOW) }

	// Only a failure needs the whole path, and spelling it out for each file is a tenth of Doctor's time.
	var err error
	if s.Inject != nil || stat() != nil {
		err = s.do(ctx, "stat", dir+"/"+entry.Name, stat)
	}
	entry.Info = infoOf(&raw)
	if fault.Missing(err) {
		entry.Kind, err = 0, nil
	}
	return err
}

func kindOf(mode fs.FileMode) store.Kind {
	switch {
	case mode.IsRegular():
		return store.Regular
	case mode.IsDir():
		return store.Directory
	case mode&fs.ModeSymlink != 0:
		return store.Link
	}
	return store.Special
}
