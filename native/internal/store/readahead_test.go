package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
	"basalticred/native/internal/task"
)

const remoteKey = "s3://bucket/a"

// A remote store has files under URLs, and is asked only for versions that are known.
type remote struct {
	*memory.Store
	content []byte
	version store.Version
}

func newRemote(size int) remote {
	r := remote{memory.New(), make([]byte, size), store.Version{Size: int64(size), MtimeNs: 1e9}}
	_, _ = rand.NewChaCha8([32]byte{}).Read(r.content)
	r.Put(remoteKey, string(r.content))
	return r
}

// open returns a file, and a function that closes it and checks that it has given back all that it took.
func (r remote) open(t *testing.T, budget int64) (*store.File, func()) {
	live, run := mem.Live(), task.NewRun(t.Context(), budget, 2)
	file, err := store.OpenFile(run, r, remoteKey, &r.version)
	if err != nil {
		t.Fatal(err)
	}
	return file, func() {
		if file.Close(); mem.Live() != live || !run.Reserve(budget/8) {
			t.Errorf("%d bytes were not freed, or some stay reserved", mem.Live()-live)
		}
	}
}

func TestReadingAheadGivesTheFilesOwnBytes(t *testing.T) {
	for _, size := range []int{1, 200_000, 6_000_000} {
		r := newRemote(size)
		for _, budget := range []int64{1 << 10, 16 << 20, 2 << 30} {
			file, done := r.open(t, budget)
			err := task.Each(t.Context(), 4, 4, func(reader int) error {
				rng, at := rand.New(rand.NewPCG(uint64(reader), uint64(budget))), 0
				for range 150 {
					if at += rng.IntN(3) * rng.IntN(1000); at >= size || rng.IntN(30) == 0 {
						at = rng.IntN(size)
					}
					got := make([]byte, min(1+rng.IntN(1<<rng.IntN(21)), size-at))
					_, err := file.ReadAt(got, int64(at))
					if err != nil || !bytes.Equal(got, r.content[at:][:len(got)]) {
						return fmt.Errorf("%d bytes at %d differ, with the error %v", len(got), at, err)
					}
					at += len(got)
				}
				return nil
			})
			if done(); err != nil {
				t.Errorf("of %d bytes, with a budget of %d: %v", size, budget, err)
			}
		}
	}
}

func TestSequencesThatTakeTurnsNeedFewRequests(t *testing.T) {
	const columns, each, page = 4, 8 << 20, 4 << 10
	r := newRemote(columns * each)
	file, done := r.open(t, 2<<30)
	for at := int64(0); at < each; at += page {
		for column := range int64(columns) {
			file.MustRead(make([]byte, page), column*each+at)
		}
	}
	if done(); r.Requests()["read"] > 10*columns {
		t.Error("that took too many requests")
	}
}

func TestAWindowThatFailsFailsItsReads(t *testing.T) {
	r := newRemote(1 << 20)
	r.Inject = func(string, string) error { return errors.New("503") }
	file, done := r.open(t, 2<<30)
	defer done()
	for range 2 {
		if n, err := file.ReadAt(make([]byte, 10), 5); n != 0 || err == nil {
			t.Errorf("read %d bytes, with the error %v", n, err)
		}
	}
}

func TestPrefetchingServesOnlyTheVersionThatIsOpened(t *testing.T) {
	files := memory.New()
	var expected []store.Expected
	for i := range 30 {
		files.Put(fmt.Sprint(remoteKey, i), fmt.Sprintf("%02d", i))
		version := store.Version{Size: 2, MtimeNs: int64(i+1) * 1e9}
		expected = append(expected, store.Expected{Key: fmt.Sprint(remoteKey, i), Version: version})
	}
	live, ctx := mem.Live(), context.Background()
	ahead := store.NewPrefetcher(task.NewRun(ctx, 1<<30, 1), files, expected)
	read := func(e store.Expected, want string) {
		got := make([]byte, 2)
		object, err := ahead.Open(ctx, e.Key, &e.Version)
		if err = errors.Join(err, object.Read(ctx, got, 0)); err != nil || string(got) != want {
			t.Errorf("%s holds %q, with the error %v", e.Key, got, err)
		}
		object.Close()
	}

	for _, i := range []int{0, 1, 2, 2, 3, 9, 4, 10, 11} {
		read(expected[i], fmt.Sprintf("%02d", i))
	}
	files.Put(expected[12].Key, "xx")
	read(store.Expected{Key: expected[12].Key, Version: store.Version{Size: 2, MtimeNs: 31e9}}, "xx")
	if ahead.Release(); mem.Live() != live {
		t.Errorf("%d bytes were not freed", mem.Live()-live)
	}
}
