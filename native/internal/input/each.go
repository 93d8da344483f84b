package input

import (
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

// weightOf estimates the memory of an open file. Parquet holds its footer, and perhaps a part of each output.
// Others may be unpacked whole.
func (o *Opener) weightOf(file target.File) int64 {
	match, known := o.Formats.ForFile(store.Base(file.Path))
	if known && match.Parquet && match.IsPlain() {
		return min(2*file.Version.Size, 16<<20)
	}
	return 16 * file.Version.Size
}
