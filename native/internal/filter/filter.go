// Package filter applies rules to the files of a target, and gives counts, a report, or clean and trash rows.
package filter

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// Settings say what to check, and how.
type Settings struct {
	Rules      []rule.Rule `json:"rules"`
	OnMissing  string      `json:"on_missing"`
	WithSource bool        `json:"with_source"`
	// SkipErrors goes past files that cannot be read.
	SkipErrors bool `json:"skip_errors"`
	BatchRows  int  `json:"batch_rows"`
}

// A Filter is one call's rules, compiled for its target.
type Filter struct {
	*input.Opener
	Settings
	set *rule.Set
	// Known holds what compiling asked about the target's columns, so that a cluster's workers read the rules the same way.
	Known Known
}

// Known says, for some names, whether the target has such a column.
type Known map[string]bool

// Has implements rule.Target.
func (k Known) Has(name string) bool { return k[name] }

// Names implements rule.Target.
func (Known) Names() []string { return nil }

func (Known) String() string { return "the target" }

// New compiles the rules against the columns of files. name stands for them in messages.
func New(opener *input.Opener, settings Settings, name string, files []target.File) (*Filter, error) {
	s := newSurvey(opener, name, files)
	set, err := rule.Compile(settings.Rules, settings.OnMissing, s)
	if err != nil && s.failure != nil && (!settings.SkipErrors || !fault.Is(s.failure, fault.IO)) {
		return nil, s.failure // The column may well be in the file that cannot be read.
	}
	if err != nil && !s.sawColumns {
		// No file says anything about the columns, so only the rules' syntax can be checked.
		settings.OnMissing = rule.MissingSkips
		set, err = rule.Compile(settings.Rules, settings.OnMissing, s)
	}
	return &Filter{Opener: opener, Settings: settings, set: set, Known: s.answers}, err
}

// Resume compiles the rules as New did for a filter with those settings and that knowledge.
func Resume(opener *input.Opener, settings Settings, known Known) (*Filter, error) {
	set, err := rule.Compile(settings.Rules, settings.OnMissing, known)
	if err != nil { // New has accepted the rules, so it was for want of any readable file.
		set, err = rule.Compile(settings.Rules, rule.MissingSkips, known)
	}
	return &Filter{Opener: opener, Settings: settings, set: set, Known: known}, err
}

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

func keyFields(keys []target.Key) (fields []arrow.Field) {
	for _, key := range keys {
		field := arrow.Field{Name: key.Name, Type: arrow.BinaryTypes.String}
		if key.Value == nil {
			field.Type = arrow.Null
		}
		fields = append(fields, field)
	}
	return fields
}

func (f *Filter) bind(t *input.Table, file target.File, needs Needs) (p *Pass, err error) {
	p = &Pass{Filter: f, Table: t, File: file, keys: file.Keys()}
	fields, set := t.Schema().Fields(), f.set
	if len(fields) == 0 && t.IsGuessed() { // An empty text file lacks no column: it has no rows.
		set = set.Only(func(string) bool { return false })
	}
	if p.program, err = set.Bind(rule.Layout{Name: file.Path, Fields: fields, Keys: keyFields(p.keys), Spelling: t.Spelling}); err != nil {
		return nil, err
	}
	p.Request = format.Request{Columns: p.program.Columns(len(fields)), BatchRows: f.BatchRows}
	if err := p.findAuditColumns(); err != nil || needs == RuleColumns {
		p.Request.BatchRows, p.Request.Glance = min(cmp.Or(f.BatchRows, countRows), countRows), true
		return p, err
	}
	p.Request.Columns = format.All(len(fields))
	return p, p.makeSchemas()
}

func (p *Pass) warn() {
	for _, note := range p.program.Notes {
		p.Notes.Add(note, p.File.Path)
	}
}

// keyed is a chunk with the partition keys as further columns.
type keyed struct {
	*format.Chunk
	keys  *format.Chunk
	first int // the first key's column
}

func withKeys(chunk *format.Chunk, columns int, keys []target.Key) keyed {
	return keyed{chunk, &format.Chunk{Len: chunk.Len, Load: func(i int) *column.Vector {
		if keys[i].Value == nil {
			return column.Own(column.NewNulls(arrow.Null, chunk.Len))
		}
		return column.Repeat(*keys[i].Value, chunk.Len)
	}}, columns}
}

func (k keyed) Borrow(i int) *column.Vector {
	if i >= k.first {
		return k.keys.Borrow(i - k.first)
	}
	return k.Chunk.Borrow(i)
}

func (k keyed) Outline(i int) column.Outline {
	if i >= k.first {
		return column.Outline{}
	}
	return k.Chunk.Outline(i)
}

// judge calls fn with the verdicts on a chunk, in which rows that could not be read are rejected too.
func judge(program *rule.Program, chunk keyed, fn func(*rule.Verdicts)) {
	_ = chunk.keys.Yield(func(*format.Chunk) error {
		verdicts := program.Judge(chunk)
		defer verdicts.Release()
		for row := range chunk.Flaws {
			verdicts.Rejected.Set(row)
		}
		fn(verdicts)
		return nil
	})
}

// Judge returns the verdicts on a chunk, of which only the masks remain usable.
// It adds them to the tally unless that is nil.
func (p *Pass) Judge(chunk *format.Chunk, tally *Counter) (verdicts *rule.Verdicts) {
	judge(p.program, withKeys(chunk, p.Table.Schema().NumFields(), p.keys), func(v *rule.Verdicts) {
		if verdicts = v; tally != nil {
			tally.count(v, len(chunk.Flaws))
		}
	})
	return verdicts
}
