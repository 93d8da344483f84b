package pipeline

import (
	"basalticred/native/internal/filter"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// CheckData judges the files of a snapshot by a table's columns and rules, and changes nothing.
// Unless out is nil, it also sends their clean and trash rows. UNIQUE is among those rows alone.
func CheckData(call Call, name string, snapshot *target.Snapshot, out input.Output) (*filter.Report, error) {
	return withGate(call, func(g *gate) (*filter.Report, error) {
		t, err := g.table(name)
		if err != nil {
			return nil, err
		}
		for i, file := range snapshot.Files {
			snapshot.Files[i].Partition = t.ownKeys(file.Partition, file.Rel)
		}

		j := judging{now: g.Now, isCheck: true, skipsErrors: out == nil}
		if t.parents != nil {
			if err := g.read(func() error { return g.open(opening{forgivesLost: true}) }); err != nil {
				return nil, err
			}
		}
		if t.selfRules() != nil {
			done, err := g.useScratch()
			if err != nil {
				return nil, err
			}
			defer done()
			if j.entering, err = t.parentsAmong(snapshot.Files, j); err != nil {
				return nil, err
			}
		}
		return t.check(j, snapshot, out)
	})
}

func (t *table) check(j judging, snapshot *target.Snapshot, out input.Output) (*filter.Report, error) {
	opener, err := t.opener(t.gate.Opener, forChecks)
	if err != nil {
		return nil, err
	}
	f, err := t.filter(opener, j)
	if err != nil {
		return nil, err
	}
	if err := f.Resolve(nil, snapshot.Files, filter.RuleColumns); err != nil {
		return nil, err
	}
	if err := f.CountDistinct(nil, snapshot.Files, filter.RuleColumns); err != nil {
		return nil, err
	}

	counter := filter.NewCounter(true)
	var skipped []filter.FileError
	if out == nil {
		skipped, err = f.Collect(snapshot.Files, counter)
	} else {
		err = f.Split(snapshot.Files, out, counter)
	}
	if err != nil {
		return nil, err
	}
	return t.report(f, snapshot, counter.Counts(skipped))
}
