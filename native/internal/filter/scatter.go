package filter

import (
	"maps"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/keys"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// ScatterOperation names the work that a cluster does for a key pass.
const ScatterOperation = "scatter_keys"

// ScatterWork is what a worker needs for it.
type ScatterWork struct {
	Spec Spec `json:"spec"`
	// Schema is as in input.Config.
	Schema []byte `json:"schema"`
	// Keys are numbers of keys that have the same use.
	Keys  []int `json:"keys"`
	Needs Needs `json:"needs"`
}

// Scattered is what a key pass gives: a pile for each of its keys, and by path what it has seen of the files.
type Scattered struct {
	Piles []keys.Pile              `json:"piles"`
	Files map[string]ScatteredFile `json:"files"`
}

// A ScatteredFile has a Failure if it was skipped, and otherwise the rest.
type ScatteredFile struct {
	Failure *fault.Error  `json:"failure"`
	Version store.Version `json:"version"`
	Attempt int           `json:"attempt"`
	Rows    int64         `json:"rows"`
	// Rejected is a digest of the rows that other rules reject.
	Rejected uint64 `json:"rejected"`
	// Kinds holds those of each key of which the file has had a value.
	Kinds [][]keys.Kind `json:"kinds"`
}

func (s *Scattered) kinds(file target.File, i int) []keys.Kind {
	if kinds := s.Files[file.Path].Kinds; kinds != nil {
		return kinds[i]
	}
	return nil
}

// scatter makes a key pass, and returns with its result where each file's marks go.
func (r *resolver) scatter(numbers []int) (*Scattered, []keys.Source, error) {
	a, isFirst := r.across, r.across.Files == nil
	if isFirst {
		a.Files = map[string]*KeyedFile{}
		for i, file := range r.files {
			a.Files[file.Path] = &KeyedFile{Number: i}
		}
	}

	work := ScatterWork{r.filter.Spec, r.filter.opener.SchemaMessage(), numbers, r.needs}
	all := &Scattered{make([]keys.Pile, len(numbers)), map[string]ScatteredFile{}}
	err := target.Step[ScatterWork, *Scattered]{
		Operation: ScatterOperation,
		Work:      work,
		Do:        func(files []target.File) (*Scattered, error) { return r.filter.Scatter(work, files) },
		Merge: func(some *Scattered) {
			maps.Copy(all.Files, some.Files)
			for i, pile := range some.Piles {
				all.Piles[i].Merge(pile)
			}
		},
	}.Run(r.cluster, r.files)
	if err != nil {
		return nil, nil, err
	}

	var end int64
	for _, file := range r.files {
		known, seen := a.Files[file.Path], all.Files[file.Path]
		if isFirst {
			known.Version, known.Source = seen.Version, keys.Source{Word: end, Rows: seen.Rows}
			end = known.Source.End()
		}
		if seen.Failure == nil && seen.Rows != known.Source.Rows {
			return nil, nil, fault.InFile(file.Path, errChangedBetweenPasses)
		}
		known.Failure, known.IsRead = seen.Failure, seen.Failure == nil
		known.rejected += seen.Rejected
	}

	sources := make([]keys.Source, len(a.Files))
	for path, known := range a.Files {
		sources[known.Number] = known.Source
		sources[known.Number].Attempt = keys.Dropped
		if seen, found := all.Files[path]; found && known.IsRead {
			sources[known.Number].Attempt = seen.Attempt
		}
	}
	return all, sources, nil
}

// A scattering is a key pass in one process.
type scattering struct {
	numbers    []int
	use        rule.Use
	needs      Needs
	scatterers []*keys.Scatterer
}

// Scatter does a key pass over some files.
func (f *Filter) Scatter(work ScatterWork, files []target.File) (*Scattered, error) {
	run := f.opener.Run
	s := &scattering{numbers: work.Keys, use: f.set.Keys()[work.Keys[0]].Use, needs: work.Needs}
	for range work.Keys {
		scatterer := keys.NewScatterer(f.opener.Scratch, run.Share()/2/int64(len(work.Keys)), f.opener.IsPlain())
		defer scatterer.Release()
		s.scatterers = append(s.scatterers, scatterer)
	}

	var mu sync.Mutex
	result := &Scattered{Files: map[string]ScatteredFile{}}
	_, err := f.EachFile(run.Workers, files, func(file target.File) error {
		seen := ScatteredFile{Attempt: -1}
		err := f.Attempt(file, work.Needs, func(p *Pass) (err error) {
			seen, err = s.file(p, seen.Attempt+1)
			return err
		})
		if f.Skips(file, err) { // The pass that follows tells of it.
			seen, err = ScatteredFile{Failure: fault.From(err)}, nil
		}
		mu.Lock()
		defer mu.Unlock()
		result.Files[file.Path] = seen
		return err
	})

	for _, scatterer := range s.scatterers {
		var pile keys.Pile
		if err == nil {
			pile, err = scatterer.Finish()
		}
		result.Piles = append(result.Piles, pile)
	}
	return result, err
}

// file makes one attempt at a file. The keys of one that fails stay in the piles, and searches pass over them.
func (s *scattering) file(p *Pass, attempt int) (seen ScatteredFile, err error) {
	seen = ScatteredFile{Attempt: attempt, Kinds: make([][]keys.Kind, len(s.numbers))}
	if p.Table.File != nil {
		seen.Version = p.Table.File.Version
	}
	start := keys.NewRowID(p.across.Files[p.File.Path].Number, attempt, 0)
	kinds := make([][]keys.Kind, len(s.numbers))
	for i, number := range s.numbers {
		kinds[i] = p.program.KeyKinds(number)
	}

	scatterPart := func(chunks format.Chunks) (*ScatteredFile, error) {
		part := &ScatteredFile{Kinds: make([][]keys.Kind, len(s.numbers))}
		return part, chunks(func(chunk *format.Chunk, at format.Position) (err error) {
			s.evaluate(p, chunk, at, func(v *rule.Verdicts) { err = s.add(v, kinds, start, at, part) })
			return err
		})
	}
	err = format.Gather(p.run, p.Table, p.Request, scatterPart, func(part *ScatteredFile) {
		seen.Rows, seen.Rejected = seen.Rows+part.Rows, seen.Rejected+part.Rejected
		for i, own := range part.Kinds {
			if own != nil {
				seen.Kinds[i] = own
			}
		}
	})
	return seen, err
}

// add scatters the keys of a chunk, and notes it in part. start is the file's first row.
func (s *scattering) add(
	v *rule.Verdicts, kinds [][]keys.Kind, start keys.RowID, at format.Position, part *ScatteredFile,
) error {
	for i, number := range s.numbers {
		if kinds[i] == nil {
			continue
		}
		values := v.Key(number)
		wanted := s.wanted(values, v)
		if wanted.Count() > 0 {
			part.Kinds[i] = kinds[i]
		}
		if err := s.scatterers[i].Add(values, wanted, start+keys.RowID(at.Row())); err != nil {
			return err
		}
	}
	if s.use == rule.Unique {
		part.Rejected += keys.SumOfRows(v.Rejected, at.Row())
	}
	part.Rows += int64(v.Rejected.Rows())
	return nil
}

// evaluate is Pass.Judge, though only UNIQUE has a use for the other rules' verdicts.
func (s *scattering) evaluate(p *Pass, chunk *format.Chunk, at format.Position, fn func(*rule.Verdicts)) {
	if s.use == rule.Unique {
		p.Judge(chunk, at, fn)
	} else {
		p.Evaluate(chunk, at, fn)
	}
	if s.needs == AllColumns { // Damage shows in decoding.
		for _, col := range p.Request.Columns {
			chunk.Column(col).Release()
		}
	}
}

func (s *scattering) wanted(values keys.Values, v *rule.Verdicts) kernel.Mask {
	if s.use == rule.Unique {
		return values.Comparable().AndNot(v.Rejected)
	}
	return values.Known()
}
