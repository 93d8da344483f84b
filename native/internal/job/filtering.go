package job

import (
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// Rules are those of a call, as the user gave them.
type Rules struct {
	Given     []rule.Rule `json:"given,omitempty"`
	OnMissing string      `json:"on_missing,omitempty"`
	// BuiltIn is set in place of the other two, if the user gave none.
	BuiltIn *rule.Thresholds `json:"built_in,omitempty"`
	// Now is as in filter.Settings.
	Now int64 `json:"now"`
}

func (r Rules) settings() filter.Settings {
	if r.BuiltIn != nil {
		return filter.Settings{Rules: rule.BuiltIn(*r.BuiltIn), OnMissing: rule.MissingBuiltIn, Now: r.Now}
	}
	return filter.Settings{Rules: append([]rule.Rule{}, r.Given...), OnMissing: r.OnMissing, Now: r.Now}
}

// listOrData lists a target. A nil one is the data that Python passes in, which counts as one file.
func (c *call) listOrData(given *string, partitionFilter string) (*target.Snapshot, error) {
	if given != nil {
		return c.opener.List(*given, target.Options{PartitionFilter: partitionFilter, Tables: true})
	}
	if partitionFilter != "" {
		c.job.run.Notes.Add("partition_filter has no effect on data in memory, only on a directory")
	}
	return &target.Snapshot{Given: input.InMemory, Files: []target.File{{Path: input.InMemory}}}, nil
}

// compile lists as listOrData does, and compiles the rules for what it finds.
func (c *call) compile(
	given *string, partitionFilter string, settings filter.Settings,
) (f *filter.Filter, snapshot *target.Snapshot, err error) {
	if snapshot, err = c.listOrData(given, partitionFilter); err == nil {
		f, err = filter.New(c.opener, settings, snapshot.Given, snapshot.Files)
	}
	return f, snapshot, err
}

// A SplitRequest asks for pairs of clean and trash batches.
type SplitRequest struct {
	Target     *string `json:"target"`
	Rules      Rules   `json:"rules"`
	WithSource bool    `json:"with_source,omitempty"`
	// Report asks for one too. Only the operation split gives it.
	Report bool `json:"report,omitempty"`
}

// Sent is the result of an operation that sends batches.
type Sent struct {
	// Paths names the files that the events refer to by number.
	Paths []string `json:"paths"`
	// Report is set if it was asked for.
	Report *filter.Report `json:"report,omitempty"`
}

func (c *call) compileSplit(r SplitRequest) (*filter.Filter, *target.Snapshot, error) {
	settings := r.Rules.settings()
	settings.WithSource = r.WithSource
	f, snapshot, err := c.compile(r.Target, "", settings)
	if err == nil {
		err = f.Resolve(nil, snapshot.Files, filter.AllColumns)
	}
	return f, snapshot, err
}

func (c *call) sending(r SplitRequest, send func(*filter.Filter, []target.File, input.Output) error) (Sent, error) {
	f, snapshot, err := c.compileSplit(r)
	if err != nil {
		return Sent{}, err
	}
	return Sent{Paths: snapshot.Paths()}, send(f, snapshot.Files, c.job)
}

func (c *call) stream(r SplitRequest) (Sent, error) { return c.sending(r, (*filter.Filter).Stream) }

func (c *call) split(r SplitRequest) (Sent, error) {
	f, snapshot, err := c.compileSplit(r)
	if err != nil {
		return Sent{}, err
	}
	sent := Sent{Paths: snapshot.Paths()}
	if !r.Report {
		return sent, f.Split(snapshot.Files, c.job, nil)
	}

	if err := f.CountDistinct(nil, snapshot.Files, filter.AllColumns); err != nil {
		return Sent{}, err
	}
	counter := filter.NewCounter(true)
	if err = f.Split(snapshot.Files, c.job, counter); err == nil {
		counts := counter.Counts(nil)
		f.WarnOfEmpty(counts)
		sent.Report, err = f.Report(snapshot, counts)
	}
	return sent, err
}

// A PreviewRequest asks for the split of the first rows.
type PreviewRequest struct {
	Split SplitRequest `json:"split"`
	Limit int64        `json:"limit"`
}

func (c *call) preview(r PreviewRequest) (Sent, error) {
	return c.sending(r.Split, func(f *filter.Filter, files []target.File, out input.Output) error {
		return f.Preview(files, r.Limit, out)
	})
}

// A CountRequest asks for the totals of the partitions that the rules do not rule out.
type CountRequest struct {
	Target          string `json:"target"`
	PartitionFilter string `json:"partition_filter"`
	Rules           Rules  `json:"rules"`
}

func (c *call) count(r CountRequest) (filter.Totals, error) {
	options := target.Options{PartitionFilter: r.PartitionFilter, Tables: true}
	f, snapshot, err := filter.NewPruned(c.opener, r.Rules.settings(), r.Target, options)
	if err != nil {
		return filter.Totals{}, err
	}
	return c.total(f, snapshot)
}

func (c *call) total(f *filter.Filter, snapshot *target.Snapshot) (filter.Totals, error) {
	cluster := target.ClusterFor(c.cluster(), snapshot.Files)
	if err := f.Resolve(cluster, snapshot.Files, filter.RuleColumns); err != nil {
		return filter.Totals{}, err
	}
	counts, err := f.Count(cluster, snapshot.Files, false)
	return filter.Total(snapshot, counts.Files), err
}

// A CountFileRequest asks for the totals of one file, which has to have a known format.
type CountFileRequest struct {
	Path      string `json:"path"`
	Rules     Rules  `json:"rules"`
	BatchRows int    `json:"batch_rows"`
}

func (c *call) countFile(r CountFileRequest) (filter.Totals, error) {
	if _, known := c.opener.Formats.ForFile(store.Base(r.Path)); !known {
		if info, _ := c.opener.Store.Stat(c.context(), r.Path); info.Kind == store.Directory {
			return filter.Totals{}, fault.New(fault.Mismatch,
				"%s is a directory. Give one file, or count it with filter_files_parallel", r.Path)
		}
		return filter.Totals{}, registry.Unsupported(r.Path)
	}

	settings := r.Rules.settings()
	settings.BatchRows = r.BatchRows
	f, snapshot, err := c.compile(&r.Path, "", settings)
	if err != nil {
		return filter.Totals{}, err
	}
	return c.total(f, snapshot)
}

// A ValidateRequest asks for a report.
type ValidateRequest struct {
	Target          *string `json:"target"`
	PartitionFilter string  `json:"partition_filter"`
	Rules           Rules   `json:"rules"`
	SkipErrors      bool    `json:"skip_errors"`
	// Without has the paths of files to leave out, which are those that a profile could not read.
	Without []string `json:"without,omitempty"`
}

func (c *call) validate(r ValidateRequest) (*filter.Report, error) {
	settings := r.Rules.settings()
	settings.SkipErrors = r.SkipErrors
	snapshot, err := c.listOrData(r.Target, r.PartitionFilter)
	if err != nil {
		return nil, err
	}
	leaveOut(snapshot, r.Without)
	f, err := filter.New(c.opener, settings, snapshot.Given, snapshot.Files)
	if err != nil {
		return nil, err
	}

	cluster := c.clusterFor(r.Target, snapshot)
	if err := f.Resolve(cluster, snapshot.Files, filter.RuleColumns); err != nil {
		return nil, err
	}
	if err := f.CountDistinct(cluster, snapshot.Files, filter.RuleColumns); err != nil {
		return nil, err
	}
	counts, err := f.Count(cluster, snapshot.Files, true)
	if err != nil {
		return nil, err
	}
	f.WarnOfEmpty(counts)
	return f.Report(snapshot, counts)
}
