package store

import (
	"cmp"
	"context"
)

// A Router is the store of a call whose keys may lie in several. It returns the one for a key.
type Router func(key string) (Store, error)

// Resolve implements Store.
func (r Router) Resolve(ctx context.Context, name string) (string, error) {
	s, err := r(name)
	if err != nil {
		return "", err
	}
	return s.Resolve(ctx, name)
}

// Stat implements Store.
func (r Router) Stat(ctx context.Context, key string) (Info, error) {
	s, err := r(key)
	if err != nil {
		return Info{}, err
	}
	return s.Stat(ctx, key)
}

// List implements Store.
func (r Router) List(ctx context.Context, dir string, versioned func(name string) bool) ([]Entry, error) {
	s, err := r(dir)
	if err != nil {
		return nil, err
	}
	return s.List(ctx, dir, versioned)
}

// Open implements Store.
func (r Router) Open(ctx context.Context, key string, expected *Version) (Object, error) {
	s, err := r(key)
	if err != nil {
		return nil, err
	}
	return s.Open(ctx, key, expected)
}

// Create implements Store.
func (r Router) Create(ctx context.Context, key string, when Precondition) (Draft, error) {
	s, err := r(key)
	if err != nil {
		return nil, err
	}
	return s.Create(ctx, key, when)
}

// Label implements Store.
func (r Router) Label(ctx context.Context, key string) (string, error) {
	s, err := r(key)
	if err != nil {
		return "", err
	}
	return s.Label(ctx, key)
}

// Move implements Store. Between two stores the bytes pass through this process.
func (r Router) Move(ctx context.Context, from, to string) error {
	source, sourceErr := r(from)
	destination, destinationErr := r(to)
	if err := cmp.Or(sourceErr, destinationErr); err != nil {
		return err
	}
	if source != destination {
		return CopyAndRemove(ctx, r, from, to)
	}
	return source.Move(ctx, from, to)
}

// Remove implements Store.
func (r Router) Remove(ctx context.Context, key string) error {
	s, err := r(key)
	if err != nil {
		return err
	}
	return s.Remove(ctx, key)
}

// Lock implements Store.
func (r Router) Lock(ctx context.Context, dir string) (Lock, error) {
	s, err := r(dir)
	if err != nil {
		return nil, err
	}
	return s.Lock(ctx, dir)
}

// DiskPath implements Store.
func (r Router) DiskPath(key string) string {
	s, err := r(key)
	if err != nil {
		return ""
	}
	return s.DiskPath(key)
}
