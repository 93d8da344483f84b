package pipeline

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/s3/s3test"
)

var every = flag.Int("every", 1, "disturb only one request in so many, for a store that is slow")

// stride is odd under -short, so that the rounds of a race still take turns at having a lock.
func stride() int {
	if testing.Short() {
		return max(*every, 11)
	}
	return *every
}

// A trouble is what happens at one request to the store.
type trouble string

const (
	fails    trouble = "a request fails"
	isUnsure trouble = "a request is done, and seems to fail"
	dies     trouble = "the process dies"
)

// A troubled store has its trouble at the request with a number, which counts from 1.
type troubled struct {
	store.Store
	trouble  trouble
	at       int64
	requests atomic.Int64
}

func (s *troubled) isDead() bool { return s.trouble == dies && s.requests.Load() >= s.at }

func (s *troubled) request(op, key string, do func() error) error {
	number, failure := s.requests.Add(1), fault.Request(op, key, syscall.ENOSPC)
	if number == s.at && s.trouble == fails || number >= s.at && s.trouble == dies {
		return failure
	}
	if err := do(); err != nil || number != s.at {
		return err
	}
	return failure
}

// reading is request for one that changes nothing, and so cannot be done in secret.
func (s *troubled) reading(op, key string) error {
	return s.request(op, key, func() error { return nil })
}

func (s *troubled) Stat(ctx context.Context, key string) (store.Info, error) {
	if err := s.reading("stat", key); err != nil {
		return store.Info{}, err
	}
	return s.Store.Stat(ctx, key)
}

func (s *troubled) List(ctx context.Context, dir string, versioned func(string) bool) ([]store.Entry, error) {
	if err := s.reading("list", dir); err != nil {
		return nil, err
	}
	return s.Store.List(ctx, dir, versioned)
}

func (s *troubled) Open(ctx context.Context, key string, expected *store.Version) (store.Object, error) {
	if err := s.reading("open", key); err != nil {
		return nil, err
	}
	object, err := s.Store.Open(ctx, key, expected)
	return troubledObject{object, s, key}, err
}

func (s *troubled) Create(ctx context.Context, key string, when store.Precondition) (store.Draft, error) {
	if err := s.reading("create", key); err != nil {
		return nil, err
	}
	draft, err := s.Store.Create(ctx, key, when)
	return troubledDraft{draft, s, key}, err
}

// Lock's is released even by the dead, as the system does that for them.
func (s *troubled) Lock(ctx context.Context, dir string) (store.Lock, error) {
	if err := s.reading("lock", dir); err != nil {
		return nil, err
	}
	return s.Store.Lock(ctx, dir)
}

func (s *troubled) Move(ctx context.Context, from, to string) error {
	// This is the way of an object store, which can be stopped halfway.
	if err := s.request("copy", to, func() error { return store.CopyFile(ctx, s.Store, from, nil, to) }); err != nil {
		return err
	}
	return s.Remove(ctx, from)
}

func (s *troubled) Remove(ctx context.Context, key string) error {
	return s.request("remove", key, func() error { return s.Store.Remove(ctx, key) })
}

type troubledObject struct {
	store.Object
	store *troubled
	key   string
}

func (o troubledObject) Read(ctx context.Context, dst []byte, offset int64) error {
	return o.store.request("read", o.key, func() error { return o.Object.Read(ctx, dst, offset) })
}

type troubledDraft struct {
	store.Draft
	store *troubled
	key   string
}

func (d troubledDraft) Seal(ctx context.Context) error {
	return d.store.request("seal", d.key, func() error { return d.Draft.Seal(ctx) })
}

func (d troubledDraft) Commit(ctx context.Context) error {
	return d.store.request("commit", d.key, func() error { return d.Draft.Commit(ctx) })
}

func (d troubledDraft) Discard() {
	if !d.store.isDead() {
		d.Draft.Discard()
	}
}

// aLake has had so many runs that the next commit writes a checkpoint.
func aLake(t *testing.T) *site {
	s := newSite(t, "x > 0", "UNIQUE (id) KEEP LAST")
	s.terms.PartitionBy = []string{"k"}
	s.deliver("a.csv", "1,1,1", "2,2,2", "3,2,-3")
	s.deliver("b.csv", "4,1,4", "5,1,five")
	s.deliver("c.csv", "4,1,4", "5,1,five")
	s.deliver("d.csv", "6,1,-6")
	for night := range 7 {
		s.must(s.do(s.files, running(RunOptions{})))
		s.deliver("e.csv", fmt.Sprint("7,3,", night+1))
	}
	s.must(s.do(s.files, running(RunOptions{})))
	return s
}

