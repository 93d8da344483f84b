package job

import (
	"encoding/json"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/target"
)

// An assignment is one group of files, and what a worker needs beyond the request to handle them.
type assignment struct {
	Step  string          `json:"step"`
	Plan  json.RawMessage `json:"plan"`
	Files []target.File   `json:"files"`
}

// Run implements target.Cluster.
func (c *call) Run(step string, plan any, groups [][]target.File) (results []json.RawMessage, err error) {
	q := question{Ask: "spread"}
	encoded, err := json.Marshal(plan)
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	for _, files := range groups {
		q.Assignments = append(q.Assignments, assignment{step, encoded, files})
	}
	_, a, err := c.ask(q)
	for _, report := range a.Reports {
		results = append(results, report.Result)
		for text, subjects := range report.Notes {
			c.job.run.Notes.Add(text, subjects...)
		}
	}
	return results, err
}

// cluster returns nil unless the caller has an executor and the data is in files.
func (c *call) cluster() target.Cluster {
	if c.Spread && c.Target != nil {
		return c
	}
	return nil
}

// runAssignment does a worker's share of an operation.
func (c *call) runAssignment() (any, error) {
	a := c.Assignment
	switch a.Step {
	case catalog.InspectStep:
		var options catalog.Options
		if err := json.Unmarshal(a.Plan, &options); err != nil {
			return nil, err
		}
		return catalog.Inspect(c.opener.Env, options, a.Files)
	case publish.WriteStep:
		var plan publish.Plan
		if err := json.Unmarshal(a.Plan, &plan); err != nil {
			return nil, err
		}
		f, err := filter.Resume(c.opener, c.Settings, plan.Known)
		if err != nil {
			return nil, err
		}
		return plan.Write(f, a.Files)
	}
	var known filter.Known
	if err := json.Unmarshal(a.Plan, &known); err != nil {
		return nil, err
	}
	f, err := filter.Resume(c.opener, c.Settings, known)
	if err != nil {
		return nil, err
	}
	return f.Count(a.Files, c.Op == "validate")
}
