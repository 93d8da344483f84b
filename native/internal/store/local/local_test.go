package local

import (
	"cmp"
	"os"
	"syscall"
	"testing"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/storetest"
)

func tempDir(t *testing.T) string { return resolve(t.TempDir(), maxLinks) }

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Store, string) { return New(""), tempDir(t) + "/lake" })
}

func TestConformanceUnderARoot(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Store, string) {
		root := tempDir(t)
		return New(root), root + "/lake"
	})
}

func TestALinkDoesNotLeadOutOfTheRoot(t *testing.T) {
	root, outside, ctx := tempDir(t), tempDir(t), t.Context()
	if err := cmp.Or(os.Symlink(outside, root+"/link"), os.WriteFile(outside+"/a", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	s, errs := New(root), map[string]error{}
	_, errs["resolve"] = s.Resolve(ctx, root+"/link/new")
	_, errs["stat"] = s.Stat(ctx, root+"/link/a")
	_, errs["list"] = s.List(ctx, root+"/link", nil)
	_, errs["open"] = s.Open(ctx, root+"/link/a", nil)
	_, errs["create"] = s.Create(ctx, root+"/link/new/b", store.Precondition{})
	_, errs["lock"] = s.Lock(ctx, root+"/link/..")
	errs["remove"] = s.Remove(ctx, root+"/link/a")
	for op, err := range errs {
		if !fault.Is(err, fault.Refused) || !fault.HasErrno(err, syscall.EACCES) {
			t.Errorf("%s gave %v", op, err)
		}
	}
	if left, _ := os.ReadDir(outside); len(left) != 1 {
		t.Errorf("the other directory holds %v", left)
	}
}

func TestAWriteInPlaceEndsARead(t *testing.T) {
	path := tempDir(t) + "/a"
	for _, later := range []string{"two", "t", "longer"} {
		if err := os.WriteFile(path, []byte("one"), 0o600); err != nil {
			t.Fatal(err)
		}
		object, err := New("").Open(t.Context(), path, nil)
		if err = cmp.Or(err, os.WriteFile(path, []byte(later), 0o600)); err != nil {
			t.Fatal(err)
		}
		if err := object.Read(t.Context(), make([]byte, 3), 0); !fault.Is(err, fault.Changed) {
			t.Errorf("after %q was written, the read gave %v", later, err)
		}
		object.Close()
	}
}

func TestALockTidiesUp(t *testing.T) {
	root, s, ctx := tempDir(t), New(""), t.Context()
	lock, err := s.Lock(ctx, root+"/new/out")
	if err != nil {
		t.Fatal(err)
	}
	abandoned, err := s.Create(ctx, root+"/new/out/k=1/a", store.Precondition{})
	if err = cmp.Or(err, abandoned.Seal(ctx), lock.Sweep(ctx, false)); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(root + "/new/out/k=1"); len(left) != 1 {
		t.Fatalf("a shallow sweep left %v", left)
	}

	if err := lock.Sweep(ctx, true); err != nil {
		t.Fatal(err)
	}
	lock.Prune(ctx, root+"/new/out/k=1/a")
	lock.Release(true)
	if left, _ := os.ReadDir(root); len(left) != 0 {
		t.Errorf("%v is left", left)
	}
}

func TestADirectoryThatAFailedWriterRemovesIsNotLocked(t *testing.T) {
	for _, step := range []string{"open the directory", "lock"} {
		dir, late := tempDir(t)+"/out", New("")
		failed, err := New("").Lock(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		late.Inject = func(op, _ string) error {
			if op == step {
				failed.Release(true)
			}
			return nil
		}
		if _, err := late.Lock(t.Context(), dir); !fault.HasErrno(err, syscall.EWOULDBLOCK) {
			t.Errorf("if it goes before the step %q, locking gives %v", step, err)
		}
	}
}
