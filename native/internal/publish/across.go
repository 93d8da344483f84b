package publish

import (
	"basalticred/native/internal/filter"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// With rules across rows, a file's verdicts depend on all other files and on subqueries.

// resolveKeys makes the key pass over every input. A file whose verdicts have changed is no longer up to date.
func (r *lakeRun) resolveKeys() (err error) {
	if !rule.MayHaveKeys(r.writer.Settings.Rules) {
		return nil
	}
	files := r.snapshot.Files
	if r.keyed, err = filter.New(r.opener, r.writer.Settings, r.snapshot.Given, files); err != nil {
		return err
	}
	if err := r.keyed.Resolve(r.writer.Cluster, files, filter.AllColumns); err != nil {
		return err
	}

	r.mirror.Verdicts = map[string]string{}
	for i, file := range files {
		verdicts, err := r.keyed.AcrossDigest(file.Path)
		if err != nil {
			return err
		}
		r.mirror.Verdicts[file.Path] = verdicts
		r.upToDate[i] = r.upToDate[i] && r.before[i].Verdicts == verdicts
	}
	return nil
}

// filterThrough returns the run's filter. Unless that is compiled already, it looks for columns in files, in order.
func (r *lakeRun) filterThrough(opener *input.Opener, files []target.File) (*filter.Filter, error) {
	if r.keyed != nil {
		return r.keyed.Through(opener), nil
	}
	return filter.New(opener, r.writer.Settings, r.snapshot.Given, files)
}

// failIfUncompared fails a report if the clean output has rows whose keys UNIQUE has not seen in this run.
func (r *lakeRun) failIfUncompared(report *filter.Report) {
	if r.keyed == nil || !r.keyed.RejectsRepeats() {
		return
	}
	compared, sources := r.covered(), r.sourcesByRel()
	for _, count := range report.Files {
		if isBlank(count) {
			delete(compared, r.mirror.keyOf(r.opener, r.mirror.Clean, sources[count.Rel]))
		}
	}

	var others []string
	for key, s := range r.inventory.byKey {
		if s.Side == r.mirror.Clean.Side && store.Within(key, r.mirror.Clean.Dir) && !compared[key] {
			others = append(others, key)
		}
	}
	if len(others) > 0 {
		report.Fail(filter.Failure{Cause: filter.UncomparedOutputs, Count: int64(len(others))})
		r.opener.Run.Notes.Add("UNIQUE compares the rows of today's inputs, so these outputs, whose inputs have gone "+
			"or were left out, may repeat a key", others...)
	}
}
