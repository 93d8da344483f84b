package filter

import (
	"cmp"

	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// A Pass is a filter bound to one open file. Any number of workers may use it at once.
type Pass struct {
	*Filter
	Table *input.Table
	File  target.File
	// Request asks for the columns that the pass needs.
	Request format.Request

	program *rule.Program
	keys    []target.Key
	layout
}

// A count hands no batch on, so its chunks can be small enough for the L2 cache to hold several columns.
const countRows = 64 << 10

// Needs says which columns a pass reads.
type Needs bool

// A pass needs the rules' columns to count, and all of them to split.
const (
	RuleColumns Needs = false
	AllColumns  Needs = true
)

func (f *Filter) columns(t *input.Table, needs Needs) []int {
	if needs == AllColumns {
		return format.All(t.Schema().NumFields())
	}
	return f.set.Mentions(t.Schema().Fields())
}

// Attempt binds the rules to a table and runs fn. It does both again if the types of a text file turn out otherwise.
func (f *Filter) Attempt(t *input.Table, file target.File, needs Needs, fn func(*Pass) error) error {
	return t.Speculate(func() []int { return f.columns(t, needs) }, func() error {
		p, err := f.bind(t, file, needs)
		if err != nil {
			return err
		}
		if err := fn(p); err != nil {
			return err
		}
		p.warn()
		return nil
	})
}

// Check binds the rules to a file, and runs fn without reading more of it than that takes.
func (f *Filter) Check(file target.File, fn func(*Pass) error) error {
	return f.With(file.Path, func(t *input.Table) error {
		return t.Speculate(func() []int { return f.columns(t, RuleColumns) }, func() error {
			p, err := f.bind(t, file, AllColumns)
			if err != nil {
				return err
			}
			return fn(p)
		})
	})
}

func (f *Filter) bind(t *input.Table, file target.File, needs Needs) (p *Pass, err error) {
	p = &Pass{Filter: f, Table: t, File: file, keys: file.Keys()}
	fields, set := t.Schema().Fields(), f.set
	if len(fields) == 0 && t.IsGuessed() { // An empty text file lacks no column: it has no rows.
		set = set.Only(func(string) bool { return false })
	}
	columns := rule.Layout{Name: file.Path, Fields: fields, Keys: keyFields(p.keys), Spelling: t.Spelling}
	if p.program, err = set.Bind(columns); err != nil {
		return nil, err
	}
	if p.program.LeansOnGuess {
		return nil, format.ErrGuessedWrong
	}
	p.Request = format.Request{Columns: p.program.Columns(len(fields)), BatchRows: f.BatchRows}
	if err := p.findAuditColumns(); err != nil || needs == RuleColumns {
		p.Request.BatchRows = min(cmp.Or(f.BatchRows, countRows), countRows)
		p.Request.Glance = true
		return p, err
	}
	p.Request.Columns = format.All(len(fields))
	return p, p.makeSchemas()
}

func (p *Pass) warn() {
	p.program.WarnOfRules(&p.Notes)
	p.program.WarnOfCells(&p.Notes)
}

// Judge returns the verdicts on a chunk, of which only the masks remain usable.
// It adds them to the tally unless that is nil.
func (p *Pass) Judge(chunk *format.Chunk, tally *Counter) (verdicts *rule.Verdicts) {
	judge(p.program, withKeys(chunk, p.Table.Schema().NumFields(), p.keys), func(v *rule.Verdicts) {
		verdicts = v
		if tally != nil {
			tally.count(v, len(chunk.Flaws))
		}
	})
	return verdicts
}
