package s3

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

const (
	lockName = ".br-lock"
	lease    = 30 * time.Second
)

// A lock is a lease: an object that is made if it is absent, and that its holder writes again every sixth of the
// lease. Another writer may replace one that is older than the lease by the store's own clock, or whose
// witness says that its process is dead. So no two machines' clocks are compared.
//
// INVARIANT: the holder starts no change more than two thirds of a lease after it sent a renewal that succeeded.
// One that was suspended therefore learns that it has lost the lock before it does harm.
type lock struct {
	store   *Store
	dir, at place
	witness *witness
	renewed atomic.Pointer[time.Time]
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex // guards what follows, throughout a renewal
	claim   claim
	version store.Version
	isLost  bool
}

// Lock implements store.Store.
func (s *Store) Lock(ctx context.Context, dir string) (store.Lock, error) {
	at, err := s.locate(dir)
	if err != nil {
		return nil, err
	}
	l := &lock{store: s, dir: at, at: at.child(lockName), claim: claim{rand.Text(), s.lease.Seconds(), 0}}
	if err := s.checkConditions(ctx, l.at, false); err != nil {
		return nil, err
	}

	l.witness = newWitness(s.scratch, l.claim.Holder)
	if err := l.acquire(ctx); err != nil {
		if fault.HasErrno(s.explain("lock", at, err), syscall.EWOULDBLOCK) {
			l.witness.end(true)
		} else { // A write may have landed all the same.
			l.witness.end(s.tidy(func(ctx context.Context) error { return l.remove(ctx, false) }) == nil)
		}
		return nil, s.explain("lock", at, err)
	}

	s.locks.Store(l, nil)
	beating, stop := context.WithCancel(context.Background())
	l.stop, l.stopped = stop, make(chan struct{})
	task.Go(func() error { return l.keep(beating) }, func(error) { close(l.stopped) })
	return l, nil
}

func (l *lock) acquire(ctx context.Context) error {
	if err := l.write(ctx, store.Precondition{Absent: true}); err != errLost {
		return err
	}

	other, err := l.read(ctx)
	switch {
	case isAbsent(err):
		err = l.write(ctx, store.Precondition{Absent: true})
	case err != nil:
	case other.left < 0 || isDead(l.store.scratch, other.Holder):
		if err = l.write(ctx, store.Precondition{Replaces: &other.version}); err == nil {
			dismissWitness(l.store.scratch, other.Holder)
		}
	default:
		return fault.Refuse(syscall.EWOULDBLOCK, l.dir.String(), "another writer is using %s. Try again when it has "+
			"finished. If it was killed, its lock ends in %.0f seconds", l.dir, other.left.Seconds()+1)
	}
	if err == errLost {
		return store.Locked(l.dir.String())
	}
	return err
}

func (l *lock) write(ctx context.Context, when store.Precondition) error {
	l.claim.Renewals++
	content, _ := json.Marshal(l.claim) // Strings and numbers cannot fail.
	sent := time.Now()
	version, err := l.store.put(ctx, l.store.try, newWrite(l.at, when), content)
	if err == nil {
		l.version = version
		l.renewed.Store(&sent)
	}
	return err
}

// keep renews the lease until ctx ends. A failure is left for the next change to find.
func (l *lock) keep(ctx context.Context) error {
	for {
		select {
		case <-time.After(l.store.lease / 6):
			_ = l.renewIfOlder(ctx, 0)
		case <-ctx.Done():
			return nil
		}
	}
}

// age goes by both clocks, as the monotonic one stands still while a machine sleeps.
func (l *lock) age() time.Duration {
	renewed := *l.renewed.Load()
	return max(time.Since(renewed), time.Since(renewed.Round(0)))
}

func (l *lock) renewIfOlder(ctx context.Context, maxAge time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for !l.isLost && l.age() >= maxAge {
		err := l.write(ctx, store.Precondition{Replaces: new(l.version)})
		if err != errLost {
			return l.store.explain("keep the lock of", l.dir, err)
		}
		// It is still ours if a renewal that seemed to fail has landed.
		found, err := l.read(ctx)
		if err != nil && !isAbsent(err) {
			return l.store.explain("keep the lock of", l.dir, err)
		}
		l.isLost = found.Holder != l.claim.Holder || found.version.ETag == l.version.ETag
		l.version = found.version
	}
	if !l.isLost {
		return nil
	}

	l.renewed.Store(&time.Time{})
	return l.failure("has gone to another writer, as this one was suspended or cut off from the store for too long")
}

func (l *lock) failure(reason string) error {
	return &fault.Error{
		Kind: fault.Store, Errno: int(syscall.ENOLCK), Path: l.dir.String(), Systemic: true,
		Message: "the lock on " + l.dir.String() + " " + reason + ". This writer has stopped. Run again",
	}
}

// safeAge leaves a third of the lease for a request to arrive in.
func (l *lock) safeAge() time.Duration { return l.store.lease * 2 / 3 }

// check upholds the lock's invariant. One renewal may not do: its answer can come so late that it proves nothing.
func (l *lock) check(ctx context.Context) error {
	for renewals := 0; l.age() >= l.safeAge(); renewals++ {
		if renewals == maxAttempts {
			return l.failure("cannot be renewed in time, as the store answers too slowly")
		}
		if err := l.renewIfOlder(ctx, l.safeAge()); err != nil {
			return err
		}
	}
	return nil
}

// checkLocks fails unless the call's locks will still be its own when a request that starts now arrives.
func (s *Store) checkLocks(ctx context.Context) error {
	for l := range s.locks.Range {
		if err := l.(*lock).check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Prune has nothing to do, as a directory goes with its last file.
func (l *lock) Prune(context.Context, string) {}

func (l *lock) Release(bool) {
	s := l.store
	s.locks.Delete(l)
	l.stop()
	<-l.stopped
	err := s.tidy(func(ctx context.Context) error { return l.remove(ctx, l.age() < l.safeAge()) })
	l.witness.end(err == nil)
}

// remove deletes the lock's object if that is ours. Few stores take a condition on that, so it looks first,
// unless it is sure. An attempt whose answer is lost may have let the next writer in.
func (l *lock) remove(ctx context.Context, isSure bool) error {
	return l.store.try(ctx, l.at, func(ctx context.Context, client *sdk.Client) error {
		if !isSure {
			found, err := l.readOnce(ctx, client)
			isOurs := found.Holder == l.claim.Holder && found.left >= 0
			if statusOf(err) == http.StatusNotFound || err == nil && !isOurs {
				return nil
			}
			if err != nil {
				return err
			}
		}
		isSure = false
		return deletion(l.at)(ctx, client)
	})
}
