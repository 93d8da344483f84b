package filter

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/input"
	"basalticred/native/internal/keys"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/target"
)

// A contract knows its columns beforehand, and judges each file alone: aggregates are over that file's rows, and
// UNIQUE is decided elsewhere. Only the results of subqueries are shared.

// declared are the columns of a schema, as rule.Columns.
type declared struct {
	name    string
	names   []string
	answers Known
}

func (d declared) String() string  { return d.name }
func (d declared) Names() []string { return d.names }

func (d declared) Has(name string) bool {
	isIt := func(own string) bool { return column.Fold(own) == column.Fold(name) }
	d.answers[name] = slices.ContainsFunc(d.names, isIt)
	return d.answers[name]
}

// ForSchema compiles the rules, and checks that they suit the types of some fields. name stands for those in messages.
func ForSchema(opener *input.Opener, settings Settings, name string, fields []arrow.Field) (*Filter, error) {
	columns := declared{name, rule.Names(fields), Known{}}
	set, err := rule.Compile(settings.Rules, settings.options(), columns)
	if err != nil {
		return nil, err
	}
	_, err = set.Bind(rule.Scope{
		Name: name, Fields: fields,
		Spelling: func(int) cell.Spelling { return cell.Spelling{Locale: opener.Locale, Declared: true} },
		Parents: func(key int) rule.Parents {
			return rule.Parents{Kinds: slices.Repeat([]keys.Kind{keys.Null}, set.Keys()[key].Parts())}
		},
	})
	return &Filter{Spec{Settings: settings, Known: columns.answers}, opener, set}, err
}

// Rules returns the compiled rules.
func (f *Filter) Rules() *rule.Set { return f.set }

// ReadParents runs the subqueries, whose results last as long as the opener's scratch area.
// With share, a cluster's workers can read them.
func (f *Filter) ReadParents(share bool, open Subqueries) error {
	if len(f.set.Keys()) == 0 {
		return nil
	}
	r, err := f.newResolver(nil, nil, RuleColumns)
	if share && err == nil {
		r.across.Scratch, err = f.opener.Scratch.Share()
	}
	for _, number := range f.keysFor(rule.Reference) {
		if err == nil {
			_, err = r.readParents(number, open)
		}
	}
	return err
}

// Alone returns the filter for one file, after ReadParents. repeats holds, by the number of a UNIQUE's key, a bitmap
// of the rows that break it. None do without one.
func (f *Filter) Alone(file target.File, repeats map[int][]byte) (*Filter, error) {
	alone, shared := *f, f.Spec.Across
	if shared == nil {
		return &alone, nil
	}
	alone.Spec.Across = &Across{
		Scratch: shared.Scratch, Parents: maps.Clone(shared.Parents), Marks: map[int]spill.Block{},
		given: repeats, distinct: map[int]int64{},
	}

	files := []target.File{file}
	r, err := alone.newResolver(nil, files, RuleColumns)
	if err == nil {
		err = r.findOrphans(alone.keysFor(rule.Reference))
	}
	if err == nil {
		err = alone.CountDistinct(nil, files, RuleColumns)
	}
	return &alone, err
}

// Combine makes one report of the merged counts of files that were judged alone. A rule is OK in it if it is in
// each of their own reports, and has the aggregates of the first that it fails, or else of the last. It has no
// failures yet.
func Combine(rules []rule.Rule, snapshot *target.Snapshot, counts *Counts, reports []*Report) *Report {
	r := newReport(rules, snapshot, counts)
	r.OK, r.Idle = true, len(counts.Files) == 0
	for i := range r.Rules {
		combined := &r.Rules[i]
		combined.OK = true
		for _, each := range reports {
			if own := each.Rules[i]; combined.OK {
				combined.OK, combined.IsAggregate, combined.Observed = own.OK, own.IsAggregate, own.Observed
			}
		}
	}
	return r
}
