package publish

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// What a run has to say about the runs before it.

// reachBack says, for each file that was read, which schema came before it. That may now be one of an
// earlier run, even if its input has gone. A file with none before it is compared with the first that was there.
func (r *lakeRun) reachBack(report *filter.Report) {
	keys := map[string]string{} // of an earlier output, by its name
	for _, output := range slices.Backward(r.mirror.outputs()) {
		for key, s := range r.inventory.byKey {
			if s.Side == output.Side && store.Within(key, output.Dir) {
				keys[key[len(output.Dir)+1:]] = key
			}
		}
	}
	earlier := slices.Sorted(maps.Keys(keys))
	sources := r.sourcesByRel()

	lastRead := ""
	for i, file := range report.Files {
		if file.Schema == "" || len(earlier) == 0 {
			continue
		}
		name := r.mirror.nameOf(r.opener, sources[file.Rel])
		at, _ := slices.BinarySearch(earlier, name)
		if before := earlier[max(at-1, 0)]; lastRead == "" || at > 0 && before > lastRead {
			if id := r.inventory.byKey[keys[before]].Schema; r.earlier[id] != nil {
				report.Files[i].Before = id
			}
		}
		lastRead = name
	}

	for _, file := range report.Files {
		if file.Before != "" && report.Schemas[file.Before] == nil {
			report.Schemas[file.Before] = r.earlier[file.Before]
		}
	}
}

// readEarlierSchemas keeps one example of each schema that the outputs have, before any of them is replaced.
func (r *lakeRun) readEarlierSchemas() error {
	plain, err := r.writer.Opener.WithOptions(format.Options{})
	r.earlier = map[string][]byte{}
	for _, key := range slices.Sorted(maps.Keys(r.inventory.byKey)) {
		id := r.inventory.byKey[key].Schema
		if err != nil || id == "" || r.earlier[id] != nil {
			continue
		}
		err = plain.With(target.File{Path: key}, func(t *input.Table) (err error) {
			isAudit := func(f arrow.Field) bool { return input.IsAuditColumn(t.Schema(), f.Name) }
			r.earlier[id], err = ipc.EncodeSchema(arrow.NewSchema(slices.DeleteFunc(t.Schema().Fields(), isAudit), nil))
			return err
		})
		if !fault.IsSystemic(err) { // A report can do without.
			err = nil
		}
	}
	return err
}

func (r *lakeRun) sourcesByRel() map[string]target.File {
	sources := map[string]target.File{}
	for _, file := range r.snapshot.Files {
		sources[file.Rel], sources[asStored(file.Rel)] = file, file // A worker's counts have been JSON.
	}
	return sources
}

// covered returns the keys that are in some input's place, or that hold a further copy of one.
func (r *lakeRun) covered() map[string]bool {
	keys := maps.Clone(r.replaced)
	for _, doubles := range r.mirror.Doubles {
		for _, key := range doubles {
			keys[key] = true
		}
	}
	return keys
}

// total adds up the inputs' outputs, whether this run has written them or has left them.
// It warns of those that have shrunk, and if their clean files disagree.
func (r *lakeRun) total(read []filter.FileCount) filter.Totals {
	byRel := map[string]filter.FileCount{}
	for _, count := range read {
		byRel[asStored(count.Rel)] = count
	}

	var all []filter.FileCount
	for i, file := range r.snapshot.Files {
		count, wasRead := byRel[asStored(file.Rel)]
		before := r.before[i]
		switch {
		case r.upToDate[i], wasRead && before != nil && isBlank(count):
			count = filter.FileCount{Rel: file.Rel, Total: before.totalRows(), Trash: before.TrashRows,
				Schema: before.Schema}
		case !wasRead:
			continue
		case before != nil && file.Table == nil: // A table shrinks on purpose.
			warnIfFewer(r.opener.Run, file.Path, before.totalRows(), count.Total)
		}
		all = append(all, count)
	}
	r.warnOfSchemas(all)
	return filter.Total(r.snapshot, all)
}

// isBlank reports whether an input had not even a header. Its outputs then stay as they are.
func isBlank(count filter.FileCount) bool { return count.Total == 0 && count.Schema == "" }

