// Package storetest holds every store to the promises of store.Store.
package storetest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// Run runs the suite. fresh returns a store, and the resolved key of a directory that does not exist yet.
func Run(t *testing.T, fresh func(*testing.T) (store.Store, string)) {
	for name, test := range map[string]func(suite){
		"what is missing":                 suite.missing,
		"ranges":                          suite.ranges,
		"listing":                         suite.listing,
		"a draft is whole or absent":      suite.drafts,
		"an object keeps to its version":  suite.pinning,
		"preconditions":                   suite.preconditions,
		"one of many racing writers wins": suite.races,
		"moving":                          suite.moving,
		"labels":                          suite.labels,
		"locks":                           suite.locks,
		"a cancelled call does nothing":   suite.cancellation,
	} {
		t.Run(name, func(t *testing.T) {
			s, dir := fresh(t)
			test(suite{t, t.Context(), s, dir})
		})
	}
}

type suite struct {
	*testing.T
	ctx   context.Context
	store store.Store
	dir   string
}

func (s suite) key(name string) string { return store.Join(s.dir, name) }

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) write(name, content string, when store.Precondition) error {
	draft, err := s.store.Create(s.ctx, s.key(name), when)
	if err != nil {
		return err
	}
	defer draft.Discard()
	_, err = io.WriteString(draft, content)
	return cmp.Or(err, draft.Commit(s.ctx))
}

// put writes a file, and returns its version.
func (s suite) put(name, content string) *store.Version {
	s.must(s.write(name, content, store.Precondition{}))
	info, err := s.store.Stat(s.ctx, s.key(name))
	s.must(err)
	return &info.Version
}

func (s suite) read(name string, expected *store.Version) (string, error) {
	object, err := s.store.Open(s.ctx, s.key(name), expected)
	if err != nil {
		return "", err
	}
	defer object.Close()
	content := make([]byte, object.Version().Size)
	err = object.Read(s.ctx, content, 0)
	return string(content), err
}

func (s suite) wantContent(name, want string) {
	s.Helper()
	if got, err := s.read(name, nil); got != want || err != nil {
		s.Errorf("%s holds %q, with the error %v, and not %q", name, got, err, want)
	}
}

func (s suite) labels() {
	s.put("plain", "x")
	want := map[string]string{"plain": "", "small": `{"é": "a b"}`, "large": "\xff\n"}
	for name, size := range map[string]int{"small": 1, "large": 9 << 20} {
		draft, err := s.store.Create(s.ctx, s.key(name), store.Precondition{})
		s.must(err)
		defer draft.Discard()
		draft.Label(want[name])
		_, err = draft.Write(make([]byte, size))
		s.must(cmp.Or(err, draft.Commit(s.ctx)))
	}

	for name, label := range want {
		if got, err := s.store.Label(s.ctx, s.key(name)); got != label || err != nil {
			s.Errorf("%s has the label %q, with the error %v, and not %q", name, got, err, label)
		}
	}
	if _, err := s.store.Label(s.ctx, s.key("absent")); !fault.Missing(err) {
		s.Errorf("the label of no file gives %v", err)
	}
}

func (s suite) moving() {
	s.put("a", "new")
	s.put("c", "old")
	s.must(s.store.Move(s.ctx, s.key("a"), s.key("deep/k=a%2Fb c/b")))
	s.wantContent("deep/k=a%2Fb c/b", "new")
	s.must(store.CopyAndRemove(s.ctx, s.store, s.key("deep/k=a%2Fb c/b"), s.key("b")))
	s.must(s.store.Move(s.ctx, s.key("b"), s.key("c")))
	s.wantContent("c", "new")
	listed, err := s.store.List(s.ctx, s.dir, func(string) bool { return true })
	s.must(err)
	for _, entry := range listed {
		if _, err := s.read(entry.Name, &entry.Version); entry.Kind == store.Regular && err != nil {
			s.Errorf("the version that is listed for %s gave %v", entry.Name, err)
		}
	}

	for _, left := range []string{"a", "b", "deep/k=a%2Fb c/b"} {
		if err := s.store.Move(s.ctx, s.key(left), s.key("c")); !fault.Missing(err) {
			s.Errorf("moving %s again gave %v", left, err)
		}
	}
	s.wantContent("c", "new")
}

