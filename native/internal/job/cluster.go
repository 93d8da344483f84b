package job

import (
	"cmp"
	"encoding/json"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/keys"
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

// clusterFor is for what listOrData has returned. Workers cannot see the caller's memory.
func (c *call) clusterFor(given *string, snapshot *target.Snapshot) target.Cluster {
	if given == nil {
		return nil
	}
	return target.ClusterFor(c.cluster(), snapshot.Files)
}

// An executor is Python's, as a target.Cluster.
type executor struct{ call *call }

func (e executor) Run(operation string, requests []any, sizes []int64) ([]json.RawMessage, error) {
	switch {
	case len(requests) == 0:
		return nil, nil
	case operation == publish.WriteOperation:
		return e.write(requests, sizes)
	}
	return e.spread(operation, requests, sizes)
}

// permitted is a lake writer's work, with the key of the permit that lets a worker write.
type permitted struct {
	publish.WriteWork
	Permit string `json:"permit"`
}

// write spreads a lake writer's work, under a permit that ends when it returns.
func (e executor) write(assignments []any, sizes []int64) ([]json.RawMessage, error) {
	ctx, files := e.call.context(), e.call.opener.Store
	first := assignments[0].(target.Assignment[publish.WriteWork])
	permit, err := grantPermit(ctx, files, first.Work.Mirror.Clean.Dir)
	if err != nil {
		return nil, err
	}

	var requests []any
	for _, assignment := range assignments {
		a := assignment.(target.Assignment[publish.WriteWork])
		requests = append(requests, target.Assignment[permitted]{Work: permitted{a.Work, permit}, Files: a.Files})
	}
	results, err := e.spread(publish.WriteOperation, requests, sizes)
	return results, cmp.Or(err, revokePermit(ctx, files, permit, err != nil))
}

func (e executor) spread(operation string, requests []any, sizes []int64) (results []json.RawMessage, err error) {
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

func (c *call) scatterKeys(a target.Assignment[filter.ScatterWork]) (*filter.Scattered, error) {
	opener, err := c.opener.WithSchema(a.Work.Schema)
	if err != nil {
		return nil, err
	}
	f, err := filter.Resume(opener, a.Work.Spec)
	if err != nil {
		return nil, err
	}
	return f.Scatter(a.Work, a.Files)
}

func (c *call) searchKeys(a target.Assignment[filter.SearchWork]) (keys.Found, error) {
	return a.Work.Do(c.opener)
}

func (c *call) writeFiles(a target.Assignment[permitted]) (*filter.Counts, error) {
	files := &permitStore{Store: c.opener.Store, permit: a.Work.Permit}
	if err := files.check(c.context(), 0); err != nil {
		return nil, err
	}
	opener, err := c.opener.WithStore(files).WithSchema(a.Work.Schema)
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
