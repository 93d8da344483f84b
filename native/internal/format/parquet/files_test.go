package parquet

import (
	"bytes"
	"testing"

	"basalticred/native/internal/format"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
	"basalticred/native/internal/task"
)

// The tests reach files through these functions only.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newEnv(t testing.TB, budget int64, threads int) *format.Env {
	return &format.Env{Run: task.NewRun(t.Context(), budget, threads)}
}

func openForTest(env *format.Env, files store.Store, key string) format.File {
	return format.File{File: must(store.OpenFile(env.Run, files, key, nil)), Env: env}
}

// writeGroups returns the bytes of a file of the given sealed row groups.
func writeGroups(t testing.TB, config *WriterConfig, groups []*Group, stamp string) []byte {
	t.Helper()
	var content bytes.Buffer
	w := must(config.NewWriter(&content))
	for _, group := range groups {
		if err := w.Append(group); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(stamp); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

// fileOf returns an open file with the given content.
func fileOf(env *format.Env, content []byte) format.File {
	files := memory.New()
	files.Put("/a.parquet", string(content))
	return openForTest(env, files, "/a.parquet")
}
