package rule

import (
	"fmt"
	"maps"
	"slices"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
)

// An Observed is the result of one aggregate.
type Observed struct {
	// Aggregate is the call as it was written.
	Aggregate string `json:"aggregate"`
	// Value is nil for a null.
	Value *string `json:"value"`
}

// JudgeAggregates reports whether rule i, which has aggregates, holds of all the rows that partials are from.
// distinct has the counts of Distinct keys. A rule that every file has left out holds, and observes nothing.
func (s *Set) JudgeAggregates(i int, partials []Partial, distinct map[int]int64) (holds bool, _ []Observed, _ error) {
	calls := aggregatesOf(s.trees[i])
	if partials == nil && s.options.OnMissing == MissingSkips && readsColumn(s.trees[i]) {
		return true, nil, nil
	}
	partials = MergePartials(make([]Partial, len(calls)), partials)
	if problem := s.complete(i, partials, distinct); problem != nil {
		return false, nil, s.explain(i, problem)
	}
	program, problem := s.bindResults(i, partials)
	if problem != nil {
		return false, nil, s.explain(i, problem)
	}

	observed := make([]Observed, len(calls))
	for j, call := range calls {
		observed[j] = Observed{call.source, resultOf(call, partials[j]).shown()}
	}
	err := fault.Guard(func() error {
		verdicts := program.Judge(oneRow{})
		defer verdicts.Release()
		holds = !verdicts.Broken[i].Has(0)
		return nil
	})
	return holds, observed, err
}

// complete gives rule i's partials their distinct counts, and checks that the files agree on their types.
func (s *Set) complete(i int, partials []Partial, distinct map[int]int64) *mistake {
	for j, call := range aggregatesOf(s.trees[i]) {
		if call.text == countDistinct {
			partials[j].State.Count = distinct[call.key]
		}

		files := partials[j].Families
		if families := slices.Sorted(maps.Keys(files)); len(families) > 1 {
			return &mistake{-1, fmt.Sprintf("%s meets %s in %s, but %s in %s. %s",
				call.source, families[0], files[families[0]], families[1], files[families[1]], oneType)}
		}
	}
	return nil
}

// bindResults binds the condition of rule i to the results of its aggregates.
func (s *Set) bindResults(i int, partials []Partial) (*Program, *mistake) {
	calls := aggregatesOf(s.trees[i])
	tree := withResults(s.trees[i], func(call *node) *operand {
		return resultOf(call, partials[slices.IndexFunc(calls, call.isSameCall)]).operand(call.source)
	})
	b := s.newBinder(Scope{Name: "the aggregates", Spelling: func(int) cell.Spelling { return cell.Spelling{} }})
	if problem := b.bindRule(i, tree, nil); problem != nil {
		return nil, problem
	}

	if readings := b.rules[i].readings; len(readings) > 0 { // The last text by its bytes need not be the last date.
		return nil, &mistake{-1, fmt.Sprintf("%s goes by bytes, and so cannot be taken for a number or time. "+
			"CAST its argument, or give the column a type with %s",
			readings[0].cells, fault.Option("column_types", ""))}
	}
	return b.Program, nil
}

// oneRow is the chunk on which results are judged. It has no column.
type oneRow struct{}

func (oneRow) Rows() int                  { return 1 }
func (oneRow) Marks(int) kernel.Mask      { return kernel.NewMask(1) }
func (oneRow) Borrow(int) *column.Vector  { return nil }
func (oneRow) Outline(int) column.Outline { return column.Outline{} }
