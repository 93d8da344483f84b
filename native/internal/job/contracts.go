package job

import (
	"basalticred/native/internal/input"
	"basalticred/native/internal/pipeline"
	"basalticred/native/internal/target"
)

// A ContractRequest is what all requests about a contract have.
type ContractRequest struct {
	Contract pipeline.Contract `json:"contract"`
	// Now is as in filter.Settings.
	Now int64 `json:"now"`
}

func (c *call) on(r ContractRequest) pipeline.Call {
	return pipeline.Call{Opener: c.opener, Cluster: c.cluster(), Contract: r.Contract, Now: r.Now}
}

func (c *call) inspectContract(r ContractRequest) (map[string][]string, error) {
	return pipeline.Inspect(c.opener, r.Contract)
}

func (c *call) contractStatus(r ContractRequest) ([]pipeline.TableStatus, error) {
	return pipeline.Status(c.on(r))
}

func (c *call) contractHistory(r ContractRequest) (*pipeline.History, error) {
	return pipeline.ReadHistory(c.on(r))
}

// A RunRequest asks for a contract's run.
type RunRequest struct {
	On      ContractRequest     `json:"on"`
	Options pipeline.RunOptions `json:"options"`
}

func (c *call) runContract(r RunRequest) (*pipeline.Result, error) {
	return pipeline.Run(c.on(r.On), r.Options)
}

// A ResolveRequest asks for a held delivery to be published or dropped.
type ResolveRequest struct {
	On         ContractRequest     `json:"on"`
	Resolution pipeline.Resolution `json:"resolution"`
}

func (c *call) resolveDelivery(r ResolveRequest) (*pipeline.Result, error) {
	return pipeline.Resolve(c.on(r.On), r.Resolution)
}

// A ReplayRequest asks for trash to be judged again.
type ReplayRequest struct {
	On      ContractRequest        `json:"on"`
	Options pipeline.ReplayOptions `json:"options"`
}

func (c *call) replayTrash(r ReplayRequest) (*pipeline.Replayed, error) {
	return pipeline.Replay(c.on(r.On), r.Options)
}

// A CheckRequest asks for a report by the terms of a table, and with Split for the rows too.
type CheckRequest struct {
	On    ContractRequest `json:"on"`
	Table string          `json:"table"`
	// Target is as in a SplitRequest.
	Target *string `json:"target"`
	Split  bool    `json:"split"`
}

func (c *call) checkByContract(r CheckRequest) (Sent, error) {
	snapshot, err := c.listOrData(r.Target, "")
	if err != nil {
		return Sent{}, err
	}
	var out input.Output
	if r.Split {
		out = c.job
	}
	report, err := pipeline.CheckData(c.on(r.On), r.Table, snapshot, out)
	return Sent{snapshot.Paths(), report}, err
}

// A ViewRequest asks for the rows that the SQL of a contract reads.
type ViewRequest struct {
	View    pipeline.View `json:"view"`
	Columns []string      `json:"columns"`
}

func (c *call) readView(r ViewRequest) (Nothing, error) {
	return Nothing{}, pipeline.ReadView(c.opener, r.View, r.Columns, c.job)
}

func (c *call) siftDeliveries(a target.Assignment[pipeline.SiftWork]) ([]pipeline.Sifted, error) {
	return a.Work.Do(c.opener)
}

// A Landing is what a contract's source holds, by relative paths.
type Landing struct {
	// Deliveries are all visible files, whatever their format.
	Deliveries []string         `json:"deliveries"`
	Skipped    []target.Skipped `json:"skipped_files"`
}

func (c *call) listLanding(r PathRequest) (landing Landing, _ error) {
	snapshot, err := c.opener.List(r.Path, target.Options{Landing: true})
	if err != nil {
		return landing, err
	}
	for _, file := range snapshot.Files {
		landing.Deliveries = append(landing.Deliveries, file.Rel)
	}
	landing.Skipped = snapshot.Skipped
	return landing, nil
}