func (s suite) missing() {
	s.put("a", "x")
	errs := map[string]error{}
	_, errs["stat"] = s.store.Stat(s.ctx, s.key("b"))
	_, errs["stat below a file"] = s.store.Stat(s.ctx, s.key("a/b"))
	_, errs["list"] = s.store.List(s.ctx, s.key("b"), nil)
	_, errs["open"] = s.store.Open(s.ctx, s.key("b"), nil)
	for op, err := range errs {
		if !fault.Missing(err) || !fault.Is(err, fault.Store) || !strings.Contains(err.Error(), s.dir) {
			s.Errorf("%s gave %v", op, err)
		}
	}
	if _, err := s.store.Open(s.ctx, s.dir, nil); !fault.Is(err, fault.Refused) {
		s.Errorf("opening a directory gave %v", err)
	}

	s.must(cmp.Or(s.store.Remove(s.ctx, s.key("a")), s.store.Remove(s.ctx, s.key("a"))))
	if _, err := s.read("a", nil); !fault.Missing(err) {
		s.Errorf("a removed file gave %v", err)
	}
	if key, err := s.store.Resolve(s.ctx, s.dir+"/b/../c/"); key != s.key("c") || err != nil {
		s.Errorf("resolved to %q, with the error %v", key, err)
	}
}

func (s suite) ranges() {
	content := strings.Repeat("0123456789", 100_000)
	version := s.put("a", content)
	object, err := s.store.Open(s.ctx, s.key("a"), version)
	s.must(err)
	defer object.Close()
	var readers sync.WaitGroup
	for _, r := range [][2]int{{0, 1}, {3, 700_000}, {999_999, 1_000_000}, {0, 1_000_000}} {
		readers.Go(func() {
			got := make([]byte, r[1]-r[0])
			if err := object.Read(s.ctx, got, int64(r[0])); err != nil || string(got) != content[r[0]:r[1]] {
				s.Errorf("the range %v differs, with the error %v", r, err)
			}
		})
	}
	readers.Wait()
	s.put("empty", "")
	s.wantContent("empty", "")
}

func (s suite) listing() {
	const odd = "ü %2F*?.csv"
	want := map[string]store.Info{
		"a":   {Kind: store.Regular, Version: *s.put("a", "x")},
		odd:   {Kind: store.Regular, Version: *s.put(odd, "yy")},
		"k=1": {Kind: store.Directory},
	}
	s.put("k=1/b", "")
	s.put("k=1/deeper/c", "")
	entries, err := s.store.List(s.ctx, s.dir, func(string) bool { return true })
	s.must(err)
	got := map[string]store.Info{}
	for _, entry := range entries {
		got[entry.Name] = entry.Info
	}
	if len(entries) != len(want) || !maps.Equal(got, want) {
		s.Errorf("listed %v, and not %v", entries, want)
	}
	if info, err := s.store.Stat(s.ctx, s.key("k=1")); info.Kind != store.Directory {
		s.Errorf("a directory is of kind %v, with the error %v", info.Kind, err)
	}
}

func (s suite) drafts() {
	s.put("a", "old")
	for _, commit := range []bool{false, true} {
		draft, err := s.store.Create(s.ctx, s.key("a"), store.Precondition{})
		s.must(err)
		_, first := io.WriteString(draft, "ne")
		_, second := io.WriteString(draft, "w")
		s.must(cmp.Or(first, second, draft.Seal(s.ctx), draft.Seal(s.ctx)))
		s.wantContent("a", "old")
		if commit {
			s.must(draft.Commit(s.ctx))
		}
		draft.Discard()
	}
	s.wantContent("a", "new")
	if entries, err := s.store.List(s.ctx, s.dir, nil); len(entries) != 1 {
		s.Errorf("%v is left, with the error %v", entries, err)
	}
}

