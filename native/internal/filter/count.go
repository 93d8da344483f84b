package filter

import (
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// Skips reports whether err only means that the file cannot be read, and the settings say to go past it.
func (f *Filter) Skips(file target.File, err error) bool {
	return f.SkipErrors && fault.Is(err, fault.IO) && fault.From(err).Path == file.Path
}

// EachFile runs fn on so many files at once, and merges their tallies.
func (f *Filter) EachFile(
	atOnce int,
	files []target.File,
	fn func(target.File, *input.Table) (*Tally, error),
) (*Tally, error) {
	var total Tally
	var mu sync.Mutex
	f.BytesTotal.Add(target.Size(files))
	return &total, f.EachOn(atOnce, len(files), func(i int) error {
		var tally *Tally
		err := f.With(files[i].Path, func(t *input.Table) (err error) {
			tally, err = fn(files[i], t)
			return err
		})
		if f.Skips(files[i], err) {
			f.Notes.Add("files that cannot be read are skipped", err.Error())
			tally = &Tally{Errors: []FileError{{files[i].Rel, err.Error()}}}
			err = nil
		}
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			total.Merge(tally)
		}
		return err
	})
}

// Count reads only the rules' columns of the files. With detailed, it gathers what a report needs.
func (f *Filter) Count(files []target.File, detailed bool) (*Tally, error) {
	return f.EachFile(f.Workers, files, func(file target.File, t *input.Table) (tally *Tally, err error) {
		err = f.Attempt(t, file, RuleColumns, func(p *Pass) (err error) {
			tally, err = p.count(detailed)
			return err
		})
		return tally, err
	})
}

func (p *Pass) count(detailed bool) (*Tally, error) {
	ledger := p.NewLedger(detailed)
	countPart := func(chunks format.Chunks) (*Counter, error) {
		counter := ledger.NewCounter()
		return counter, chunks(func(chunk *format.Chunk, _ format.Position) error {
			p.Judge(chunk, counter)
			return nil
		})
	}
	if err := format.Gather(p.Env, p.Table, p.Request, countPart, ledger.Add); err != nil {
		return nil, err
	}
	return ledger.Close()
}
