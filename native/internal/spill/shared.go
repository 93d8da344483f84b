package spill

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const prefix = "basaltic-red-keys-"

// Share makes a directory in which other processes can Join the area, and returns its path. From then on nothing
// stays in memory. Close removes it, and if a kill prevents that, the next Share on this machine does.
func (a *Area) Share() (string, error) {
	a.sharing.Lock()
	defer a.sharing.Unlock()
	if a.shared != "" {
		return a.shared, nil
	}
	dir, err := a.newDir()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.shared = dir
	return dir, err
}

// Lend writes a file for a library that reads only paths, and returns its path. It lasts until remove or Close.
func (a *Area) Lend(name string, write func(io.Writer) error) (path string, remove func(), err error) {
	a.lending.Do(func() { a.lent, a.lentErr = a.newDir() })
	if a.lentErr != nil {
		return "", nil, a.lentErr
	}
	dir, err := os.MkdirTemp(a.lent, "")
	if err != nil {
		return "", nil, a.failure("write to", err)
	}
	path, remove = filepath.Join(dir, name), func() { _ = os.RemoveAll(dir) }
	file, err := os.Create(path)
	if err == nil {
		err = cmp.Or(write(file), file.Close())
	}
	if err != nil {
		remove()
	}
	return path, remove, a.failure("write to", err)
}

// newDir makes a directory that Close removes, or after a kill the next newDir on this machine.
func (a *Area) newDir() (string, error) {
	// Not every file system tells one machine of another's locks, so each sweeps only its own directories.
	host, _ := os.Hostname() // Any name will do, as long as it is always the same.
	ours := prefix + host + "@"
	a.sweep(ours)

	dir, err := os.MkdirTemp(a.root, ours)
	if err != nil {
		return "", a.failure("write to", err)
	}
	unlock := tryLock(dir)
	a.OnClose(func() {
		_ = os.RemoveAll(dir) // What is left is swept later.
		if unlock != nil {
			unlock()
		}
	})
	return dir, nil
}

// Join makes the area a part of the one that another process has shared.
func (a *Area) Join(dir string) error {
	a.shared, a.root = dir, filepath.Dir(dir)
	_, err := os.Stat(dir)
	return a.failure("find on a worker what the coordinator has put in", err)
}

// sweep removes the directories that nobody holds. A new one may be about to be locked.
func (a *Area) sweep(ours string) {
	entries, _ := os.ReadDir(a.root) // Sweeping is a courtesy.
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), ours) {
			continue
		}
		dir := filepath.Join(a.root, entry.Name())
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			if unlock := tryLock(dir); unlock != nil {
				_ = os.RemoveAll(dir)
				unlock()
			}
		}
	}
}

// tryLock returns nil if the directory cannot be locked.
func tryLock(dir string) (unlock func()) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	if unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) != nil {
		_ = unix.Close(fd)
		return nil
	}
	return func() { _ = unix.Close(fd) }
}