func (s suite) pinning() {
	first := s.put("a", "one")
	object, err := s.store.Open(s.ctx, s.key("a"), nil)
	s.must(err)
	defer object.Close()
	if second := s.put("a", "two"); object.Version() != *first || *second == *first {
		s.Errorf("the versions are %v and %v, and the object's is %v", first, second, object.Version())
	}

	got := make([]byte, 3)
	if err := object.Read(s.ctx, got, 0); !fault.Is(err, fault.Changed) && (err != nil || string(got) != "one") {
		s.Errorf("read %q of a replaced file, with the error %v", got, err)
	}
	if got, err := s.read("a", first); !fault.Is(err, fault.Changed) {
		s.Errorf("read %q of a version that is gone, with the error %v", got, err)
	}
}

func isConflict(err error) bool { return fault.HasErrno(err, syscall.EEXIST) }

func (s suite) preconditions() {
	first := s.put("a", "1")
	s.must(s.write("a", "22", store.Precondition{Replaces: first}))
	s.must(s.write("b", "new", store.Precondition{Absent: true}))
	for name, err := range map[string]error{
		"a file that is there":   s.write("a", "x", store.Precondition{Absent: true}),
		"a version that is gone": s.write("a", "x", store.Precondition{Replaces: first}),
		"a file that is not":     s.write("c", "x", store.Precondition{Replaces: first}),
	} {
		if !isConflict(err) {
			s.Errorf("%s gave %v", name, err)
		}
	}
	s.wantContent("a", "22")
	s.wantContent("b", "new")
}

func (s suite) races() {
	for name, when := range map[string]store.Precondition{"new": {Absent: true}, "old": {Replaces: s.put("old", "")}} {
		var winners, winner atomic.Int32
		var writers sync.WaitGroup
		for i := range int32(8) {
			writers.Go(func() {
				if err := s.write(name, fmt.Sprint(i), when); err == nil {
					winners.Add(1)
					winner.Store(i)
				} else if !isConflict(err) {
					s.Error(err)
				}
			})
		}
		writers.Wait()
		if winners.Load() != 1 {
			s.Errorf("%d writers won the %s file", winners.Load(), name)
		}
		s.wantContent(name, fmt.Sprint(winner.Load()))
	}
}

func (s suite) locks() {
	first, err := s.store.Lock(s.ctx, s.dir)
	s.must(err)
	if _, err := s.store.Lock(s.ctx, s.dir); !fault.HasErrno(err, syscall.EWOULDBLOCK) {
		s.Errorf("a second lock gave %v", err)
	}
	s.put("k=1/a", "x")
	s.must(first.Sweep(s.ctx, true))
	first.Prune(s.ctx, s.key("k=1/a"))
	go first.Release(true)

	second, err := store.AwaitLock(s.ctx, s.store, s.dir)
	s.must(err)
	second.Release(false)
	s.wantContent("k=1/a", "x")
}

func (s suite) cancellation() {
	s.put("a", "old")
	object, err := s.store.Open(s.ctx, s.key("a"), nil)
	s.must(err)
	defer object.Close()
	draft, err := s.store.Create(s.ctx, s.key("a"), store.Precondition{})
	s.must(err)
	defer draft.Discard()

	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	errs := map[string]error{
		"read":   object.Read(ctx, make([]byte, 1), 0),
		"commit": draft.Commit(ctx),
		"remove": s.store.Remove(ctx, s.key("a")),
	}
	_, errs["stat"] = s.store.Stat(ctx, s.dir)
	_, errs["list"] = s.store.List(ctx, s.dir, nil)
	_, errs["create"] = s.store.Create(ctx, s.key("b"), store.Precondition{})
	_, errs["lock"] = s.store.Lock(ctx, s.dir)
	for op, err := range errs {
		if !fault.Is(err, fault.Cancelled) {
			s.Errorf("%s gave %v", op, err)
		}
	}
	s.wantContent("a", "old")
}
