package store_test

import (
	"io"
	"strings"
	"testing"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
	"basalticred/native/internal/store/storetest"
	"basalticred/native/internal/task"
)

var digits = strings.Repeat("0123456789", 100_000)

func open(t *testing.T, run *task.Run, s store.Store) *store.File {
	file, err := store.OpenFile(run, s, "/a", nil)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestKeys(t *testing.T) {
	for key, want := range map[string][2]string{
		"/a/b": {"/a", "b"}, "/a": {"/", "a"}, "a": {"", "a"}, "s3://bucket/k=1/a": {"s3://bucket/k=1", "a"},
		"s3://data/a": {"s3://data", "a"}, "s3://data": {"s3://data", ""}, "s3a://data/a/b": {"s3a://data/a", "b"},
	} {
		if dir, name := store.Split(key); [2]string{dir, name} != want || store.Join(dir, name) != key {
			t.Errorf("%s splits into %q and %q", key, dir, name)
		}
	}
	if !store.Within("/a/b", "/") || !store.Within("/a", "/a") || store.Within("/ab", "/a") {
		t.Error("Within goes by more or less than whole names")
	}
}

func TestNearRangesAreFetchedInOneRequest(t *testing.T) {
	s := memory.New()
	s.Put("/a", digits)
	file := open(t, task.NewRun(t.Context(), 1<<30, 2), s)
	held, err := file.Fetch([]store.Range{{999_990, 2_000_000}, {1003, 2000}, {0, 1000}, {5, 5}, {500_001, 500_009}})
	if err != nil {
		t.Fatal(err)
	}

	if got := string(held.From(500_004)); got != "45678" || held.From(500_009) != nil {
		t.Errorf("the range holds %q", got)
	}
	if got := string(file.MustRead(make([]byte, 6), 998)); got != "890123" {
		t.Errorf("read %q", got)
	}
	if n, err := file.ReadAt(make([]byte, 9), 999_995); n != 5 || err != io.EOF {
		t.Errorf("read %d bytes at the end, with the error %v", n, err)
	}
	if reads := s.Requests()["read"]; reads != 3 {
		t.Errorf("there were %d reads", reads)
	}

	held.Release()
	if file.MustRead(make([]byte, 1), 0); s.Requests()["read"] != 1 || mem.Live() != 0 {
		t.Errorf("released ranges are still in use, or %d bytes leak", mem.Live())
	}
}

func TestFetchingKeepsToTheBudget(t *testing.T) {
	s := memory.New()
	s.Put("/a", digits)
	file, all := open(t, task.NewRun(t.Context(), 12<<20, 1), s), []store.Range{{0, 1_000_000}}
	first, _ := file.Fetch(all)
	second, _ := file.Fetch(all)
	first.Release()
	third, _ := file.Fetch(all)
	defer third.Release()
	if first == nil || second != nil || third == nil {
		t.Errorf("held: %t, %t and %t", first != nil, second != nil, third != nil)
	}
}

func TestACacheRepeatsNoReadOfTheSameVersion(t *testing.T) {
	s, run := memory.New(), task.NewRun(t.Context(), 1<<30, 1)
	for _, c := range []struct {
		later string
		reads int
	}{{"", 1}, {"abcdefghij", 2}} {
		s.Put("/a", digits[:10])
		cache := store.NewCache(run, s)
		open(t, run, cache).MustRead(make([]byte, 8), 2)
		cache.Freeze()
		want := "456"
		if c.later != "" {
			s.Put("/a", c.later)
			want = "efg"
		}
		got := string(open(t, run, cache).MustRead(make([]byte, 3), 4))
		if reads := s.Requests()["read"]; got != want || reads != c.reads {
			t.Errorf("got %q in %d reads", got, reads)
		}
		cache.Release()
	}
}

func TestACacheIsAStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Store, string) {
		return store.NewCache(task.NewRun(t.Context(), 1<<30, 1), memory.New()), "/lake"
	})
}
