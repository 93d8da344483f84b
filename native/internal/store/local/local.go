// Package local is the store of the file system. Its keys are paths, and it confines them to the data root.
package local

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// A Store gives access to files. The zero value reaches all of them.
type Store struct {
	// root, unless empty, is the resolved directory that every path must lie under.
	root string
	// Inject, unless nil, is asked before each system call and can make it fail.
	Inject func(op, path string) error
}

// New returns a store that is confined to root, unless that is empty.
func New(root string) *Store {
	if root != "" {
		root = resolve(root, maxLinks)
	}
	return &Store{root: root}
}

// The kernel follows no more links than this in one path.
const maxLinks = 40

// Resolve returns the absolute form of a path with every link followed, as far as the path exists.
func (s *Store) Resolve(ctx context.Context, name string) (string, error) {
	if err := s.confined(ctx, "resolve", name, func() error { return nil }); err != nil {
		return "", err
	}
	return resolve(name, maxLinks), nil
}

func resolve(path string, hops int) string {
	if !filepath.IsAbs(path) {
		dir, _ := os.Getwd()
		path = dir + "/" + path // Join would drop "link/.." before the link is followed.
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}

	// The path does not exist, but its directory may, and its last name may be a link to nowhere.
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

// do runs one system call, again if a signal interrupts it, and names the path in its error.
func (s *Store) do(ctx context.Context, op, path string, call func() error) error {
	err := ctx.Err()
	if err == nil && s.Inject != nil {
		err = s.Inject(op, path)
	}
	if err == nil {
		for err = call(); err == unix.EINTR; {
			err = call()
		}
	}
	if err != nil {
		return fault.Request(op, path, err)
	}
	return nil
}

// confined is do for a path that has not been checked against the root yet.
func (s *Store) confined(ctx context.Context, op, path string, call func() error) error {
	if s.root != "" && !store.Within(resolve(path, maxLinks), s.root) {
		return store.OutsideRoot(path, s.root)
	}
	return s.do(ctx, op, path, call)
}

// DiskPath implements store.Store.
func (s *Store) DiskPath(path string) string { return path }

// Stat implements store.Store.
func (s *Store) Stat(ctx context.Context, path string) (store.Info, error) {
	var raw unix.Stat_t
	if err := s.confined(ctx, "open", path, func() error { return unix.Stat(path, &raw) }); err != nil {
		return store.Info{}, err
	}
	return infoOf(&raw), nil
}

func infoOf(raw *unix.Stat_t) store.Info {
	info := store.Info{Kind: store.Special, Version: store.Version{Size: raw.Size, MtimeNs: raw.Mtim.Nano()}}
	switch raw.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		info.Kind = store.Regular
	case unix.S_IFDIR:
		info.Kind = store.Directory
	case unix.S_IFLNK:
		info.Kind = store.Link
	}
	return info
}
