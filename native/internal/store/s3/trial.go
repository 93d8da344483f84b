package s3

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
)

// A trial finds out whether a bucket honours conditions. A store that ignores them says nothing, and lets two
// writers both win. One that has passed is not tried again.
type trial struct{ passed atomic.Bool }

// A trial's object is named by this and the time, so that a sweep can tell one that a kill has left.
const trialPrefix = ".br-trial-"

// isAbandonedTrial spares a recent one, since trials are made without the lock.
func isAbandonedTrial(name string) bool {
	var begun int64
	_, err := fmt.Sscanf(name, trialPrefix+"%d-", &begun)
	return err == nil && time.Since(time.Unix(begun, 0)) > time.Hour
}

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

// findFlaw says how the store has failed the trial, or else returns "". The writes take turns. A race between
// them would seldom catch a store out, and SeaweedFS takes seconds to settle one.
func (s *Store) findFlaw(ctx context.Context, at place, inParts bool) (string, error) {
	absent, wrong := store.Precondition{Absent: true}, store.Precondition{Replaces: &store.Version{ETag: "0"}}
	for _, step := range []struct {
		when store.Precondition
		want error
		flaw string
	}{
		{wrong, errLost, "If-Match has let a file be made that was not there"},
		{absent, nil, "If-None-Match has kept a new file from being made"},
		{absent, errLost, "If-None-Match has let a file be replaced"},
		{wrong, errLost, "If-Match has let another version be replaced"},
	} {
		err := s.writeID(ctx, newWrite(at, step.when), inParts)
		if err != nil && err != errLost {
			return "", err
		}
		if err != step.want {
			return step.flaw, nil
		}
	}
	return "", nil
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
