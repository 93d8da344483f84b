package pipeline

import (
	"slices"

	"basalticred/native/internal/ledger"
	"basalticred/native/internal/target"
)

// RunOptions are those of Run.
type RunOptions struct {
	// Only is nil for all tables.
	Only    *[]string `json:"only"`
	DryRun  bool      `json:"dry_run"`
	Migrate bool      `json:"migrate"`
	Adopt   bool      `json:"adopt"`
}

// Run judges what is new in the sources, and what is held for a reason that may have passed.
func Run(call Call, options RunOptions) (*Result, error) {
	return withGate(call, func(g *gate) (*Result, error) {
		runs, err := g.listSources(options.Only)
		if err != nil {
			return nil, err
		}
		err = g.change(opening{isDry: options.DryRun, adopts: options.Adopt, migrates: options.Migrate}, func() error {
			for _, r := range runs {
				if err := r.run(); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		result := g.result(runs, true)
		result.IsAdopted = options.Adopt
		return result, nil
	})
}

// A tableRun is a table's part in a run, or in resolving.
type tableRun struct {
	*table
	snapshot *target.Snapshot
	// absence is the error for a source in S3 that is not there.
	absence error

	// byFile holds the deliveries of each path by their version, and byContent all by contentOf.
	byFile    map[ledger.Name][]*ledger.Delivery
	byContent map[string][]*ledger.Delivery
	// unsettled holds those that are or have been held or duplicates.
	unsettled []*ledger.Delivery

	// decided holds the latest decision on each delivery that the call has judged.
	decided map[*ledger.Delivery]*candidate
	waiting []DeliveryResult
}

// listSources comes before anything is changed, as a missing source is an error.
func (g *gate) listSources(only *[]string) (runs []*tableRun, err error) {
	for i := 0; only != nil && i < len(*only); i++ {
		if _, err := g.table((*only)[i]); err != nil {
			return nil, err
		}
	}
	for _, t := range g.tables {
		if only != nil && !slices.Contains(*only, t.Name) {
			continue
		}
		r := &tableRun{table: t}
		if err := r.list(); err != nil {
			return nil, err
		}
		runs = append(runs, r)
	}
	return runs, nil
}

func (r *tableRun) run() error {
	if err := r.checkSource(); err != nil {
		return err
	}
	listing := digestOf(r.snapshot.Files)
	if r.head.Listing == listing && r.head.Totals.Held == 0 && !r.gate.Opener.IsPlain() {
		return nil // It is this that spares a run with nothing new from decoding the ledger.
	}
	if err := r.start(); err != nil {
		return err
	}
	arrivals, err := r.arrivals()
	if err != nil {
		return err
	}
	if err := r.drain(arrivals, true); err != nil {
		return err
	}
	var waiting []string
	for _, result := range r.waiting {
		waiting = append(waiting, result.File)
	}
	if err := r.gate.Opener.ConfirmStore(r.snapshot.Files, waiting...); err != nil {
		return err
	}
	if r.head.Listing = listing; r.waiting != nil {
		r.head.Listing = ""
	}
	return nil
}

func (r *tableRun) start() error {
	if err := r.enter(); err != nil {
		return err
	}
	r.indexAll()
	return nil
}

func (r *tableRun) indexAll() {
	r.byFile, r.byContent = map[ledger.Name][]*ledger.Delivery{}, map[string][]*ledger.Delivery{}
	r.decided = map[*ledger.Delivery]*candidate{}
	for _, d := range r.deliveries() {
		r.index(d)
	}
}

func (r *tableRun) index(d *ledger.Delivery) {
	r.byFile[d.File] = append(r.byFile[d.File], d)
	r.byContent[r.contentOf(d)] = append(r.byContent[r.contentOf(d)], d)
	if d.Outcome == ledger.Held || d.Outcome == ledger.Duplicate {
		r.unsettled = append(r.unsettled, d)
	}
}

// latestAt returns nil for a path that has had no delivery.
func (r *tableRun) latestAt(file ledger.Name) *ledger.Delivery {
	if versions := r.byFile[file]; len(versions) > 0 {
		return versions[len(versions)-1]
	}
	return nil
}

func (r *tableRun) nextVersion(file ledger.Name) int {
	if latest := r.latestAt(file); latest != nil {
		return latest.Version + 1
	}
	return 1
}

// drain decides on some candidates in order, a batch at a time. Before each come the deliveries that are due to be
// judged again, as they would be at the start of a run of its own. Held ones are among them if rejudges is set.
func (r *tableRun) drain(queue []*candidate, rejudges bool) error {
	for {
		due, err := r.due(rejudges)
		if err != nil || len(due) == 0 && len(queue) == 0 {
			return err
		}
		b := newBatch(r)
		for _, d := range due {
			if b.isClosed || !isLive(d) { // One before it may have taken its place.
				continue
			}
			c, err := r.again(d)
			if err == nil {
				_, err = b.offer(c)
			}
			if err != nil {
				return err
			}
		}
		if queue, err = b.fill(queue); err != nil {
			return err
		}
		if err := r.judge(b.members); err != nil {
			return err
		}
	}
}

// due returns, by rank, the duplicates whose original is gone, and with held those whose basis has changed.
// A held one that the table no longer takes stays as it is, until it is resolved.
func (r *tableRun) due(held bool) (due []*ledger.Delivery, _ error) {
	for _, d := range r.unsettled {
		isDue := d.Outcome == ledger.Duplicate && !isLive(r.gate.ledger.Delivery(r.Name, d.Twin))
		if d.Outcome == ledger.Held && held && r.takes(string(d.File)) {
			basis, err := r.basis(d.Hold.BreaksReference)
			if err != nil {
				return nil, err
			}
			isDue = basis != d.Hold.Basis
		}
		if isDue {
			due = append(due, d)
		}
	}
	slices.SortFunc(due, func(a, b *ledger.Delivery) int { return a.Compare(&b.Identity) })
	return slices.Compact(due), nil
}
