package publish

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/input/inputtest"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/local"
	"basalticred/native/internal/store/memory"
)

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, err := os.ReadFile(path)
			files[path[len(dir):]] = string(content)
			if err != nil {
				t.Fatal(err)
			}
		}
		return nil
	})
	return files
}

type writer = func(o *input.Opener, in, out string) error

func lakeWith(expression string) writer {
	return func(o *input.Opener, in, out string) error {
		_, err := Writer{
			Opener:   o,
			Settings: filter.Settings{Rules: inputtest.Rules(expression)},
			Options:  LakeOptions{Input: in, Compression: "zstd", Incremental: true},
		}.WriteLake(out+"/clean", out+"/trash")
		return err
	}
}

func partsOf(rows int64) writer {
	return func(o *input.Opener, in, out string) error {
		_, err := SplitFile(o, in+"/a.csv", Parts{Rows: rows, Dir: out, Format: "parquet"})
		return err
	}
}

func ingesting(o *input.Opener, in, out string) error {
	_, err := Ingest(o, in, out, true)
	return err
}

func mapping(stride int64) writer {
	return func(o *input.Opener, _, out string) error {
		return catalog.Create(o, nil, out, catalog.Options{Stride: stride, Fingerprint: "metadata"})
	}
}

var sources = map[string]string{"a.csv": "x\n1\n5\n9\n", "k=1/b.csv": "x\n5\n", "c.csv": "x\n1\n7\n"}

// reruns holds an earlier run of each writer, and a later one.
var reruns = map[string][2]writer{
	"lake":   {lakeWith("x > 6"), lakeWith("x > 2")},
	"parts":  {partsOf(1), partsOf(2)},
	"ingest": {ingesting, ingesting},
	"map":    {mapping(1), mapping(2)},
}

// failingAt returns an Inject function that fails the nth of the given operations, or of all if none is given.
func failingAt(n int64, seen *atomic.Int64, with error, ops ...string) func(op, key string) error {
	return func(op, _ string) error {
		if (ops == nil || slices.Contains(ops, op)) && seen.Add(1) == n {
			return with
		}
		return nil
	}
}

func checkOldOrNew(t *testing.T, got, old, want map[string]string) {
	t.Helper()
	for path, content := range got {
		if content != old[path] && content != want[path] {
			t.Fatalf("%s is neither the old file nor the new", path)
		}
	}
}

// TestAFullDiskIsSurvived makes each system call that changes the disk fail in turn, on top of an
// earlier run's outputs.
func TestAFullDiskIsSurvived(t *testing.T) {
	in := t.TempDir()
	for name, content := range sources {
		path := filepath.Join(in, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700),
			os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	changes := []string{"create", "write", "sync", "close", "rename", "remove", "sync the directory of"}
	succeed := func(write writer, out string) map[string]string {
		if err := write(inputtest.Opener(t, local.New(""), format.Options{}), in, out); err != nil {
			t.Fatal(err)
		}
		return contents(t, out)
	}

	for name, runs := range reruns {
		want := succeed(runs[1], t.TempDir())
		for failAt := int64(1); ; failAt++ {
			out := t.TempDir()
			old := succeed(runs[0], out)
			var seen atomic.Int64
			files := &local.Store{Inject: failingAt(failAt, &seen, syscall.ENOSPC, changes...)}
			err := runs[1](inputtest.Opener(t, files, format.Options{}), in, out)
			if seen.Load() < failAt {
				if err != nil || failAt < 5 {
					t.Fatalf("%s: ended after %d operations with %v", name, failAt, err)
				}
				break
			}

			if !fault.HasErrno(err, syscall.ENOSPC) || !strings.Contains(err.Error(), out) {
				t.Fatalf("%s, failure %d: the error is %v", name, failAt, err)
			}
			checkOldOrNew(t, contents(t, out), old, want)
			if !maps.Equal(succeed(runs[1], out), want) || len(contents(t, in)) != len(sources) {
				t.Fatalf("%s, failure %d: the next run does not converge", name, failAt)
			}
		}
	}
}

// TestAnyRequestMayFail makes each request fail in turn, those that read too. None may be taken for
// damage, for a stranger's file, or for there being nothing.
func TestAnyRequestMayFail(t *testing.T) {
	afterFirstRun := func(first writer) *memory.Store {
		files := memory.New()
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			files.Put("/in/"+name, sources[name])
		}
		files.Put("/out/_SUCCESS", "")
		if err := first(inputtest.Opener(t, files, format.Options{}), "/in", "/out"); err != nil {
			t.Fatal(err)
		}
		return files
	}

	for name, runs := range reruns {
		run := func(files store.Store) error {
			return runs[1](inputtest.Opener(t, files, format.Options{}), "/in", "/out")
		}
		want := afterFirstRun(runs[1]).Contents("/")
		for failAt := int64(1); ; failAt++ {
			files := afterFirstRun(runs[0])
			old := files.Contents("/")
			var seen atomic.Int64
			files.Inject = failingAt(failAt, &seen, errors.New("503"))
			err := run(files)
			if seen.Load() < failAt {
				break
			}

			if !fault.Is(err, fault.Store) || !strings.HasSuffix(err.Error(), ": 503") {
				t.Fatalf("%s, failure %d: the error is %v", name, failAt, err)
			}
			checkOldOrNew(t, files.Contents("/"), old, want)
			files.Inject = nil
			if err := run(files); err != nil || !maps.Equal(files.Contents("/"), want) {
				t.Fatalf("%s, failure %d: the next run does not converge (%v)", name, failAt, err)
			}
		}
	}
}

func TestASourceThatChangesBeforeItsCommitGivesNothing(t *testing.T) {
	files := memory.New()
	files.Put("/in/a.csv", sources["a.csv"])
	files.Inject = func(op, _ string) error {
		if op == "seal" {
			files.Put("/in/a.csv", "x\n")
		}
		return nil
	}
	for name, runs := range reruns {
		if name == "map" {
			continue
		}
		files.Put("/in/a.csv", sources["a.csv"])
		err := runs[1](inputtest.Opener(t, files, format.Options{}), "/in", "/out")
		if written := files.Contents("/out"); !fault.Is(err, fault.Changed) || len(written) > 0 {
			t.Errorf("%s wrote %d files, with the error %v", name, len(written), err)
		}
	}
}
