package job

import (
	"cmp"
	"path/filepath"
	"runtime"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/target"
	"basalticred/native/internal/vfs"
)

// operations holds what Python can ask for, by name.
var operations = map[string]func(*call) (any, error){
	"split":      (*call).split,
	"count":      (*call).count,
	"count_file": (*call).countFile,
	"validate":   (*call).count,
	"read":       (*call).read,
	"list":       (*call).list,
	"unchanged":  (*call).unchanged,
	"schema":     (*call).schema,
	"confine":    func(c *call) (any, error) { return nil, c.opener.FS.Confine(*c.Target) },
	"create_map": func(c *call) (any, error) {
		c.Map.Read = c.Read
		return nil, catalog.Create(c.opener.Env, c.cluster(), *c.Target, c.Map)
	},
	"doctor":     func(c *call) (any, error) { return catalog.Doctor(c.opener.Env, *c.Target, c.Heal) },
	"locate_row": func(c *call) (any, error) { return catalog.Locate(c.opener.Env, *c.Target, c.Row) },
	"write_lake": func(c *call) (any, error) {
		return publish.WriteLake(c.opener, c.cluster(), c.Settings, *c.Target, c.PartitionFilter, c.Lake)
	},
	"ingest": func(c *call) (any, error) {
		files, rows, err := publish.Ingest(c.opener, *c.Target, c.Output, c.Normalize)
		return []int64{int64(files), rows}, err
	},
	"split_file": func(c *call) (any, error) { return publish.SplitFile(c.opener, *c.Target, c.Parts) },
	"write_text": func(c *call) (any, error) {
		return nil, c.opener.FS.WriteFile(c.Output, func(draft *vfs.Draft) error {
			_, err := draft.Write([]byte(c.Text))
			return err
		})
	},
	"info": func(c *call) (any, error) {
		return map[string]any{
			"kernel": kernel.InUse(), "kernels": kernel.Available(), "threads": c.job.run.Workers,
			"go": runtime.Version(), "formats": registry.Extensions(), "live_bytes": mem.Live(),
		}, nil
	},
}

// files lists the target. Data that Python passes in counts as one file.
func (c *call) files() (*target.Target, error) {
	if c.Target != nil {
		return target.List(c.opener.Env, *c.Target, target.Options{PartitionFilter: c.PartitionFilter})
	}
	if c.PartitionFilter != "" {
		c.opener.Notes.Add("partition_filter has no effect on data in memory, only on a directory")
	}
	return &target.Target{Given: input.InMemory, Files: []target.File{{Path: input.InMemory}}}, nil
}

func (c *call) filter() (*filter.Filter, *target.Target, error) {
	if c.Op == "count" && c.Target != nil {
		return filter.NewPruned(c.opener, c.Settings, *c.Target, target.Options{PartitionFilter: c.PartitionFilter})
	}
	t, err := c.files()
	if err != nil {
		return nil, nil, err
	}
	f, err := filter.New(c.opener, c.Settings, t.Given, t.Files)
	return f, t, err
}

func paths(t *target.Target) (paths []string) {
	for _, file := range t.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

// split returns the files' paths, by which Python names those whose columns cannot be united.
func (c *call) split() (any, error) {
	f, t, err := c.filter()
	switch {
	case err != nil:
		return nil, err
	case c.Streaming:
		return nil, f.Stream(t.Files, c.job)
	case c.Slice != nil:
		return paths(t), f.Preview(t.Files, c.Slice.Limit, c.job)
	}
	return paths(t), f.Collect(t.Files, c.job)
}

const countStep = "count"

func (c *call) count() (any, error) {
	f, t, err := c.filter()
	if err != nil {
		return nil, err
	}
	outcome := &filter.Outcome{Tally: &filter.Tally{}, Pruned: t.Pruned, Skipped: t.Skipped, Rules: c.Rules}
	err = target.Step[*filter.Tally]{
		Name: countStep, Plan: f.Known, Merge: outcome.Tally.Merge,
		Do: func(files []target.File) (*filter.Tally, error) { return f.Count(files, c.Op == "validate") },
	}.Run(c.cluster(), t.Files)
	outcome.Tally.Finish()
	outcome.Add(outcome.Tally.Files)
	if c.Op != "validate" {
		outcome.Tally = nil
	}
	return outcome, err
}

// countFile is count for one file, which has to have a known extension.
func (c *call) countFile() (any, error) {
	if _, known := registry.ForFile(c.opener.Env, filepath.Base(*c.Target)); !known {
		if _, isDir, _ := c.opener.FS.Stat(*c.Target); isDir {
			return nil, fault.New(fault.Mismatch,
				"%s is a directory. Give one file, or count it with filter_files_parallel", *c.Target)
		}
		return nil, registry.Unsupported(*c.Target)
	}
	return c.count()
}

func (c *call) read() (any, error) {
	t, err := c.files()
	if err != nil {
		return nil, err
	}
	return paths(t), catalog.Read(c.opener, t, *cmp.Or(c.Slice, &catalog.Slice{Limit: catalog.Everything}), c.job)
}

// schema sends an empty batch with the types that hold for a whole file.
func (c *call) schema() (any, error) {
	return nil, c.opener.With(*c.Target, func(t *input.Table) error {
		if err := t.Settle(nil, 0); err != nil {
			return err
		}
		return c.job.Send(0, input.EmptyBatch(t.Schema()).Record())
	})
}

// list describes the target's files, for SQL and the data dictionary.
func (c *call) list() (any, error) {
	t, err := c.files()
	if err != nil {
		return nil, err
	}
	type listed struct {
		target.File
		Stem    string       `json:"stem"`
		Keys    []target.Key `json:"keys"`
		Parquet bool         `json:"parquet"`
	}
	var files []listed
	for _, file := range t.Files {
		match, known := registry.ForFile(c.opener.Env, filepath.Base(file.Path))
		inPlace := known && match.Parquet && match.Walked()
		files = append(files, listed{file, match.Stem, append([]target.Key{}, file.Keys()...), inPlace})
	}
	return files, nil
}

// unchanged fails if a file that was listed has another version by now. DuckDB would not notice.
func (c *call) unchanged() (any, error) {
	return nil, c.opener.Each(len(c.Files), func(i int) error {
		now, _, err := c.opener.FS.Stat(c.Files[i].Path)
		if err == nil && now != c.Files[i].Stat {
			return fault.InFile(c.Files[i].Path, vfs.ErrChanged)
		}
		return nil // A file that has gone was read whole before that, or the query has failed.
	})
}
