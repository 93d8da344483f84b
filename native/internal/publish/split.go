package publish

import (
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// WriteStep names the work that a cluster does for a lake writer.
const WriteStep = "write"

// A Plan is what the writer of each file has to know.
type Plan struct {
	// Dirs and Sides hold clean and trash, or gold alone.
	Dirs  []string      `json:"dirs"`
	Sides []string      `json:"sides"`
	Codec parquet.Codec `json:"codec"`
	// Settings is a digest of the rules and options, and Hashes are the map's, by path.
	Settings string            `json:"settings"`
	Hashes   map[string]string `json:"hashes"`
	Known    filter.Known      `json:"known"`
}

// outputPath returns where one side of a file goes. The name never depends on other files.
func (p *Plan) outputPath(env *format.Env, side int, file target.File) string {
	if match, known := registry.ByName(env, filepath.Base(file.Rel)); !known || !match.Parquet {
		return filepath.Join(p.Dirs[side], file.Rel+".parquet")
	}
	return filepath.Join(p.Dirs[side], file.Rel)
}

// stampFor returns what a file's outputs must say of their source, apart from what it takes reading to know.
func (p *Plan) stampFor(env *format.Env, file target.File) stamp {
	return stamp{
		Source:    file.Path,
		Stat:      file.Stat,
		Hash:      p.Hashes[file.Path],
		Semantics: semantics,
		Settings:  catalog.Digest(p.Settings, catalog.ReadSettings(env, file.Path)),
	}
}

// Write writes the outputs of files, and returns what it counted.
func (p *Plan) Write(f *filter.Filter, files []target.File) (*filter.Tally, error) {
	// While some files wait for the disk, as many others are encoded.
	turns := make(chan struct{}, f.Workers)
	return f.EachFile(2*f.Workers, files, func(file target.File, t *input.Table) (tally *filter.Tally, err error) {
		err = f.Attempt(t, file, filter.AllColumns, func(pass *filter.Pass) (err error) {
			tally, err = p.writeFile(pass, turns)
			return err
		})
		return tally, err
	})
}

func (p *Plan) planFiles(pass *filter.Pass) (files []*parquetFile, err error) {
	for side, schema := range []*arrow.Schema{pass.Clean, pass.Trash}[:len(p.Dirs)] {
		file, err := newParquetFile(pass.Env, p.outputPath(pass.Env, side, pass.File), schema, p.Codec, pass.Table)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (p *Plan) writeFile(pass *filter.Pass, turns chan struct{}) (*filter.Tally, error) {
	files, err := p.planFiles(pass)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		defer file.discard()
	}
	tally, err := encode(pass, files, turns)
	if err != nil {
		return nil, err
	}
	return tally, p.commit(pass, files, tally.Files[0])
}

func encode(pass *filter.Pass, files []*parquetFile, turns chan struct{}) (*filter.Tally, error) {
	turns <- struct{}{}
	defer func() { <-turns }()
	ledger := pass.NewLedger(true)
	err := encoding[*filter.Counter]{files: files, start: ledger.NewCounter, took: ledger.Add,
		add: func(chunk *format.Chunk, at format.Position, into *groups[*filter.Counter]) error {
			if pass.Clean.NumFields() == 0 {
				return fault.New(fault.Value, "it has rows but no column, which Parquet cannot store")
			}
			verdicts := pass.Judge(chunk, into.counted)
			to := filter.Halves{Clean: into.sides[0], CleanRows: column.Select(verdicts.Rejected.Clone().Not())}
			if len(into.sides) > 1 {
				to.Trash, to.TrashRows = into.sides[1], column.Select(verdicts.Rejected)
			}
			pass.Split(chunk, at, verdicts, to)
			return nil
		},
	}.run(pass.Env, pass.Table, pass.Request)
	if err != nil {
		return nil, err
	}
	return ledger.Close()
}

// commit gives the outputs their names, and only then removes what an earlier run wrote for a side that is now empty.
func (p *Plan) commit(pass *filter.Pass, files []*parquetFile, count filter.FileCount) error {
	s := p.stampFor(pass.Env, pass.File)
	if s.Stat != pass.Table.File.Stat { // It has changed since it was listed.
		s.Stat, s.Hash = pass.Table.File.Stat, ""
	}
	s.CleanRows = count.Total - count.Trash
	s.TrashRows = count.Trash
	s.Schema = count.Schema
	for side, file := range files {
		s.Side = p.Sides[side]
		if err := file.seal(s.String()); err != nil {
			return err
		}
	}
	err := checkUnchanged(pass.Env, pass.Table.File.File)
	for _, file := range files {
		if err == nil && file.draft != nil {
			err = file.draft.Commit()
		}
	}
	for _, file := range files {
		if err == nil && file.draft == nil {
			err = pass.FS.Remove(file.path)
		}
	}
	return err
}
