package publish

import (
	"io"
	"sync/atomic"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// Ingested counts the files that Ingest has handled, and the rows of those that it converted.
type Ingested struct {
	Files int   `json:"files"`
	Rows  int64 `json:"rows"`
}

// A transfer is where one file goes. A converted file has two possible names, of which former is
// the one that it does not get, unless another file does.
type transfer struct {
	key, former string
	converted   bool
}

// An ingester is the Destination that copies files, or converts them whole.
type ingester struct {
	opener    *input.Opener
	transfers map[string]transfer // by the source's path
	rows      atomic.Int64
}

// Ingest copies a target's files into a directory. With normalize, those without a schema become Parquet.
func Ingest(opener *input.Opener, given, dir string, normalize bool) (Ingested, error) {
	dirs, err := resolveOutputs(opener, given, dir)
	if err != nil {
		return Ingested{}, err
	}
	snapshot, err := opener.List(given, target.Options{Exclude: dirs})
	if err != nil {
		return Ingested{}, err
	}
	to, files := &ingester{opener: opener}, snapshot.Files
	if err := to.assignNames(files, dirs[0], normalize); err != nil {
		return Ingested{}, err
	}

	opener.Run.BytesTotal.Add(target.Size(files))
	err = holding(opener, dirs, func(locks) error {
		return opener.Run.Each(len(files), func(i int) error { return publish(opener, to, files[i]) })
	})
	return Ingested{len(files), to.rows.Load()}, err
}

// assignNames gives a converted file its stem and ".parquet", or its whole name and that if the stem is shared.
func (in *ingester) assignNames(files []target.File, dir string, normalize bool) error {
	stemOf := func(file target.File) (stem string, converted bool) {
		parent, name := store.Split(store.Join(dir, file.Rel))
		match, _ := in.opener.Formats.ForFile(name)
		return store.Join(parent, match.Stem), normalize && match.Untyped
	}
	sharing := map[string]int{}
	for _, file := range files {
		stem, _ := stemOf(file)
		sharing[stem]++
	}

	in.transfers = map[string]transfer{}
	sources := map[string]string{}
	for _, file := range files {
		stem, converted := stemOf(file)
		t := transfer{key: store.Join(dir, file.Rel), converted: converted}
		if converted && sharing[stem] > 1 {
			t.key, t.former = t.key+".parquet", stem+".parquet"
		} else if converted {
			t.key, t.former = stem+".parquet", t.key+".parquet"
		}
		if other, taken := sources[t.key]; taken {
			return sameOutput(other, file.Path, t.key)
		}
		if err := checkInside(in.opener, t.key, dir); err != nil {
			return err
		}
		sources[t.key], in.transfers[file.Path] = file.Path, t
	}

	// A name that another file now takes is replaced, and must not be removed as well.
	for source, t := range in.transfers {
		if _, taken := sources[t.former]; taken {
			t.former = ""
			in.transfers[source] = t
		}
	}
	return nil
}

// Stage implements Destination.
func (in *ingester) Stage(source target.File, stage *Stage) error {
	to := in.transfers[source.Path]
	if !to.converted {
		return in.copy(source.Path, to.key, stage)
	}
	return in.opener.With(source, func(t *input.Table) error {
		all := func() []int { return format.All(t.Schema().NumFields()) }
		return t.Speculate(all, func() error { return in.convert(t, to, stage) })
	})
}

func (in *ingester) copy(from, to string, stage *Stage) error {
	source, err := in.opener.OpenRaw(from)
	if err != nil {
		return err
	}
	defer source.Close()
	stage.Begin(source.File)
	draft, err := stage.Create(to)
	if err != nil {
		return err
	}

	const step = 8 << 20 // between reports of progress
	buffer := make([]byte, min(source.Size+1, 1<<20))
	for offset := int64(0); offset < source.Size && err == nil; offset += step {
		var n int64
		n, err = io.CopyBuffer(draft, io.NewSectionReader(source, offset, step), buffer)
		in.opener.Run.BytesDone.Add(n)
	}
	return fault.InFile(from, err)
}

func (in *ingester) convert(t *input.Table, to transfer, stage *Stage) error {
	stage.Begin(t.File)
	file, err := newParquetFile(stage, to.key, t.Schema(), parquet.Zstd, t.WantsDictionaries())
	if err != nil {
		return err
	}
	columns := format.All(t.Schema().NumFields())
	rows, err := encoding{
		files: []*parquetFile{file},
		add: func(chunk *format.Chunk, at format.Position, into *groups) error {
			all := column.All(chunk.Len)
			for _, col := range columns {
				into.of(file).Add(col, chunk.Borrow(col), all)
			}
			return input.RefuseFlaws(chunk, at)
		},
	}.run(in.opener.Run, t, format.Request{Columns: columns})
	if err != nil {
		return err
	}
	in.rows.Add(rows)

	if len(columns) == 0 { // Other tools refuse a Parquet file without columns.
		err = in.removeOwn(stage, to.key, t.Path)
	} else {
		s := stamp{Side: sideIngested, Source: t.Path, Version: t.File.Version, Semantics: semantics, CleanRows: rows}
		err = file.finish(s.String())
	}
	if err != nil || to.former == "" {
		return err
	}
	return in.removeOwn(stage, to.former, t.Path)
}

// removeOwn has a file removed if an earlier run made it of the same source.
func (in *ingester) removeOwn(stage *Stage, key, source string) error {
	s, err := readStamp(in.opener, key)
	if s.isFrom(source, sideIngested) {
		stage.Remove(key)
	}
	return err
}
