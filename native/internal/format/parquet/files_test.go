package parquet

import (
	"os"
	"path/filepath"
	"testing"

	"basalticred/native/internal/format"
	"basalticred/native/internal/task"
	"basalticred/native/internal/vfs"
)

// The tests reach files through these functions only.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newEnv(t testing.TB, budget int64, threads int) *format.Env {
	return &format.Env{Run: task.NewRun(t.Context(), budget, threads), FS: &vfs.FS{}}
}

func openForTest(env *format.Env, path string) format.File {
	return format.File{File: must(env.FS.Open(path)), Env: env}
}

// createForTest writes a file with what write puts in its draft, and returns its path.
func createForTest(t testing.TB, env *format.Env, write func(*vfs.Draft) error) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.parquet")
	if err := env.FS.WriteFile(path, write); err != nil {
		t.Fatal(err)
	}
	return path
}

// writeGroups returns the bytes of a file of the given sealed row groups.
func writeGroups(t testing.TB, env *format.Env, config *WriterConfig, groups []*Group, stamp string) []byte {
	t.Helper()
	return must(os.ReadFile(createForTest(t, env, func(draft *vfs.Draft) error {
		w := must(config.NewWriter(draft))
		for _, group := range groups {
			if err := w.Append(group); err != nil {
				return err
			}
		}
		return w.Finish(stamp)
	})))
}

// fileOf returns an open file with the given content.
func fileOf(t testing.TB, env *format.Env, content []byte) format.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.parquet")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return openForTest(env, path)
}
