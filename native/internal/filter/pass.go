package filter

import (
	"cmp"

	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// A Pass is a filter bound to one open file. Any number of workers may use it at once.
type Pass struct {
	Table *input.Table
	File  target.File
	// Request asks for the columns that the pass needs.
	Request format.Request
	// Schemas is set for a pass that needs all columns.
	Schemas Schemas

	run      *task.Run
	settings Settings
	program  *rule.Program
	columns  outputColumns
	across   *Across
	scratch  *spill.Area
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

// speculate opens a file, and calls attempt as input.Table.Speculate does.
func (f *Filter) speculate(file target.File, needs Needs, attempt func(*input.Table) error) error {
	return f.opener.With(file, func(t *input.Table) error {
		needed := func() []int {
			if needs == AllColumns || t.Schema().HasField(input.ParseErrorColumn) {
				return format.All(t.Schema().NumFields())
			}
			return f.set.Mentions(t.Schema().Fields())
		}
		return t.Speculate(needed, func() error { return attempt(t) })
	})
}

// Attempt binds the rules to a file and runs fn. It does both again if the types of a text file turn out otherwise.
func (f *Filter) Attempt(file target.File, needs Needs, fn func(*Pass) error) error {
	return f.speculate(file, needs, func(t *input.Table) error {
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
	return f.speculate(file, RuleColumns, func(t *input.Table) error {
		p, err := f.bind(t, file, AllColumns)
		if err != nil {
			return err
		}
		return fn(p)
	})
}

// once is Attempt for work that cannot be taken back. It first infers a text file's types from so
// many rows, or from all if that is 0.
func (f *Filter) once(file target.File, rows int64, fn func(*Pass) error) error {
	return f.opener.With(file, func(t *input.Table) error {
		p, err := f.bindInferred(t, file, rows)
		if err != nil {
			return err
		}

		p.warn() // The caller hears about the rules before it has a row, and about the cells once all are judged.
		if err := fn(p); err != nil {
			return err
		}
		p.warn()
		return nil
	})
}

func (f *Filter) bindInferred(t *input.Table, file target.File, rows int64) (*Pass, error) {
	if err := t.Infer(nil, rows); err != nil {
		return nil, err
	}
	return f.bind(t, file, AllColumns)
}

func (f *Filter) bind(t *input.Table, file target.File, needs Needs) (p *Pass, err error) {
	p = &Pass{Table: t, File: file, run: f.opener.Run, settings: f.Spec.Settings}
	if p.across, p.scratch = f.Spec.Across, f.opener.Scratch; p.across != nil {
		if err := p.across.check(t); err != nil {
			return nil, err
		}
	}
	fields, set := t.Schema().Fields(), f.set
	if len(fields) == 0 && t.IsInferred() { // An empty text file lacks no column: it has no rows.
		set = set.Only(func(string) bool { return false })
	}
	scope := rule.Scope{Name: file.Path, Fields: fields, Keys: keyFields(file.Partition), Spelling: t.Spelling,
		Parents: f.parentsOf}
	if p.program, err = set.Bind(scope); err != nil {
		return nil, err
	}
	if p.program.LeansOnGuess {
		return nil, format.ErrGuessedWrong
	}

	if p.columns, err = findOutputColumns(t.Schema(), f.opener.MayFlaw()); err != nil {
		return nil, err
	}
	if needs == RuleColumns {
		rows := min(cmp.Or(p.settings.BatchRows, countRows), countRows)
		p.Request = format.Request{Columns: p.program.Columns(len(fields)), BatchRows: rows, Transient: true}
		p.Request.RowBytes = p.rowBytes(needs)
		if p.hasFlaws() { // Any cell may be the one that could not be read.
			p.Request.Columns = format.All(len(fields))
		}
		return p, nil
	}
	p.Request = format.Request{Columns: format.All(len(fields)), BatchRows: p.settings.BatchRows}
	p.Request.RowBytes = p.rowBytes(needs)
	p.Schemas, err = p.columns.schemas(t.Schema(), p.settings)
	return p, err
}

func (p *Pass) warn() {
	if schema := p.Table.Schema(); input.IsTrash(schema) && !input.HasRules(schema) {
		p.run.Notes.Add("trash that has lost its metadata is known by its audit columns, which clean does not get. "+
			"Rename them if they are data. This is about", p.File.Path)
	}
	p.program.WarnOfRules(&p.run.Notes)
	p.program.WarnOfCells(&p.run.Notes)
}

// Masks are the part of a chunk's verdicts that lasts, as in rule.Verdicts.
type Masks struct {
	Broken   []kernel.Mask
	Rejected kernel.Mask
}

// Judge applies the rules to a chunk. inspect, unless nil, sees the verdicts while their values are at hand.
func (p *Pass) Judge(chunk *format.Chunk, at format.Position, inspect func(*rule.Verdicts)) (masks Masks) {
	if p.hasFlaws() {
		p.inheritFlaws(chunk)
	}
	judge(p.program.Judge, p.rows(chunk, at), func(v *rule.Verdicts) {
		masks = Masks{v.Broken, v.Rejected}
		if inspect != nil {
			inspect(v)
		}
	})
	return masks
}

// Evaluate gives fn the values of a chunk's keys, and judges no rule.
func (p *Pass) Evaluate(chunk *format.Chunk, at format.Position, fn func(*rule.Verdicts)) {
	judge(p.program.Evaluate, p.rows(chunk, at), fn)
}

// rows returns a chunk as the rules see it.
func (p *Pass) rows(chunk *format.Chunk, at format.Position) partitioned {
	rows := withPartition(chunk, p.Table.Schema().NumFields(), p.File.Partition)
	rows.marks = func(key int) kernel.Mask { return p.marks(key, chunk, at) }
	return rows
}
