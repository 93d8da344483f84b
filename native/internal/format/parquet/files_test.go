package parquet

import (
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