var operations = map[string]func(*site) func(Call) error{
	"a run": func(s *site) func(Call) error {
		s.deliver("b.csv", "2,1,20", "8,2,8") // It replaces one with a duplicate, and displaces a row.
		s.deliver("f.csv", "9,1,-9")
		s.deliver("g.csv", "9,1,-9")
		return running(RunOptions{})
	},
	"a replay": func(s *site) func(Call) error {
		s.setRules("x != 2", "UNIQUE (id) KEEP LAST")
		s.terms.Read.NullValues = []string{"five"}
		return func(call Call) error {
			_, err := Replay(call, ReplayOptions{Table: "t", Clean: true})
			return err
		}
	},
	"a migration": func(s *site) func(Call) error {
		s.setType(arrow.PrimitiveTypes.Int64)
		s.setRules("x > 0", "UNIQUE (k) KEEP FIRST")
		s.terms.PartitionBy = []string{"id"}
		return running(RunOptions{Migrate: true})
	},
	"resolving": func(s *site) func(Call) error {
		return func(call Call) error {
			_, err := Resolve(call, Resolution{Table: "t", File: "d.csv", Action: actionPublish})
			if fault.Is(err, fault.Value) { // It is no longer held, which the state has to bear out.
				return nil
			}
			return err
		}
	},
}

func TestTroubleAtEveryRequestLeavesTheRowsOfAnUndisturbedCall(t *testing.T) {
	for name, prepare := range operations {
		t.Run(name, func(t *testing.T) {
			start := aLake(t)
			operation, calm := prepare(start), start.copied()
			counted := &troubled{Store: calm.files}
			calm.must(calm.do(counted, operation))
			if calm.state() == start.state() {
				t.Fatal("it has changed nothing")
			}

			want := expectationOf(start, calm)
			for i, trouble := range []trouble{fails, isUnsure, dies} {
				for at := 1 + i%stride(); at <= int(counted.requests.Load()); at += stride() {
					disturb(start.copied(), want, operation, trouble, int64(at))
				}
			}
			if mem.Live() != 0 && !s3test.IsReal() { // There the drafts of the dead have buffers.
				t.Errorf("%d bytes were not freed", mem.Live())
			}
		})
	}
}

// An expectation is what holds however a call is disturbed.
type expectation struct {
	// statuses are those before and after it, and lasting are the clean rows that are there at both times.
	statuses, lasting []string
	state             string
}

func expectationOf(before, after *site) expectation {
	rows := after.rows("clean")
	lasting := slices.DeleteFunc(before.rows("clean"), func(row string) bool { return !slices.Contains(rows, row) })
	return expectation{[]string{before.status(), after.status()}, lasting, after.state()}
}

func disturb(s *site, want expectation, operation func(Call) error, trouble trouble, at int64) {
	when := fmt.Sprintf("if %s at request %d", trouble, at)
	if err := s.do(&troubled{Store: s.files, trouble: trouble, at: at}, operation); err != nil &&
		!fault.Is(err, fault.Store) {
		s.Fatalf("%s, the error is %v", when, err)
	}

	if status := s.status(); !slices.Contains(want.statuses, status) {
		s.Fatalf("%s, the status is %s, which is neither that before nor that after", when, status)
	}
	visible := s.rows("clean")
	for _, row := range want.lasting {
		if !slices.Contains(visible, row) {
			s.Fatalf("%s, a reader misses the row %s", when, row)
		}
	}

	if err := s.do(s.files, operation); err != nil {
		s.Fatalf("%s, the next call fails: %v", when, err)
	}
	if got := s.state(); got != want.state {
		s.Fatalf("%s, the next call leaves\n%sand not\n%s", when, got, want.state)
	}
}

// unlocked is a store whose locks keep nobody out, as when a lease has run out unnoticed.
type unlocked struct{ store.Store }

func (unlocked) Lock(context.Context, string) (store.Lock, error) { return noLock{}, nil }

type noLock struct{}

func (noLock) Sweep(context.Context, bool) error { return nil }
func (noLock) Prune(context.Context, string)     {}
func (noLock) Release(bool)                      {}

func TestRunnersThatRaceLoseAndDoubleNoRow(t *testing.T) {
	start := aLake(t)
	operation, calm := operations["a run"](start), start.copied()
	calm.must(calm.do(calm.files, operation))
	for round := 0; round < 60; round += stride() {
		s := start.copied()
		files := []store.Store{s.files, unlocked{s.files}}[round%2]
		var runners sync.WaitGroup
		for range 3 {
			runners.Go(func() {
				if err := s.do(files, operation); fault.Is(err, fault.Internal) {
					t.Error(err)
				}
			})
		}
		runners.Wait()
		s.must(s.do(s.files, operation))
		if got, want := s.state(), calm.state(); got != want {
			t.Fatalf("round %d leaves\n%sand not\n%s", round, got, want)
		}
	}
}

func TestARunWithNothingNewCostsItsListingsAndAFewRequests(t *testing.T) {
	requestsAfter := func(nights int) int64 {
		s := newSite(t, "UNIQUE (id)")
		for night := range nights {
			s.deliver(fmt.Sprint(night, ".csv"), fmt.Sprint(night, ",1,1"))
			s.must(s.do(s.files, running(RunOptions{})))
		}
		counted := &troubled{Store: s.files}
		s.must(s.do(counted, running(RunOptions{})))
		return counted.requests.Load()
	}
	if few, many := requestsAfter(10), requestsAfter(26); few != many {
		t.Errorf("it takes %d requests after 10 nights, and %d after 26", few, many)
	}
}
