package store

import (
	"context"
	"syscall"
	"time"

	"basalticred/native/internal/fault"
)

// A Lock keeps other writers from a directory. It ends with its process, or in an object store soon after.
type Lock interface {
	// Sweep removes the drafts that killed writers have left in the directory, and if deep is set, below it.
	Sweep(ctx context.Context, deep bool) error
	// Prune removes the directories between a key and the locked one, as far as they are empty.
	Prune(ctx context.Context, key string)
	// Release ends the lock. After a failure it removes the directories that it made, if they are still empty.
	Release(failed bool)
}

// Locked is the error for a directory whose lock another writer has.
func Locked(dir string) error {
	return fault.Refuse(syscall.EWOULDBLOCK, dir, "another writer is using %s. Try again when it has finished", dir)
}

// AwaitLock waits until it has a directory's lock, and clears the drafts that a killed writer left directly in it.
func AwaitLock(ctx context.Context, s Store, dir string) (Lock, error) {
	lock, err := s.Lock(ctx, dir)
	for pause := 20 * time.Millisecond; fault.HasErrno(err, syscall.EWOULDBLOCK); {
		time.Sleep(pause)
		if IsRemote(dir) { // Each try is paid for.
			pause = min(2*pause, 500*time.Millisecond)
		}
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
