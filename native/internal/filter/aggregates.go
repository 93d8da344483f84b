package filter

// withoutReport returns the filter for a call that gives no report, which neither checks aggregates nor
// reads their columns.
func (f *Filter) withoutReport() *Filter {
	plain := *f
	plain.set = f.set.WithoutAggregates(&f.opener.Run.Notes)
	return &plain
}

// judgeAggregates gives the rules that have aggregates their verdicts.
func (f *Filter) judgeAggregates(r *Report, counts *Counts) (err error) {
	var distinct map[int]int64
	if f.Spec.Across != nil {
		distinct = f.Spec.Across.distinct
	}
	for i := range r.Rules {
		if !f.set.HasAggregates(i) {
			continue
		}
		verdict := &r.Rules[i]
		verdict.IsAggregate = true
		verdict.OK, verdict.Observed, err = f.set.JudgeAggregates(i, counts.gathered(i).Partials, distinct)
		if err != nil {
			return err
		}
	}
	return nil
}
