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
	var superseded []string
	for _, key := range r.leftovers() {
		s := r.inventory.byKey[key]
		// What has taken the place of a file in another partition has not been written.
		isElsewhere, isKeyed := target.CheckKeys(r.writer.Options.PartitionFilter, s.Partition)
		if isElsewhere || !r.snapshot.Supersedes(s.Source, s.Table) {
			continue
		}
		if superseded = append(superseded, key); !isKeyed {
			r.opener.Run.Notes.Add("outputs that are out of date, and may have had rows of other partitions, are "+
				"removed. Run again without a partition filter to write those rows. The outputs were", key)
		}
	}
	return r.remove(superseded)
}

// warnOfStreams is for an output that has both a stream's rows and those of another run. A dataset, for one,
// is a stream in one run and files in the next, if their schemas have come to agree.
func (r *lakeRun) warnOfStreams() {
	isUnknown := func(f target.File) bool { return f.IsStream() && f.Table.ID == "" }
	writesOne := slices.ContainsFunc(r.snapshot.Files, isUnknown)
	for _, key := range r.leftovers() {
		if s := r.inventory.byKey[key]; writesOne || s.IsStream && s.Table == "" {
			r.opener.Run.Notes.Add("a stream does not say where its rows are from, so the outputs of this run may "+
				"repeat those of an earlier one. Remove these if they do", key)
		}
	}
}

// leftovers returns, in order, the outputs of earlier runs that are in the place of no input of this one.
func (r *lakeRun) leftovers() []string {
	covered := r.covered()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.inventory.byKey)), func(key string) bool {
		return covered[key] || !r.mirror.writes(r.inventory.byKey[key].Side)
	})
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
