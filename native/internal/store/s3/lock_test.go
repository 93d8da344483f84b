package s3

import (
	"net/http/httptrace"
	"sync"
	"syscall"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"basalticred/native/internal/store"
	"basalticred/native/internal/store/s3/s3test"
)

// elsewhere returns the store of another machine, which cannot see this one's witnesses.
func (r rig) elsewhere() rig {
	r.Store = newStore(r.T, Settings{Variables: r.server.Variables()})
	return r
}

func (r rig) lock(dir string) *lock {
	r.Helper()
	l, err := r.Lock(r.Context(), r.url(dir))
	r.must(err)
	return l.(*lock)
}

// suspend stops the renewals, as a signal or a closed lid would.
func (l *lock) suspend() {
	l.stop()
	<-l.stopped
}

func TestALockLastsWhileItIsRenewed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.lease = 900 * time.Millisecond
	held := r.lock("lake")
	r.server.Inject(Fault{Match: "PUT", Do: s3test.Lose, Times: 1})
	time.Sleep(3 * time.Second)

	_, err := r.elsewhere().Lock(t.Context(), r.url("lake"))
	r.wantError(err, syscall.EWOULDBLOCK, "another writer is using")
	r.must(r.write("lake/a", small, store.Precondition{}))
	held.Release(false)
	r.wantOnly("lake/a")
}

func TestAWriterThatWasSuspendedChangesNothingOnceItHasLostItsLock(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.lease = 300 * time.Millisecond
	r.plant("lake/old", small)
	first := r.lock("lake")
	first.suspend()

	second, err := store.AwaitLock(t.Context(), r.elsewhere().Store, r.url("lake"))
	r.must(err)
	for _, err := range []error{
		r.write("lake/a", small, store.Precondition{}), r.write("lake/b", large, store.Precondition{}),
		r.Remove(t.Context(), r.url("lake/old")), r.Move(t.Context(), r.url("lake/old"), r.url("lake/new")),
	} {
		r.wantError(err, syscall.ENOLCK, "has gone to another writer")
	}
	first.Release(true)
	r.wantOnly("lake/.br-lock", "lake/old")
	second.Release(false)
}

func TestAWriterThatWasSuspendedGoesOnIfNobodyCame(t *testing.T) {
	r := newRig(t)
	held := r.lock("lake")
	held.suspend()
	held.renewed.Store(new(time.Now().Add(-lease)))

	r.must(r.write("lake/a", small, store.Precondition{}))
	if held.age() >= lease {
		t.Error("it has written without renewing its lock")
	}
	held.Release(false)
	r.wantOnly("lake/a")
}

func TestARenewalThatIsAnsweredLateProvesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.lease = 300 * time.Millisecond
	r.plant("lake/old", small)
	held := r.lock("lake")
	defer held.Release(true)
	held.suspend()
	time.Sleep(r.lease)

	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotFirstResponseByte: sync.OnceFunc(func() {
		time.Sleep(r.lease)
		r.plant("lake/"+lockName, []byte(`{"holder": "another"}`))
	})})
	r.wantError(r.Remove(ctx, r.url("lake/old")), syscall.ENOLCK, "has gone to another writer")
	r.wantOnly("lake/.br-lock", "lake/old")
}

func TestTheNextWriterClearsUpAfterOneThatWasKilled(t *testing.T) {
	killed := newRig(t)
	held := killed.lock("lake")
	draft, err := killed.Create(t.Context(), killed.url("lake/k=1/a"), store.Precondition{})
	killed.must(err)
	defer draft.Discard()
	_, err = draft.Write(large)
	killed.must(err)
	killed.must(draft.Seal(t.Context()))
	held.suspend()

	next := killed.elsewhere()
	next.scratch = killed.scratch
	_, err = next.Lock(t.Context(), next.url("lake"))
	next.wantError(err, syscall.EWOULDBLOCK, "If it was killed, its lock ends in")
	next.must(held.witness.file.Close()) // So does the kernel.

	_, err = next.server.SDK().CreateMultipartUpload(t.Context(),
		&sdk.CreateMultipartUploadInput{Bucket: &next.top.bucket, Key: new(next.top.child("lake/theirs").key)})
	next.must(err)
	next.plant("lake/.br-draft-permit-1", nil)
	next.plant("lake/.br-trial-1-x", nil)
	taken := next.lock("lake")
	next.must(taken.Sweep(t.Context(), true))
	taken.Release(false)

	if err := draft.Commit(t.Context()); err == nil {
		t.Error("a draft that was swept has been committed")
	}
	next.wantOnly("+lake/theirs")
}

func TestALockThatCouldNotBeRemovedDoesNotBlockThisMachine(t *testing.T) {
	r := newRig(t)
	held := r.lock("lake")
	r.server.Inject(Fault{Status: 500})
	held.Release(true)
	r.wantOnly("lake/.br-lock")
	r.lock("lake").Release(false)
	r.wantOnly()
}
