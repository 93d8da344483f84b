package pipeline

import (
	"strings"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// A Call is what every operation on a contract is given.
type Call struct {
	Opener *input.Opener
	// Cluster is nil if the work is done here.
	Cluster  target.Cluster
	Contract Contract
	// Now is in microseconds since the epoch.
	Now int64
}

// A gate is a call at work.
type gate struct {
	Call
	state  string
	claims []claim
	// tables are in the order in which they run.
	tables []*table
	ledger *ledger.Ledger

	// scratch is set in a call that changes nothing, which stages its files there.
	scratch string
	staged  atomic.Int64
	// listings holds the digests of the other files that subqueries read.
	listings map[string]string
}

func newGate(call Call) (g *gate, err error) {
	g = &gate{Call: call, listings: map[string]string{}}
	if g.state, err = g.Opener.Store.Resolve(g.Opener.Run.Context, g.Contract.State); err != nil {
		return nil, err
	}
	g.claims = []claim{{key: g.state, place: "state"}}
	for _, terms := range g.Contract.Tables {
		t, err := g.newTable(terms)
		if err != nil {
			return nil, err
		}
		g.tables = append(g.tables, t)
	}
	if err := g.Contract.checkOverlaps(g.claims); err != nil {
		return nil, err
	}
	g.tables, err = g.inOrder()
	return g, err
}

func (g *gate) table(name string) (*table, error) {
	var names []string
	for _, t := range g.tables {
		if names = append(names, t.Name); t.Name == name {
			return t, nil
		}
	}
	advice := strings.Replace(rule.Suggest(name, names), "columns", "tables", 1)
	return nil, fault.New(fault.Value, "%s has no table %q. %s", g.Contract.Path, name, advice)
}

// withGate runs an operation, and keeps what is sensitive out of its error and its warnings.
func withGate[T any](call Call, operation func(*gate) (T, error)) (result T, err error) {
	g, err := newGate(call)
	if err != nil {
		return result, err
	}
	err = fault.Guard(func() (err error) {
		result, err = operation(g)
		return err
	})
	return result, g.censor(err)
}

// An opening says what a call asks of the ledger.
type opening struct {
	// isDry is set for a call that goes through the motions of a change.
	isDry, adopts, migrates bool
	// forgivesLost lets the bytes of held deliveries be lost.
	forgivesLost bool
	// ignoresShapes is for work that reads and writes no rows.
	ignoresShapes bool
}

// change does some work on the ledger and commits it, unless it is dry.
func (g *gate) change(o opening, work func() error) (err error) {
	if o.isDry {
		done, err := g.useScratch()
		if err != nil {
			return err
		}
		defer done()
		if err := g.read(func() error { return g.open(o) }); err != nil {
			return err
		}
		return g.workOn(o, work)
	}

	lock, err := g.Opener.Store.Lock(g.Opener.Run.Context, g.state)
	if err != nil {
		return err
	}
	defer func() { lock.Release(err != nil) }()
	if err := g.open(o); err != nil {
		return err
	}
	defer func() { _ = g.ledger.Abandon() }() // What this leaves, the next call removes.
	if err := g.ledger.Begin(lock); err != nil {
		return err
	}
	if err := g.workOn(o, work); err != nil {
		return err
	}
	return g.ledger.Commit()
}

func (g *gate) workOn(o opening, work func() error) error {
	if o.ignoresShapes {
		return work()
	}
	if o.adopts {
		if err := g.adopt(); err != nil {
			return err
		}
	}
	for _, t := range g.tables {
		t.watchParents()
	}
	for _, t := range g.tables {
		if err := t.fitShape(o.migrates); err != nil {
			return err
		}
	}
	if err := work(); err != nil {
		return err
	}

	g.ledger.Total()
	for _, t := range g.tables {
		if err := t.countOrphans(); err != nil {
			return err
		}
	}
	return nil
}

// read is for a call without the lock. A commit may overtake it, and is then no reason to fail.
func (g *gate) read(attempt func() error) error {
	for tries := 1; ; tries++ {
		err := attempt()
		mayBeOvertaken := fault.Is(err, fault.Mismatch) || fault.Is(err, fault.Unreadable) || fault.Missing(err)
		if !mayBeOvertaken || tries == maxTries || !g.isOvertaken() {
			return err
		}
	}
}

const maxTries = 5

// isOvertaken reports whether a commit was under way when the ledger was opened, or has come since.
func (g *gate) isOvertaken() bool {
	before := g.ledger
	_ = g.openLedger() // It is only the number that counts.
	return before != nil && g.ledger != nil && (before.IsUnfinished() || before.Number() != g.ledger.Number())
}

func (g *gate) openLedger() (err error) {
	dirs := map[string]ledger.Dirs{}
	for _, t := range g.tables {
		dirs[t.Name] = t.dirs
	}
	g.ledger, err = ledger.Open(g.Opener.Run.Context, g.Opener.Store, g.state, dirs)
	return err
}

// open reads the ledger, and fails unless the contract and the files agree with it.
func (g *gate) open(o opening) error {
	err := g.openLedger()
	if o.adopts && g.ledger != nil {
		err = g.restart(err)
	}
	if err != nil {
		return err
	}
	if err := g.checkNames(); err != nil || o.adopts {
		return err
	}
	if err := g.ledger.Verify(g.Opener.IsPlain()); err != nil {
		return err
	}
	return g.ledger.VerifyHeld(func(table string, d *ledger.Delivery) error {
		if o.forgivesLost {
			return nil
		}
		return g.lostBytes(table, d)
	})
}
