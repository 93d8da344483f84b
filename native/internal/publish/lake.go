package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"basalticred/native/internal/catalog"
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

	// keyed is nil unless there may be rules across rows.
	keyed *filter.Filter

	inventory *inventory
	// These are by input file: the stamp of what is in its place, and whether that need not be written again.
	before   []*stamp
	upToDate []bool
	// replaced holds the keys that are in some input's place, and earlier the outputs' schemas by their SchemaID.
	replaced map[string]bool
	earlier  map[string][]byte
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
		if err == nil {
			err = r.removeSuperseded()
		}
		if err == nil && finish != nil {
			err = finish(r, written)
		}
		if err == nil {
			r.failIfUncompared(&written.Report)
			r.warnOfStreams()
			err = cmp.Or(r.warnOfOtherRules(), r.warnOfMoved())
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
	listing := target.Options{PartitionFilter: options.PartitionFilter, Exclude: dirs, Tables: true}
	if r.snapshot, err = r.opener.List(options.Input, listing); err != nil {
		return err
	}
	if err := refuseOverlap(r.snapshot, dirs); err != nil {
		return err
	}
	r.writer.Cluster = target.ClusterFor(r.writer.Cluster, r.snapshot.Files)
	r.mirror.Settings = catalog.Digest(s.Rules, s.OnMissing, s.WithSource, options.Schema, r.mirror.Codec)
	r.mirror.Rules = verdictDigest(s)
	r.mirror.Hashes, err = catalog.Hashes(r.opener, r.snapshot)
	return err
}

// verdictDigest leaves out what only reports depend on, such as names, tolerances and rules that warn.
func verdictDigest(s filter.Settings) string {
	var rejecting []string
	for _, r := range s.Rules {
		if r.Rejects() {
			rejecting = append(rejecting, fmt.Sprint(r.Expression, r.AllowNull))
		}
	}
	slices.Sort(rejecting)
	return catalog.Digest(rejecting, s.OnMissing)
}

func (r *lakeRun) write() (*Written, error) {
	if err := r.checkOutputs(); err != nil {
		return nil, err
	}
	if err := r.resolveKeys(); err != nil {
		return nil, err
	}
	var stale, current []target.File
	for i, file := range r.snapshot.Files {
		if r.upToDate[i] {
			current = append(current, file)
		} else {
			stale = append(stale, file)
		}
	}

	report := filter.IdleReport(r.writer.Settings.Rules, r.snapshot)
	if len(stale) > 0 || len(current) == 0 {
		var err error
		if report, err = r.writeStale(stale, current); err != nil {
			return nil, err
		}
	}
	return &Written{r.total(report.Files), *report}, nil
}

func (r *lakeRun) writeStale(stale, current []target.File) (*filter.Report, error) {
	// Each input is checked before any is written. The cache saves reading their footers for both.
	cache := store.NewCache(r.opener.Run, r.opener.Store)
	defer cache.Release()
	opener := r.opener.WithStore(cache)
	f, err := r.filterThrough(opener, slices.Concat(stale, current))
	if err != nil {
		return nil, err
	}
	if err := r.checkInputs(f, stale); err != nil {
		return nil, err
	}
	cache.Freeze()
	if err := f.CountDistinct(r.writer.Cluster, stale, filter.AllColumns); err != nil {
		return nil, err
	}
	if err := r.readEarlierSchemas(); err != nil {
		return nil, err
	}

	counts := &filter.Counts{}
	err = target.Step[WriteWork, *filter.Counts]{
		Operation: WriteOperation,
		Work:      WriteWork{f.Spec, r.mirror, r.writer.Options.Schema},
		Do:        func(files []target.File) (*filter.Counts, error) { return r.mirror.Write(opener, f, files) },
		Merge:     counts.Merge,
	}.Run(r.writer.Cluster, stale)
	if err != nil {
		return nil, err
	}
	report, err := f.Report(r.snapshot, counts)
	if err != nil {
		return nil, err
	}
	r.reachBack(report)
	return report, nil
}
