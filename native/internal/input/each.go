package input

import (
	"slices"

	"golang.org/x/sync/semaphore"

	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// EachFile is task.Each for work that opens files, so many at once. With a remote store, where most of that
// is waiting, it opens as many more as the budget has room for.
func (o *Opener) EachFile(atOnce int, files []target.File, fn func(i int) error) error {
	run := o.Run
	if len(files) > 0 && store.IsRemote(files[0].Path) {
		run.Widen() // A worker has not listed them.
	}
	if !run.IsWide() {
		return task.Each(run.Context, atOnce, len(files), fn)
	}

	size := run.Budget / 8
	room := semaphore.NewWeighted(size)
	return run.EachRequest(len(files), func(i int) error {
		weight := min(o.weightOf(files[i]), size/int64(run.Workers))
		if err := room.Acquire(run.Context, weight); err != nil {
			return err
		}
		defer room.Release(weight)
		return fn(i)
	})
}

// InOrder returns an opener for files that are read one after another, which looks ahead if they are remote.
func (o *Opener) InOrder(files []target.File) (opener *Opener, release func()) {
	if !slices.ContainsFunc(files, func(file target.File) bool { return store.IsRemote(file.Path) }) {
		return o, func() {}
	}
	expected := make([]store.Expected, len(files))
	for i, file := range files {
		expected[i] = store.Expected{Key: file.Path, Version: file.Version, AtEnd: o.isPlainParquet(file)}
	}
	ahead := store.NewPrefetcher(o.Run, o.Store, expected)
	return o.WithStore(ahead), ahead.Release
}

func (o *Opener) isPlainParquet(file target.File) bool {
	match, known := o.Formats.ForFile(store.Base(file.Path))
	return known && match.Parquet && match.IsPlain()
}

// weightOf estimates the memory of an open file. Parquet holds its footer, and perhaps a part of each output.
// Others may be unpacked whole.
func (o *Opener) weightOf(file target.File) int64 {
	if o.isPlainParquet(file) {
		return min(2*file.Version.Size, 16<<20)
	}
	return 16 * file.Version.Size
}
