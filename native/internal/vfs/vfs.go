// Package vfs is the library's only way to the file system. It confines paths to
// the data root, and lets tests make any operation fail.
package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
)

// An FS gives access to files. The zero value reaches all of them.
type FS struct {
	// Root, unless empty, is the resolved directory that every path must lie under.
	Root string
	// Inject, unless nil, is asked before each operation and can make it fail.
	Inject func(op, path string) error
}

// A Stat is what tells one version of a file from another.
type Stat struct {
	Size    int64 `json:"size"`
	MtimeNs int64 `json:"mtime_ns"`
}

// MtimeMs returns the time of the last change in Unix milliseconds.
func (s Stat) MtimeMs() int64 { return s.MtimeNs / 1e6 }

func statOf(raw *unix.Stat_t) Stat { return Stat{Size: raw.Size, MtimeNs: raw.Mtim.Nano()} }

// Resolve returns the absolute form of path with every link followed, as far as the path exists.
func Resolve(path string) string { return resolve(path, 40) }

func resolve(path string, hops int) string {
	if !filepath.IsAbs(path) {
		dir, _ := os.Getwd()
		path = dir + "/" + path // Join would drop "link/.." before the link is followed.
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	dir = resolve(dir, hops)
	path = filepath.Join(dir, name)
	if to, err := os.Readlink(path); err == nil && hops > 0 {
		if !filepath.IsAbs(to) {
			to = dir + "/" + to
		}
		return resolve(to, hops-1)
	}
	return path
}

// Within reports whether path is dir or lies under it. Both must be resolved.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Confine fails if path leads out of the data root.
func (f *FS) Confine(path string) error {
	if f.Root == "" || Within(Resolve(path), f.Root) {
		return nil
	}
	return fault.Errno(syscall.EACCES, path,
		"Path traversal denied: %s lies outside BASALTIC_RED_DATA_ROOT (%s)", path, f.Root)
}

// do runs one system call, again if a signal interrupts it, and names the path in its error.
func (f *FS) do(op, path string, call func() error) error {
	var err error
	if f.Inject != nil {
		err = f.Inject(op, path)
	}
	if err == nil {
		for err = call(); err == unix.EINTR; {
			err = call()
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return &fs.PathError{Op: op, Path: path, Err: errno}
	}
	return err
}

// confined is do for a path that has not been checked against the root yet.
func (f *FS) confined(op, path string, call func() error) error {
	if err := f.Confine(path); err != nil {
		return err
	}
	return f.do(op, path, call)
}

// Missing reports whether err says that a file, or a directory above it, does not exist.
func Missing(err error) bool {
	if err == nil {
		return false
	}
	errno := syscall.Errno(fault.From(err).Errno)
	return errno == syscall.ENOENT || errno == syscall.ENOTDIR
}

// Stat describes path, following links.
func (f *FS) Stat(path string) (stat Stat, isDir bool, err error) {
	var raw unix.Stat_t
	err = f.confined("open", path, func() error { return unix.Stat(path, &raw) })
	return statOf(&raw), raw.Mode&unix.S_IFMT == unix.S_IFDIR, err
}

// A file system's clock may tick this rarely.
const clockTick = 10 * time.Millisecond

// AwaitTick waits until a further write could no longer get the file's present
// modification time. Reading after it, and then finding no change, proves that there was none.
func (s Stat) AwaitTick() {
	if age := time.Since(time.Unix(0, s.MtimeNs)); age.Abs() < clockTick {
		time.Sleep(clockTick - age)
	}
}
