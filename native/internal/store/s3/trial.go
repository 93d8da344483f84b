package s3

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// A trial finds out whether a bucket honours conditions. A store that ignores them says nothing, and lets two
// writers both win. One that has passed is not tried again.
type trial struct{ passed atomic.Bool }

const (
	// A trial's object is named by this and the time, so that a sweep can tell one that a kill has left.
	trialPrefix = ".br-trial-"
	racers      = 3
)

// checkConditions tries them out beside a key, on single requests or on uploads in parts.
func (s *Store) checkConditions(ctx context.Context, beside place, inParts bool) error {
	b, _ := s.bucket(beside.bucket)
	t := &b.onPut
	if inParts {
		t = &b.onComplete
	}
	if t.passed.Load() {
		return nil
	}

	at := beside.sibling(fmt.Sprintf("%s%d-%s", trialPrefix, time.Now().Unix(), rand.Text()))
	defer s.tidy(func(ctx context.Context) error { return s.try(ctx, at, deletion(at)) })
	flaw, err := s.findFlaw(ctx, at, inParts)
	if statusOf(err) == http.StatusNotImplemented {
		flaw, err = "it does not implement them", nil
	}
	if err != nil {
		return s.explain("write", beside.sibling(""), err)
	}
	if flaw != "" {
		refusal := fault.Refuse(syscall.ENOTSUP, beside.String(), "the store at %s does not honour conditional "+
			"writes (%s), so two writers could lose rows. s3://%s can only be read: write to another store, or to "+
			"a newer release of this one", cmp.Or(s.endpoint, "AWS"), flaw, beside.bucket)
		refusal.Systemic = true
		return refusal
	}
	t.passed.Store(true)
	return nil
}

// findFlaw says how the store has failed the trial, or else returns "".
func (s *Store) findFlaw(ctx context.Context, at place, inParts bool) (string, error) {
	absent, wrong := store.Precondition{Absent: true}, store.Precondition{Replaces: &store.Version{ETag: "0"}}
	if !inParts { // The stores that get this wrong take a missing file for a match.
		if won, err := s.race(ctx, at, wrong, 1, false); err != nil || won != 0 {
			return "If-Match has let a missing file be replaced", err
		}
	}
	if won, err := s.race(ctx, at, absent, racers, inParts); err != nil || won != 1 {
		return fmt.Sprintf("If-None-Match has let %d of %d writers make one file", won, racers), err
	}

	found, err := s.head(ctx, at)
	if err != nil {
		return "", err
	}
	present := store.Precondition{Replaces: new(versionOf(0, found.ETag))}
	if won, err := s.race(ctx, at, present, racers, inParts); err != nil || won != 1 {
		return fmt.Sprintf("If-Match has let %d of %d writers replace one version", won, racers), err
	}
	return "", nil
}

// race has so many writers go for one key at once, and returns how many have won.
func (s *Store) race(ctx context.Context, at place, when store.Precondition, n int, inParts bool) (won int, _ error) {
	var mu sync.Mutex
	err := task.Each(ctx, n, n, func(int) error {
		err := s.writeID(ctx, newWrite(at, when), inParts)
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			won++
		}
		if err == errLost {
			return nil
		}
		return err
	})
	return won, err
}

// writeID makes a write with its own id for content, so that no two have one ETag.
func (s *Store) writeID(ctx context.Context, w write, inParts bool) error {
	if !inParts {
		_, err := s.put(ctx, s.try, w, []byte(w.id))
		return err
	}
	u := s.newUpload(ctx, w)
	defer u.abort()
	if err := cmp.Or(u.send(mem.Clone([]byte(w.id))), u.wait()); err != nil {
		return err
	}
	return u.complete(ctx)
}
