package publish

import (
	"cmp"
	"io"
	"path/filepath"
	"sync/atomic"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
	"basalticred/native/internal/vfs"
)

// A transfer is where one file goes. A converted file has two possible names, of which former is
// the one that it does not get.
type transfer struct{ path, former string }

// Ingest copies a target's files into a directory. With normalize, those without a schema become Parquet.
// It returns the number of files, and of the rows that it converted.
func Ingest(opener *input.Opener, given, dir string, normalize bool) (files int, rows int64, err error) {
	dirs, err := resolveOutputs(opener.FS, given, dir)
	if err != nil {
		return 0, 0, err
	}
	source, err := target.List(opener.Env, given, target.Options{Exclude: dirs})
	if err != nil {
		return 0, 0, err
	}
	transfers, err := planTransfers(opener.Env, source.Files, dirs[0], normalize)
	if err != nil {
		return 0, 0, err
	}
	held, err := hold(opener.FS, dirs)
	if err != nil {
		return 0, 0, err
	}
	var converted atomic.Int64
	opener.BytesTotal.Add(target.Size(source.Files))
	err = held.release(opener.Each(len(transfers), func(i int) error {
		file := source.Files[i]
		if transfers[i].former == "" {
			return copyFile(opener.Env, file.Path, transfers[i].path)
		}
		return opener.With(file.Path, func(t *input.Table) error {
			all := func() []int { return format.All(t.Schema().NumFields()) }
			return t.Speculate(all, func() error { return convert(opener.Env, t, transfers[i], &converted) })
		})
	}))
	return len(transfers), converted.Load(), err
}

func planTransfers(env *format.Env, files []target.File, dir string, normalize bool) ([]transfer, error) {
	stemOf := func(file target.File) (stem string, converted bool) {
		match, _ := registry.ForFile(env, filepath.Base(file.Rel))
		return filepath.Join(dir, filepath.Dir(file.Rel), match.Stem), normalize && match.Untyped
	}
	sharing := map[string]int{}
	sources := map[string]string{}
	transfers := make([]transfer, len(files))
	for _, file := range files {
		stem, _ := stemOf(file)
		sharing[stem]++
	}
	for i, file := range files {
		t := &transfers[i]
		t.path = filepath.Join(dir, file.Rel)
		if stem, converted := stemOf(file); converted && sharing[stem] > 1 {
			t.path, t.former = t.path+".parquet", stem+".parquet"
		} else if converted {
			t.path, t.former = stem+".parquet", t.path+".parquet"
		}
		if other, taken := sources[t.path]; taken {
			return nil, sameOutput(other, file.Path, t.path)
		}
		if err := checkInside(t.path, dir); err != nil {
			return nil, err
		}
		sources[t.path] = file.Path
	}
	// A name that another file now takes is replaced, and must not be removed as well.
	for i := range transfers {
		if _, taken := sources[transfers[i].former]; taken {
			transfers[i].former = transfers[i].path
		}
	}
	return transfers, nil
}

func copyFile(env *format.Env, from, to string) error {
	source, err := env.FS.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return env.FS.WriteFile(to, func(draft *vfs.Draft) error {
		const step = 8 << 20
		buffer := make([]byte, min(source.Size+1, 1<<20))
		for offset := int64(0); offset < source.Size; offset += step {
			n, err := io.CopyBuffer(draft, io.NewSectionReader(source, offset, step), buffer)
			env.BytesDone.Add(n)
			if err != nil || env.Err() != nil {
				return fault.InFile(from, cmp.Or(err, env.Err()))
			}
			draft.Flush()
		}
		return checkUnchanged(env, source)
	})
}

func convert(env *format.Env, t *input.Table, to transfer, total *atomic.Int64) error {
	file, err := newParquetFile(env, to.path, t.Schema(), parquet.Zstd, t)
	if err != nil {
		return err
	}
	defer file.discard()
	columns := format.All(t.Schema().NumFields())
	rows := int64(0)
	err = encoding[*int64]{
		files: []*parquetFile{file},
		start: func() *int64 { return new(int64) },
		took:  func(n *int64) { rows += *n },
		add: func(chunk *format.Chunk, at format.Position, into *groups[*int64]) error {
			all := column.All(chunk.Len)
			for _, col := range columns {
				into.sides[0].Add(col, chunk.Borrow(col), all)
			}
			*into.counted += int64(chunk.Len)
			return input.RefuseFlaws(chunk, at)
		},
	}.run(env, t, format.Request{Columns: columns})
	if err != nil {
		return err
	}
	obsolete := []string{to.former}
	if len(columns) == 0 { // Other tools refuse a Parquet file without columns.
		obsolete = append(obsolete, to.path)
	} else if err := publishConverted(env, t, file, rows); err != nil {
		return err
	} else if to.former == to.path {
		obsolete = nil
	}
	total.Add(rows)
	for _, path := range obsolete {
		s, err := readStamp(env, path)
		if s.isFrom(t.Path, sideIngested) {
			err = env.FS.Remove(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func publishConverted(env *format.Env, t *input.Table, file *parquetFile, rows int64) error {
	if err := file.start(); err != nil {
		return err
	}
	s := stamp{Side: sideIngested, Source: t.Path, Stat: t.File.Stat, Semantics: semantics, CleanRows: rows}
	if err := file.seal(s.String()); err != nil {
		return err
	}
	if err := checkUnchanged(env, t.File.File); err != nil {
		return err
	}
	return file.draft.Commit()
}
