package store

import (
	"context"
	"io"
	"syscall"
	"time"

	"basalticred/native/internal/fault"
)

// WriteFile replaces a file with what write produces, whole or not at all.
func WriteFile(ctx context.Context, s Store, key string, write func(io.Writer) error) error {
	draft, err := s.Create(ctx, key, Precondition{})
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := write(draft); err != nil {
		return err
	}
	return draft.Commit(ctx)
}

// AwaitLock waits until it has a directory's lock, and clears the drafts that a killed writer left directly in it.
func AwaitLock(ctx context.Context, s Store, dir string) (Lock, error) {
	lock, err := s.Lock(ctx, dir)
	for fault.HasErrno(err, syscall.EWOULDBLOCK) {
		time.Sleep(20 * time.Millisecond)
		lock, err = s.Lock(ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	if err := lock.Sweep(ctx, false); err != nil {
		lock.Release(true)
		return nil, err
	}
	return lock, nil
}