func warnIfFewer(run *task.Run, source string, before, now int64) {
	if now < before {
		run.Notes.Add("outputs were replaced by fewer rows, as their inputs have shrunk. "+
			"Give each export a name of its own if they are meant to add up",
			fmt.Sprintf("%s (%d rows before, %d now)", source, before, now))
	}
}

// warnOfSharedTrash is for trash that other rules have judged, and whose clean half is not in this run's output.
// The rows that only those rules reject are then on neither side of their writer.
func (r *lakeRun) warnOfSharedTrash(source target.File, clean, trash *stamp) {
	if trash == nil || trash.Rules == "" || trash.Rules == r.mirror.Rules {
		return
	}
	if clean == nil && trash.CleanRows > 0 || clean != nil && clean.Rules != trash.Rules {
		r.opener.Run.Notes.Add("trash from other rules is replaced, though its clean half is not in this output. "+
			"If it is that of another writer, run that one again with a trash directory of its own. This is about",
			r.mirror.keyOf(r.opener, *r.mirror.Trash, source))
	}
}

// warnOfEmpty is for a source that has not even a header. That is more often a failed export than an empty table.
func warnOfEmpty(run *task.Run, source string) {
	run.Notes.Add("inputs that are empty give no output, and remove none that was written before. "+
		"Deliver them again or remove them", source)
}

func (r *lakeRun) warnOfSchemas(files []filter.FileCount) {
	firstWith := map[string]string{}
	for _, c := range files {
		if _, seen := firstWith[c.Schema]; !seen && c.Total > c.Trash {
			firstWith[c.Schema] = c.Rel
		}
	}
	if len(firstWith) > 1 && r.writer.Options.Schema == nil {
		r.opener.Run.Notes.Add(
			"the written files disagree in their schemas, so other tools may refuse to read them together. Pass "+
				fault.Either("schema=", "--schema")+" to give them one. Each of these has another",
			slices.Collect(maps.Values(firstWith))...)
	}
}

// orphans returns the outputs that pass a test and whose inputs have gone, in order.
func (r *lakeRun) orphans(test func(*stamp) bool) ([]string, error) {
	listed := map[string]bool{}
	for _, file := range r.snapshot.Files {
		listed[asStored(file.Path)] = true
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(r.inventory.byKey)), func(key string) bool {
		s := r.inventory.byKey[key]
		return !r.mirror.writes(s.Side) || s.IsStream || listed[s.Source] || r.replaced[key] || !test(s)
	})

	err := r.opener.Run.EachRequest(len(keys), func(i int) error {
		isGone, err := hasGone(r.opener, "", r.inventory.byKey[keys[i]].Source)
		if !isGone {
			keys[i] = ""
		}
		if fault.IsSystemic(err) {
			return err
		}
		return nil
	})
	return slices.DeleteFunc(keys, isEmpty), err
}

// warnOfOtherRules names the outputs that today's rules may not hold for, and that no run can write again.
func (r *lakeRun) warnOfOtherRules() error {
	stale, err := r.orphans(func(s *stamp) bool { return s.Rules != r.mirror.Rules || s.Semantics != semantics })
	if len(stale) > 0 {
		r.opener.Run.Notes.Add("outputs whose inputs have gone were judged by other rules or by another release, so "+
			"they may hold rows that break today's. br.filter.validate on them tells. They are", stale...)
	}
	return err
}

// warnOfMoved names the outputs of inputs that have gone, and whose size and time a new input has.
// They stay, since that does not prove that it has the same rows.
func (r *lakeRun) warnOfMoved() error {
	arrived := map[store.Version]bool{}
	for i, file := range r.snapshot.Files {
		if r.before[i] == nil {
			arrived[file.Version] = true
		}
	}
	left, err := r.orphans(func(s *stamp) bool { return arrived[s.Version] })
	if len(left) > 0 {
		r.opener.Run.Notes.Add("new inputs have the size and time of ones that have gone. If they were only moved, "+
			"their rows are now there twice, and the older copies are", left...)
	}
	return err
}
