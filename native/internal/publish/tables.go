package publish

import (
	"maps"
	"slices"
	"strings"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// What the lake writers do otherwise for an input that is a table.

// withoutKeys turns the key=value directories of a table's file into key-value. The outputs have the partition
// columns themselves, with their types. Other readers would take a directory for a second, untyped one.
func withoutKeys(rel string) string {
	segments := strings.Split(rel, "/")
	for i, segment := range segments[:len(segments)-1] {
		if key, value, isKey := strings.Cut(segment, "="); isKey {
			// With its underscore, the directory would now be a hidden one.
			segments[i] = strings.TrimLeft(key, "._") + "-" + strings.ReplaceAll(value, "=", "%3D")
		}
	}
	return strings.Join(segments, "/")
}

// checkStream is checkOutput where one stream is to replace another. Unless they are of one table,
// nothing tells whether they are the same rows or the next ones.
func (r *lakeRun) checkStream(source target.File, key string, found *stamp) (*stamp, error) {
	if r.writer.Options.Overwrite || found.Table != "" && found.Table == source.Table.ID {
		return found, nil
	}
	return nil, fault.Refuse(syscall.EEXIST, key, "%s holds rows of an earlier stream, so it is not replaced with "+
		"those of %s. Use another directory, or pass %s", key, source.Path,
		fault.Either("overwrite=True", "--overwrite"))
}

// removeSuperseded removes the outputs of the files that a table no longer has. Those stay on the disk for its older
// versions, but their rows are deleted, or have just been written again from the files that took their place.
func (r *lakeRun) removeSuperseded() error {
	isSuperseded := r.snapshot.Supersedes(r.writer.Options.PartitionFilter)
	return r.remove(slices.DeleteFunc(slices.Sorted(maps.Keys(r.inventory.byKey)), func(key string) bool {
		s := r.inventory.byKey[key]
		isOurs := slices.ContainsFunc(r.mirror.outputs(), func(o Output) bool { return o.Side == s.Side })
		return !isOurs || r.replaced[key] || !isSuperseded(s.Source, s.Table, s.Partition)
	}))
}

// remove removes outputs, and the directories that this leaves empty.
func (r *lakeRun) remove(keys []string) error {
	err := change(r.opener, func(stage *Stage) error {
		for _, key := range keys {
			stage.Remove(key)
		}
		return nil
	})
	for _, key := range keys {
		delete(r.inventory.byKey, key)
		for i, output := range r.mirror.outputs() {
			if store.Within(key, output.Dir) {
				r.held[i].Prune(r.opener.Run.Context, key)
			}
		}
	}
	return err
}
