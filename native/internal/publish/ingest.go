package publish

import (
	"cmp"
	"io"
	"sync/atomic"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// Ingested counts the files that Ingest has handled, and the rows of those that it converted.
type Ingested struct {
	Files int   `json:"files"`
	Rows  int64 `json:"rows"`
}

// An ingester is the Destination that copies files, or converts them whole.
type ingester struct {
	opener    *input.Opener
	stock     *stock
	transfers map[string]*transfer // by the source's path
	rows      atomic.Int64
}

// Ingest copies a target's files into a directory. With normalize, those without a schema become Parquet.
func Ingest(opener *input.Opener, given, dir string, normalize bool) (Ingested, error) {
	dirs, err := resolveOutputs(opener, given, dir)
	if err != nil {
		return Ingested{}, err
	}
	snapshot, err := opener.List(given, target.Options{Exclude: dirs})
	if err == nil {
		err = refuseOverlap(snapshot, dirs)
	}
	if err != nil {
		return Ingested{}, err
	}
	to, files := &ingester{opener: opener}, snapshot.Files
	opener.Run.BytesTotal.Add(target.Size(files))
	err = holding(opener, dirs, func(locks) error {
		first, err := to.plan(files, dirs[0], normalize)
		for i := 0; i < len(first) && err == nil; i++ {
			err = publish(opener, to, first[i].source)
		}
		if err != nil {
			return err
		}
		return opener.EachFile(opener.Run.Workers, files, func(i int) error {
			if to.transfers[files[i].Path].isFirst {
				return nil
			}
			return publish(opener, to, files[i])
		})
	})
	return Ingested{len(files), to.rows.Load()}, err
}

// Stage implements Destination.
func (in *ingester) Stage(source target.File, stage *Stage) error {
	to := in.transfers[source.Path]
	if to.isCopied {
		in.opener.Run.BytesDone.Add(source.Version.Size)
		return nil
	}
	if !to.converted {
		return in.copy(to, stage)
	}
	return in.opener.With(source, func(t *input.Table) error {
		all := func() []int { return format.All(t.Schema().NumFields()) }
		return t.Speculate(all, func() error { return in.convert(t, to, stage) })
	})
}

func (in *ingester) copy(to *transfer, stage *Stage) error {
	from := to.source.Path
	source, err := in.opener.OpenRaw(from)
	if err != nil {
		return err
	}
	defer source.Close()
	stage.Begin(source.File)
	if source.Size == 0 {
		_, err := in.opener.Store.Stat(in.opener.Run.Context, to.key)
		if err != nil && !fault.Missing(err) {
			return err
		}
		if err == nil || len(to.doubles) > 0 {
			warnOfEmpty(in.opener.Run, from)
			return nil
		}
	}
	draft, err := stage.Create(to.key)
	if err != nil {
		return err
	}
	draft.Label(to.origin.label())
	in.removeDoubles(to, stage)

	const step = 8 << 20 // between reports of progress
	buffer := make([]byte, min(source.Size+1, 1<<20))
	for offset := int64(0); offset < source.Size && err == nil; offset += step {
		var n int64
		n, err = io.CopyBuffer(draft, io.NewSectionReader(source, offset, step), buffer)
		in.opener.Run.BytesDone.Add(n)
	}
	return fault.InFile(from, err)
}

func (in *ingester) convert(t *input.Table, to *transfer, stage *Stage) error {
	stage.Begin(t.File)
	file, err := newParquetFile(stage, to.key, t, t.Schema(), parquet.Zstd)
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
		warnOfEmpty(in.opener.Run, t.Path)
		return nil
	}
	if err := in.replaceEarlier(to, rows, stage); err != nil {
		return err
	}
	in.removeDoubles(to, stage)
	return file.finish(stamp{
		Side: sideIngested, Source: t.Path, Linked: to.origin.Linked, Version: t.File.Version, Semantics: semantics,
		CleanRows: rows,
	}.String())
}

// replaceEarlier warns if a source's earlier conversion had more rows, and removes one that has its other name.
func (in *ingester) replaceEarlier(to *transfer, rows int64, stage *Stage) error {
	for _, key := range []string{to.key, to.former} {
		if key == "" {
			continue
		}
		earlier, err := readStamp(in.opener, key)
		if err != nil {
			return err
		}
		if earlier.isFrom(to.source.Path, sideIngested) || in.stock.has(key, to) {
			warnIfFewer(in.opener.Run, to.source.Path, cmp.Or(earlier, &stamp{}).totalRows(), rows)
			if key == to.former {
				stage.Remove(key)
			}
		}
	}
	return nil
}

func (in *ingester) removeDoubles(t *transfer, stage *Stage) {
	for _, key := range t.doubles {
		stage.Remove(key)
		in.opener.Run.Notes.Add("outputs are removed as their sources are written in another form or under another "+
			"name, so that no row is there twice", key)
	}
}
