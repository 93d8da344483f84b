package job

import (
	"context"
	"crypto/rand"
	"io"
	"sync/atomic"
	"syscall"
	"time"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// An executor cannot stop a task that is running, and Dask's does not even say that it is. So a worker
// may write only while a permit exists: an empty file, which the coordinator removes when it stops waiting.
//
// That leaves no gap. A worker looks for the permit after it has sealed a draft, and the coordinator
// sweeps the drafts after it has removed the permit. Each draft is therefore refused, or swept, or
// committed before the call returns.
const (
	// It is named like a draft, so the next writer's sweep removes the permit of a coordinator that was killed.
	permitPrefix = ".br-draft-permit-"
	// A source whose drafts were sealed in time has this long to commit all of them. One that takes
	// longer is left as a kill would leave it.
	permitGrace = 500 * time.Millisecond
)

// grantPermit writes a new permit into a directory that the caller has locked, and returns its key.
func grantPermit(ctx context.Context, s store.Store, dir string) (string, error) {
	key := store.Join(dir, permitPrefix+rand.Text())
	return key, store.WriteFile(ctx, s, key, func(io.Writer) error { return nil })
}

// revokePermit removes a permit. If workers may still be busy, it lets the commits that are under way end.
func revokePermit(ctx context.Context, s store.Store, key string, busy bool) error {
	err := s.Remove(context.WithoutCancel(ctx), key)
	if busy {
		time.Sleep(permitGrace)
	}
	return err
}

// A permitStore is a worker's store, which changes nothing once its permit is gone.
type permitStore struct {
	store.Store
	permit string
	seen   atomic.Pointer[time.Time] // when the permit was last there
}

// check fails if the permit is gone. It does not look again if it has seen it within maxAge.
func (s *permitStore) check(ctx context.Context, maxAge time.Duration) error {
	now := time.Now()
	if seen := s.seen.Load(); seen != nil && now.Sub(*seen) < maxAge && maxAge > 0 {
		return nil
	}
	// NFS answers Stat from its cache, but asks the server when a file is opened.
	file, err := s.Open(ctx, s.permit, nil)
	if fault.Missing(err) {
		return fault.Refuse(syscall.ECANCELED, s.permit, "a worker cannot find %s, which allows it to write. "+
			"Workers must see the same files as the caller, under the same paths", s.permit)
	}
	if err != nil {
		return err
	}
	file.Close()
	s.seen.Store(&now)
	return nil
}

// Create implements store.Store.
func (s *permitStore) Create(ctx context.Context, key string, when store.Precondition) (store.Draft, error) {
	if err := s.check(ctx, 0); err != nil {
		return nil, err
	}
	draft, err := s.Store.Create(ctx, key, when)
	if err != nil {
		return nil, err
	}
	return &permitDraft{draft, ctx, s}, nil
}

// Remove implements store.Store. It is the last step of a commit, and so has that one's grace.
func (s *permitStore) Remove(ctx context.Context, key string) error {
	if err := s.check(ctx, permitGrace); err != nil {
		return err
	}
	return s.Store.Remove(ctx, key)
}

// A permitDraft is checked when it is sealed and not when it is committed, so that clean and trash share one fate.
type permitDraft struct {
	store.Draft
	ctx   context.Context // for Write, which can take none
	store *permitStore
}

// Write gives up early on a long file that can no longer be committed.
func (d *permitDraft) Write(data []byte) (int, error) {
	if err := d.store.check(d.ctx, permitGrace); err != nil {
		return 0, err
	}
	return d.Draft.Write(data)
}

// Seal implements store.Draft.
func (d *permitDraft) Seal(ctx context.Context) error {
	if err := d.Draft.Seal(ctx); err != nil {
		return err
	}
	return d.store.check(ctx, 0)
}
