package publish

import (
	"cmp"
	"maps"
	"slices"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// A Lake is a request to write clean and trash, or a gold table.
type Lake struct {
	// Dirs holds the clean and the trash directory, or the gold one alone.
	Dirs []string `json:"dirs"`
	// GoldVersion goes into a gold table's manifest, beside Engine.
	GoldVersion string `json:"gold_version"`
	Engine      string `json:"engine"`
	Compression string `json:"compression"`
	Incremental bool   `json:"incremental"`
	Overwrite   bool   `json:"overwrite"`
	// Schema is the IPC form of the schema that the opener imposes, if any.
	Schema []byte `json:"schema"`
}

type lakeWriter struct {
	*input.Opener
	Lake
	Plan     Plan
	settings filter.Settings
	input    *target.Target
	// upToDate holds, by input file, the stamp of outputs that need not be written again.
	upToDate []*stamp
}

// WriteLake plans the run, refuses it if anything could be lost, and then writes.
func WriteLake(
	opener *input.Opener,
	cluster target.Cluster,
	settings filter.Settings,
	given, partitionFilter string,
	lake Lake,
) (_ *filter.Outcome, err error) {
	w := &lakeWriter{Opener: opener, Lake: lake, settings: settings}
	w.Plan.Sides = []string{sideClean, sideTrash}
	if len(lake.Dirs) == 1 {
		w.Plan.Sides = []string{sideGold}
	}
	if w.Plan.Codec, err = parquet.CodecNamed(lake.Compression); err != nil {
		return nil, err
	}
	if w.Plan.Dirs, err = resolveOutputs(w.FS, given, lake.Dirs...); err != nil {
		return nil, err
	}
	options := target.Options{PartitionFilter: partitionFilter, Exclude: w.Plan.Dirs}
	if w.input, err = target.List(w.Env, given, options); err != nil {
		return nil, err
	}
	w.Plan.Hashes = catalog.Hashes(w.Env, w.input)
	w.Plan.Settings = w.digest()
	held, err := hold(w.FS, w.Plan.Dirs)
	if err != nil {
		return nil, err
	}
	defer func() { err = held.release(err) }()
	outcome, err := w.write(cluster)
	if cluster != nil {
		err = cmp.Or(err, held.sweep())
	}
	if err == nil && w.Plan.Sides[0] == sideGold {
		err = w.finishGold(outcome)
	}
	return outcome, err
}

// digest covers everything besides the input that decides the outputs. Stamps store it.
func (w *lakeWriter) digest() string {
	s := w.settings
	return catalog.Digest(s.Rules, s.OnMissing, s.WithSource, w.Lake.Schema, w.Plan.Codec)
}

func (w *lakeWriter) write(cluster target.Cluster) (*filter.Outcome, error) {
	if err := w.checkOutputs(); err != nil {
		return nil, err
	}
	outcome := &filter.Outcome{
		Tally: &filter.Tally{}, Pruned: w.input.Pruned, Skipped: w.input.Skipped, Rules: w.settings.Rules,
	}
	var stale, current []target.File
	for i, file := range w.input.Files {
		if w.upToDate[i] == nil {
			stale = append(stale, file)
		} else {
			current = append(current, file)
		}
	}
	if len(stale) > 0 || len(current) == 0 {
		f, err := filter.New(w.Opener, w.settings, w.input.Given, slices.Concat(stale, current))
		if err != nil {
			return nil, err
		}
		if err := w.checkInputs(f, stale); err != nil {
			return nil, err
		}
		w.Plan.Known = f.Known
		do := func(files []target.File) (*filter.Tally, error) { return w.Plan.Write(f, files) }
		step := target.Step[*filter.Tally]{Name: WriteStep, Plan: w.Plan, Do: do, Merge: outcome.Tally.Merge}
		if err := step.Run(cluster, stale); err != nil {
			return nil, err
		}
	}
	w.total(outcome)
	return outcome, nil
}

// total adds up the files that were read and those that were not, and warns if their clean files disagree.
func (w *lakeWriter) total(outcome *filter.Outcome) {
	outcome.Tally.Finish()
	counts := slices.Clone(outcome.Tally.Files)
	for i, s := range w.upToDate {
		if s != nil {
			counts = append(counts, filter.FileCount{
				Rel:    w.input.Files[i].Rel,
				Total:  s.CleanRows + s.TrashRows,
				Trash:  s.TrashRows,
				Schema: s.Schema,
			})
		}
	}
	slices.SortFunc(counts, func(a, b filter.FileCount) int { return cmp.Compare(a.Rel, b.Rel) })
	outcome.Add(counts)
	firstWith := map[string]string{}
	for _, c := range counts {
		if _, seen := firstWith[c.Schema]; !seen && c.Total > c.Trash {
			firstWith[c.Schema] = c.Rel
		}
	}
	if len(firstWith) > 1 && !w.HasSchema() {
		w.Notes.Add("the written files disagree in their schemas, so other tools may refuse to read them together. "+
			"Pass schema= to give them one. Each of these has another", slices.Collect(maps.Values(firstWith))...)
	}
}
