package job

import (
	"encoding/json"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/target"
)

// cluster returns nil unless the caller has an executor.
func (c *call) cluster() target.Cluster {
	if c.environment.Executor {
		return executor{c}
	}
	return nil
}

// An executor is Python's, as a target.Cluster.
type executor struct{ call *call }

func (e executor) Run(operation string, requests []any, sizes []int64) (results []json.RawMessage, err error) {
	if len(requests) == 0 {
		return nil, nil
	}
	_, answer, err := e.call.ask(Question{Spread: &Spread{operation, requests, sizes}})
	for _, conclusion := range answer.Conclusions {
		for text, subjects := range conclusion.Notes {
			e.call.job.run.Notes.Add(text, subjects...)
		}
		if conclusion.Error != nil {
			return nil, conclusion.Error
		}
		results = append(results, conclusion.Result)
	}
	return results, err
}

// The rest is what a worker does with its share of the files.

func (c *call) countFiles(a target.Assignment[filter.CountWork]) (*filter.Counts, error) {
	f, err := filter.Resume(c.opener, a.Work.Spec)
	if err != nil {
		return nil, err
	}
	return f.Count(nil, a.Files, a.Work.Detailed)
}

func (c *call) writeFiles(a target.Assignment[publish.WriteWork]) (*filter.Counts, error) {
	opener, err := c.opener.WithSchema(a.Work.Schema)
	if err != nil {
		return nil, err
	}
	f, err := filter.Resume(opener, a.Work.Spec)
	if err != nil {
		return nil, err
	}
	return a.Work.Mirror.Write(opener, f, a.Files)
}

func (c *call) inspectFiles(a target.Assignment[catalog.Options]) (catalog.Findings, error) {
	return catalog.Inspect(c.opener, a.Work, a.Files)
}
