package publish

import (
	"cmp"
	"io"
	"slices"
	"sync/atomic"
	"syscall"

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
	source      target.File
	origin      origin
	key, former string
	converted   bool
	// doubles are the keys of the source's other outputs.
	doubles []string
	// isFirst is set if another file is to take the place of an earlier output.
	isFirst bool
	// isCopied is set if a file without a label has the source's bytes, under the name that another target gives it.
	isCopied bool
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

// plan decides where each file goes, and refuses before anything is written. It returns what stock.makeRoom does.
func (in *ingester) plan(files []target.File, dir string, normalize bool) (first []*transfer, err error) {
	mayBeConverted := func(file target.File) bool {
		match, _ := in.opener.Formats.ForFile(store.Base(file.Path))
		return match.Untyped
	}
	if in.stock, err = takeStock(in.opener, dir, slices.ContainsFunc(files, mayBeConverted)); err != nil {
		return nil, err
	}
	transfers, err := in.assignNames(files, dir, normalize)
	if err != nil {
		return nil, err
	}

	in.transfers = map[string]*transfer{}
	taken := map[string]*transfer{}
	for _, t := range transfers {
		if other := taken[t.key]; other != nil {
			return nil, sameOutput(other.source.Path, t.source.Path, t.key)
		}
		taken[t.key], in.transfers[t.source.Path] = t, t
	}
	in.stock.findDoubles(transfers, taken)
	if first, err = in.stock.makeRoom(in.opener, transfers); err != nil {
		return nil, err
	}
	return first, in.reviewCopies(transfers, taken)
}

// assignNames gives a converted file its stem and ".parquet", or its whole name and that if the stem is shared:
// with another of the files, or with one that an earlier run took from elsewhere.
func (in *ingester) assignNames(files []target.File, dir string, normalize bool) ([]*transfer, error) {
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

	transfers := make([]*transfer, len(files))
	for i, file := range files {
		stem, converted := stemOf(file)
		t := &transfer{source: file, key: store.Join(dir, file.Rel), converted: converted}
		if converted && sharing[stem] > 1 {
			t.key, t.former = t.key+".parquet", stem+".parquet"
		} else if converted {
			t.key, t.former = stem+".parquet", t.key+".parquet"
		}
		if err := in.identify(t, len(files) == 1); err != nil {
			return nil, err
		}
		in.stock.keepPlace(t)
		transfers[i] = t
	}
	giveWay(transfers)

	guard := target.TableGuard{Lister: in.opener.Lister()}
	return transfers, in.opener.Run.EachRequest(len(files), func(i int) error {
		t := transfers[i]
		stem, _ := stemOf(t.source)
		if err := in.avoidOthers(t, t.source, files, sharing[stem] == 1); err != nil {
			return err
		}
		return cmp.Or(checkInside(in.opener, t.key, dir), guard.Check(store.Dir(t.key), dir))
	})
}

// identify sets a transfer's origin. Only a file that is named on its own can be a link.
func (in *ingester) identify(t *transfer, isAlone bool) error {
	t.origin = origin{Source: asStored(t.source.Path)}
	if !isAlone {
		return nil
	}
	linked, err := in.opener.Store.Resolve(in.opener.Run.Context, t.source.Path)
	if linked != t.source.Path {
		t.origin.Linked = asStored(linked)
	}
	return err
}

// avoidOthers keeps a transfer from replacing what another source was converted to, and a conversion from
// replacing a copy. With maySwap, a converted file takes its other name for that.
func (in *ingester) avoidOthers(t *transfer, source target.File, all []target.File, maySwap bool) error {
	if in.stock.has(t.key, t) {
		return nil
	}
	found, err := readStamp(in.opener, t.key)
	if err != nil || found == nil || found.isFrom(source.Path, sideIngested) {
		return err
	}
	if !t.converted {
		// A copy has its source's own stamp, if any. And a source that is here too is converted again, by another name.
		own, err := readStamp(in.opener, source.Path)
		isHere := slices.ContainsFunc(all, func(f target.File) bool { return found.isFrom(f.Path, sideIngested) })
		if err != nil || found.Side != sideIngested || own.isFrom(found.Source, sideIngested) || isHere {
			return err
		}
	}

	advice := "Use another directory, or rename the input"
	if found.Version == source.Version && store.Base(found.Source) == store.Base(source.Path) {
		// Under its other name, its rows would be there twice.
		advice = "That seems to be the same file under another path. If so, remove the output"
	} else if t.converted && maySwap {
		t.key, t.former = t.former, t.key
		in.opener.Run.Notes.Add("a converted file keeps its extension in its name where another source has its stem",
			t.key)
		return in.avoidOthers(t, source, all, false)
	}
	return fault.Refuse(syscall.EEXIST, t.key, "%s holds the rows of %s, so it is not replaced with those of %s. %s",
		t.key, cmp.Or(found.Source, "another file"), source.Path, advice)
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

	for _, key := range []string{to.key, to.former} {
		if key == "" {
			continue
		}
		earlier, err := readStamp(in.opener, key)
		if err != nil {
			return err
		}
		if earlier.isFrom(t.Path, sideIngested) || in.stock.has(key, to) {
			warnIfFewer(in.opener.Run, t.Path, cmp.Or(earlier, &stamp{}).totalRows(), rows)
			if key == to.former {
				stage.Remove(key)
			}
		}
	}
	in.removeDoubles(to, stage)
	return file.finish(stamp{
		Side: sideIngested, Source: t.Path, Linked: to.origin.Linked, Version: t.File.Version, Semantics: semantics,
		CleanRows: rows,
	}.String())
}

func (in *ingester) removeDoubles(t *transfer, stage *Stage) {
	for _, key := range t.doubles {
		stage.Remove(key)
		in.opener.Run.Notes.Add("outputs are removed as their sources are written in another form or under another "+
			"name, so that no row is there twice", key)
	}
}
