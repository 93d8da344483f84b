package publish

import (
	"cmp"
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
	"basalticred/native/internal/mem"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/task"
	"basalticred/native/internal/vfs"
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

func lakeWith(expression string, dirs ...string) func(*input.Opener, string, string) error {
	return func(o *input.Opener, in, out string) error {
		lake := Lake{Compression: "zstd", Incremental: true}
		for _, dir := range dirs {
			lake.Dirs = append(lake.Dirs, out+"/"+dir)
		}
		_, err := WriteLake(o, nil, filter.Settings{Rules: []rule.Rule{{Expression: expression}}}, in, "", lake)
		return err
	}
}

func partsOf(rows int64) func(*input.Opener, string, string) error {
	return func(o *input.Opener, in, out string) error {
		_, err := SplitFile(o, in+"/a.csv", Parts{Rows: rows, Dir: out, Format: "parquet"})
		return err
	}
}

func ingesting(o *input.Opener, in, out string) error {
	_, _, err := Ingest(o, in, out, true)
	return err
}

func mapping(stride int64) func(*input.Opener, string, string) error {
	return func(o *input.Opener, in, out string) error {
		if err := o.FS.MakeDir(out); err != nil {
			return err
		}
		return catalog.Create(o.Env, nil, out, catalog.Options{Stride: stride, Fingerprint: "metadata"})
	}
}

// TestEveryFailureIsSurvived makes each operation that changes the disk fail in turn, on top of an
// earlier run's outputs.
func TestEveryFailureIsSurvived(t *testing.T) {
	in := t.TempDir()
	for name, content := range map[string]string{"a.csv": "x\n1\n5\n9\n", "k=1/b.csv": "x\n5\n", "c.csv": "x\n1\n7\n"} {
		path := filepath.Join(in, name)
		err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	inputs := contents(t, in)
	type writer = func(o *input.Opener, in, out string) error
	run := func(write writer, out string, inject func(op, path string) error) error {
		return write(
			&input.Opener{Env: &format.Env{Run: task.NewRun(t.Context(), 1<<30, 2), FS: &vfs.FS{Inject: inject}}}, in,
			out)
	}
	succeed := func(write writer, out string) map[string]string {
		if err := run(write, out, nil); err != nil {
			t.Fatal(err)
		}
		return contents(t, out)
	}
	for name, runs := range map[string][2]writer{
		"lake":   {lakeWith("x > 6", "clean", "trash"), lakeWith("x > 2", "clean", "trash")},
		"parts":  {partsOf(1), partsOf(2)},
		"ingest": {ingesting, ingesting},
		"map":    {mapping(1), mapping(2)},
	} {
		want := succeed(runs[1], t.TempDir())
		for failAt := int64(1); ; failAt++ {
			out := t.TempDir()
			old := succeed(runs[0], out)
			var seen atomic.Int64
			err := run(runs[1], out, func(op, _ string) error {
				if slices.Contains(
					[]string{"create", "write", "sync", "close", "rename", "remove", "sync the directory of"}, op) &&
					seen.Add(1) == failAt {
					return syscall.ENOSPC
				}
				return nil
			})
			if seen.Load() < failAt {
				if err != nil || failAt < 5 {
					t.Fatalf("%s: ended after %d operations with %v", name, failAt, err)
				}
				break
			}
			if err == nil || fault.From(err).Errno != int(syscall.ENOSPC) ||
				!strings.Contains(fault.From(err).Message, out) {
				t.Fatalf("%s, failure %d: the error is %v", name, failAt, err)
			}
			for path, content := range contents(t, out) {
				if content != old[path] && content != want[path] {
					t.Fatalf("%s, failure %d: %s is neither the old file nor the new", name, failAt, path)
				}
			}
			if !maps.Equal(succeed(runs[1], out), want) || !maps.Equal(contents(t, in), inputs) || mem.Live() != 0 {
				t.Fatalf("%s, failure %d: the next run does not converge, or %d bytes leak", name, failAt, mem.Live())
			}
		}
	}
}
