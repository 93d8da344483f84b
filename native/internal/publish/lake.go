package publish

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// LakeOptions are what the lake writers share.
type LakeOptions struct {
	Input           string `json:"input"`
	PartitionFilter string `json:"partition_filter"`
	Compression     string `json:"compression"`
	Incremental     bool   `json:"incremental"`
	Overwrite       bool   `json:"overwrite"`
	// Schema, unless nil, is the IPC form of the schema that every clean file is to have.
	Schema []byte `json:"schema,omitempty"`
}

// Written is the result of a lake writer.
type Written struct {
	// Totals cover every input, and Report those that were not up to date.
	Totals filter.Totals `json:"totals"`
	Report filter.Report `json:"report"`
	// Idle is set if there was nothing to do. OK is set then too, and otherwise if the report is.
	Idle bool `json:"idle"`
	OK   bool `json:"ok"`
}

// A Writer is what to write, and how, apart from where.
type Writer struct {
	Opener *input.Opener
	// Cluster is nil if the work is done here.
	Cluster  target.Cluster
	Settings filter.Settings
	Options  LakeOptions
}

// WriteLake writes clean and trash. It refuses before it writes anything, if something could be lost.
func (w Writer) WriteLake(clean, trash string) (*Written, error) {
	dirs, err := resolveOutputs(w.Opener, w.Options.Input, clean, trash)
	if err != nil {
		return nil, err
	}
	return w.run(Mirror{Clean: Output{sideClean, dirs[0]}, Trash: &Output{sideTrash, dirs[1]}}, nil)
}

// A lakeRun is a Writer at work.
type lakeRun struct {
	writer   Writer
	opener   *input.Opener // the writer's, with its schema
	mirror   Mirror
	snapshot *target.Snapshot
	held     locks
	// upToDate holds, by input file, the stamp of outputs that need not be written again.
	upToDate []*stamp
}

// run mirrors the input. finish, unless nil, is the last step while the outputs are still locked.
func (w Writer) run(mirror Mirror, finish func(*lakeRun, *Written) error) (written *Written, err error) {
	r := &lakeRun{writer: w, mirror: mirror}
	if r.opener, err = w.Opener.WithSchema(w.Options.Schema); err != nil {
		return nil, err
	}
	var dirs []string
	for _, output := range mirror.outputs() {
		dirs = append(dirs, output.Dir)
	}
	if err := r.prepare(dirs); err != nil {
		return nil, err
	}

	err = holding(r.opener, dirs, func(held locks) (err error) {
		r.held = held
		written, err = r.write()
		if w.Cluster != nil { // Workers that were killed have left their drafts.
			err = cmp.Or(err, held.sweep(context.WithoutCancel(r.opener.Run.Context)))
		}
		if err == nil && finish != nil {
			err = finish(r, written)
		}
		return err
	})
	return written, err
}

// prepare lists the input, and works out everything besides it that decides the outputs.
func (r *lakeRun) prepare(dirs []string) (err error) {
	options, s := r.writer.Options, r.writer.Settings
	if r.mirror.Codec, err = parquet.CodecNamed(options.Compression); err != nil {
		return err
	}
	listing := target.Options{PartitionFilter: options.PartitionFilter, Exclude: dirs}
	if r.snapshot, err = r.opener.List(options.Input, listing); err != nil {
		return err
	}
	r.mirror.Settings = catalog.Digest(s.Rules, s.OnMissing, s.WithSource, options.Schema, r.mirror.Codec)
	r.mirror.Hashes, err = catalog.Hashes(r.opener, r.snapshot)
	return err
}

func (r *lakeRun) write() (*Written, error) {
	if err := r.checkOutputs(); err != nil {
		return nil, err
	}
	var stale, current []target.File
	for i, file := range r.snapshot.Files {
		if r.upToDate[i] == nil {
			stale = append(stale, file)
		} else {
			current = append(current, file)
		}
	}

	counts := &filter.Counts{}
	if len(stale) > 0 || len(current) == 0 {
		if err := r.writeStale(stale, current, counts); err != nil {
			return nil, err
		}
	}
	written := &Written{Report: *filter.NewReport(r.writer.Settings.Rules, r.snapshot, counts)}
	written.Totals = r.total(written.Report.Files)
	written.Idle = len(current) > 0 && written.Report.Totals.Rows == 0 && len(written.Report.Errors) == 0
	written.OK = written.Idle || written.Report.OK
	return written, nil
}

func (r *lakeRun) writeStale(stale, current []target.File, counts *filter.Counts) error {
	// Each input is checked before any is written. The cache saves reading their footers for both.
	cache := store.NewCache(r.opener.Run, r.opener.Store)
	defer cache.Release()
	opener := r.opener.WithStore(cache)
	f, err := filter.New(opener, r.writer.Settings, r.snapshot.Given, slices.Concat(stale, current))
	if err != nil {
		return err
	}
	if err := r.checkInputs(f, stale); err != nil {
		return err
	}
	cache.Freeze()

	return target.Step[WriteWork, *filter.Counts]{
		Operation: WriteOperation,
		Work:      WriteWork{f.Spec, r.mirror, r.writer.Options.Schema},
		Do:        func(files []target.File) (*filter.Counts, error) { return r.mirror.Write(opener, f, files) },
		Merge:     counts.Merge,
	}.Run(r.writer.Cluster, stale)
}

// total adds up the files that were read and those that were not, and warns if their clean files disagree.
func (r *lakeRun) total(read []filter.FileCount) filter.Totals {
	all := slices.Clone(read)
	for i, s := range r.upToDate {
		if s != nil {
			rel := r.snapshot.Files[i].Rel
			all = append(all,
				filter.FileCount{Rel: rel, Total: s.CleanRows + s.TrashRows, Trash: s.TrashRows, Schema: s.Schema})
		}
	}
	slices.SortFunc(all, filter.ByFile)

	firstWith := map[string]string{}
	for _, c := range all {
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
	return filter.Total(r.snapshot, all)
}
