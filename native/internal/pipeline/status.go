package pipeline

import "basalticred/native/internal/ledger"

// Status returns the totals of each table, once it has checked the files against the ledger.
func Status(call Call) ([]TableStatus, error) {
	return withGate(call, func(g *gate) (all []TableStatus, _ error) {
		err := g.read(func() error {
			if err := g.open(opening{}); err != nil {
				return err
			}
			return g.checkAllKept()
		})
		if err != nil {
			return nil, err
		}
		for _, terms := range g.Contract.Tables {
			t, _ := g.table(terms.Name) // It is there.
			all = append(all, t.status())
		}
		return all, nil
	})
}

// checkAllKept reads every held file, where a run only compares their sizes.
func (g *gate) checkAllKept() error {
	if err := g.ledger.Load(); err != nil {
		return err
	}
	for _, t := range g.tables {
		for _, d := range t.deliveries() {
			if d.Outcome != ledger.Held {
				continue
			}
			if _, err := g.checkKept(t.Name, d); err != nil {
				return err
			}
		}
	}
	return nil
}

// A History is what has happened to each delivery, and where the tables stand.
type History struct {
	Events []ledger.Event `json:"events"`
	// Now is as a run with nothing new would report it, though without reports.
	Now Result `json:"now"`
}

// ReadHistory needs only the ledger, and so can be of help when the files disagree with that.
func ReadHistory(call Call) (*History, error) {
	return withGate(call, func(g *gate) (*History, error) {
		history := &History{Now: Result{OK: true, IsRun: true}}
		err := g.read(func() (err error) {
			if err = g.openLedger(); err == nil {
				history.Events, err = g.ledger.History()
			}
			if err == nil {
				err = g.ledger.Load()
			}
			return err
		})
		if err != nil {
			return nil, err
		}

		for _, t := range g.tables {
			t.findHead()
			own := TableResult{Status: t.status(), Alerts: t.alerts(true), Orphans: t.head.Orphans}
			history.Now.OK, history.Now.Tables = history.Now.OK && own.Alerts == nil, append(history.Now.Tables, own)
			r := &tableRun{table: t}
			r.indexAll()
			history.Now.Deliveries = append(history.Now.Deliveries, r.results(true)...)
		}
		return history, nil
	})
}
