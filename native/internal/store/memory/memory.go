// Package memory is a store for tests, and for a few bytes that are to be read as a file. It behaves as an
// object store does: a directory exists only while it has files, and every call is a request, which it counts and
// can be made to fail.
package memory

import (
	"bytes"
	"context"
	"maps"
	"path"
	"strings"
	"sync"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// A Store holds files under absolute keys.
type Store struct {
	// Inject, unless nil, is asked before each request. It can delay it, or make it fail.
	// The operations are stat, list, open, read, create, write, seal, commit, move, remove and lock.
	Inject func(op, key string) error

	mu       sync.Mutex
	files    map[string]file
	locked   map[string]bool
	requests map[string]int
	clock    int64
}

type file struct {
	content []byte
	version store.Version
	label   string
}

// New returns an empty store.
func New() *Store {
	return &Store{files: map[string]file{}, locked: map[string]bool{}, requests: map[string]int{}}
}

// Put sets a file's content, and is no request.
func (s *Store) Put(key, content string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(key, []byte(content), "")
}

func (s *Store) put(key string, content []byte, label string) {
	s.clock += 1e9
	s.files[key] = file{content, store.Version{Size: int64(len(content)), MtimeNs: s.clock}, label}
}

// Contents returns the files below a directory by their keys, and is no request.
func (s *Store) Contents(dir string) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	contents := map[string]string{}
	for key, f := range s.files {
		if store.Within(key, dir) {
			contents[key] = string(f.content)
		}
	}
	return contents
}

// Requests returns how many requests of each operation there have been since it was last called.
func (s *Store) Requests() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	counted := maps.Clone(s.requests)
	clear(s.requests)
	return counted
}

// request counts an operation and, unless it is made to fail, does it with the store to itself.
func (s *Store) request(ctx context.Context, op, key string, do func() error) error {
	err := ctx.Err()
	if err == nil && s.Inject != nil {
		err = s.Inject(op, key)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[op]++
	if err == nil {
		err = do()
	}
	if err != nil {
		return fault.Request(op, key, err)
	}
	return nil
}

// Resolve implements store.Store.
func (s *Store) Resolve(ctx context.Context, name string) (string, error) {
	return path.Join("/", name), ctx.Err()
}

// DiskPath implements store.Store.
func (s *Store) DiskPath(string) string { return "" }

// Stat implements store.Store.
func (s *Store) Stat(ctx context.Context, key string) (info store.Info, err error) {
	err = s.request(ctx, "stat", key, func() (err error) {
		info, err = s.stat(path.Join("/", key))
		return err
	})
	return info, err
}

func (s *Store) stat(key string) (store.Info, error) {
	if f, ok := s.files[key]; ok {
		return store.Info{Kind: store.Regular, Version: f.version}, nil
	}
	for other := range s.files {
		if store.Within(other, key) {
			return store.Info{Kind: store.Directory}, nil
		}
	}
	return store.Info{}, syscall.ENOENT
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, dir string, _ func(string) bool) (entries []store.Entry, err error) {
	err = s.request(ctx, "list", dir, func() error {
		seen := map[string]bool{}
		for key, f := range s.files {
			rel, within := strings.CutPrefix(key, strings.TrimSuffix(dir, "/")+"/")
			name, _, deeper := strings.Cut(rel, "/")
			if !within || seen[name] {
				continue
			}
			info := store.Info{Kind: store.Regular, Version: f.version}
			if deeper {
				info = store.Info{Kind: store.Directory}
			}
			entries, seen[name] = append(entries, store.Entry{Name: name, Info: info}), true
		}
		if entries == nil {
			return syscall.ENOENT
		}
		return nil
	})
	return entries, err
}

// Open implements store.Store. It makes no request if it is told the version.
func (s *Store) Open(ctx context.Context, key string, expected *store.Version) (store.Object, error) {
	if expected != nil {
		return &object{s, key, *expected}, nil
	}
	o := &object{store: s, key: key}
	err := s.request(ctx, "open", key, func() error {
		info, err := s.stat(key)
		if o.version = info.Version; info.Kind == store.Directory {
			return store.NotAFile(key)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return o, nil
}

type object struct {
	store   *Store
	key     string
	version store.Version
}

func (o *object) Version() store.Version { return o.version }

func (o *object) Read(ctx context.Context, dst []byte, offset int64) error {
	return o.store.request(ctx, "read", o.key, func() error {
		f, exists := o.store.files[o.key]
		if !exists || f.version != o.version {
			return store.ErrChanged
		}
		copy(dst, f.content[offset:][:len(dst)])
		return nil
	})
}

func (o *object) Close() {}

// Create implements store.Store.
func (s *Store) Create(ctx context.Context, key string, when store.Precondition) (store.Draft, error) {
	if err := s.request(ctx, "create", key, func() error { return nil }); err != nil {
		return nil, err
	}
	return &draft{ctx: ctx, store: s, key: key, when: when}, nil
}

// Label implements store.Store. It counts as a stat.
func (s *Store) Label(ctx context.Context, key string) (label string, err error) {
	err = s.request(ctx, "stat", key, func() error {
		label = s.files[key].label
		_, err := s.stat(key)
		return err
	})
	return label, err
}

type draft struct {
	ctx     context.Context
	store   *Store
	key     string
	when    store.Precondition
	label   string
	content bytes.Buffer
}

func (d *draft) Label(text string) { d.label = text }

func (d *draft) Write(data []byte) (n int, err error) {
	err = d.store.request(d.ctx, "write", d.key, func() (err error) {
		n, err = d.content.Write(data)
		return err
	})
	return n, err
}

func (d *draft) Seal(ctx context.Context) error {
	return d.store.request(ctx, "seal", d.key, func() error { return nil })
}

func (d *draft) Commit(ctx context.Context) error {
	return d.store.request(ctx, "commit", d.key, func() error {
		var present *store.Version
		if f, exists := d.store.files[d.key]; exists {
			present = &f.version
		}
		if !d.when.Holds(present) {
			return store.Conflict(d.key)
		}
		d.store.put(d.key, d.content.Bytes(), d.label)
		return nil
	})
}

func (d *draft) Discard() {}

// Move implements store.Store.
func (s *Store) Move(ctx context.Context, from, to string) error {
	return s.request(ctx, "move", from, func() error {
		f, exists := s.files[from]
		if !exists {
			return syscall.ENOENT
		}
		delete(s.files, from)
		s.put(to, f.content, f.label)
		return nil
	})
}

// Remove implements store.Store.
func (s *Store) Remove(ctx context.Context, key string) error {
	return s.request(ctx, "remove", key, func() error {
		delete(s.files, key)
		return nil
	})
}

// Lock implements store.Store.
func (s *Store) Lock(ctx context.Context, dir string) (store.Lock, error) {
	err := s.request(ctx, "lock", dir, func() error {
		if s.locked[dir] {
			return store.Locked(dir)
		}
		s.locked[dir] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return lock{s, dir}, nil
}

// A lock has nothing to tidy: drafts are not in the store, and neither are empty directories.
type lock struct {
	store *Store
	dir   string
}

func (lock) Sweep(context.Context, bool) error { return nil }
func (lock) Prune(context.Context, string)     {}

func (l lock) Release(bool) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	delete(l.store.locked, l.dir)
}
