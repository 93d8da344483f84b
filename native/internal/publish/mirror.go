package publish

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// An Output is a directory, and the side that goes there.
type Output struct {
	Side Side   `json:"side"`
	Dir  string `json:"dir"`
}

// A Mirror writes each input under its own relative path in each output.
type Mirror struct {
	Clean Output `json:"clean"`
	// Trash is nil for a gold table.
	Trash *Output       `json:"trash"`
	Codec parquet.Codec `json:"codec"`
	// Settings and Rules are as in a stamp.
	Settings string `json:"settings"`
	Rules    string `json:"rules"`

	// The rest is by the source's path. Hashes are the map's, and Links hold what a source that is a link leads to.
	Hashes map[string]string `json:"hashes"`
	Links  map[string]string `json:"links"`
	// Verdicts is as in a stamp.
	Verdicts map[string]string `json:"verdicts"`
	// Names holds the name that a source has in the outputs already, if its target would give it another.
	Names map[string]string `json:"names"`
	// Doubles holds the keys of a source's further copies, which go once it has been written.
	Doubles map[string][]string `json:"doubles"`
}

func (m *Mirror) outputs() []Output {
	if m.Trash == nil {
		return []Output{m.Clean}
	}
	return []Output{m.Clean, *m.Trash}
}

func (m *Mirror) writes(side Side) bool {
	return side == m.Clean.Side || m.Trash != nil && side == m.Trash.Side
}

// identityOf is stamp.identity for the stamps that a source is to get.
func (m *Mirror) identityOf(source target.File) string {
	return asStored(cmp.Or(m.Links[source.Path], source.Path))
}

// nameOf returns where a source goes within each output. That never depends on other sources.
func (m *Mirror) nameOf(opener *input.Opener, source target.File) string {
	if name, has := m.Names[source.Path]; has {
		return name
	}
	name := source.Rel
	if source.Table != nil {
		name = withoutKeys(name)
	}
	if match, known := opener.Formats.ByName(store.Base(name)); !known || !match.Parquet {
		return name + ".parquet"
	}
	return name
}

func (m *Mirror) keyOf(opener *input.Opener, o Output, source target.File) string {
	return store.Join(o.Dir, m.nameOf(opener, source))
}

// stampFor returns what a source's outputs must say of it, apart from what it takes reading to know.
func (m *Mirror) stampFor(opener *input.Opener, source target.File) stamp {
	s := stamp{
		Source:    asStored(source.Path),
		Linked:    asStored(m.Links[source.Path]),
		Version:   source.Version,
		Rules:     m.Rules,
		Verdicts:  m.Verdicts[source.Path],
		Hash:      m.Hashes[source.Path],
		Semantics: semantics,
		Settings:  catalog.Digest(m.Settings, catalog.ReadSettings(opener, source.Path)),
	}
	if table := source.Table; table != nil {
		s.Table, s.Partition, s.IsStream = table.ID, source.Partition, source.IsStream()
		s.Projection = catalog.Digest(table, source.Constants, source.Deleted)
	}
	return s
}

// WriteOperation names the work that a cluster does for a lake writer.
const WriteOperation = "write_files"

// WriteWork is what a worker needs for it.
type WriteWork struct {
	Spec   filter.Spec `json:"spec"`
	Mirror Mirror      `json:"mirror"`
	// Schema is as in LakeOptions.
	Schema []byte `json:"schema"`
}

// Write writes the outputs of files, and returns what it counted.
func (m *Mirror) Write(opener *input.Opener, f *filter.Filter, files []target.File) (*filter.Counts, error) {
	workers, counter := opener.Run.Workers, filter.NewCounter(true)
	to := &mirrorWriter{m, opener, f, counter, make(chan struct{}, workers)}
	// While some files wait for the store, as many others are encoded.
	skipped, err := f.EachFile(2*workers, files, func(file target.File) error { return publish(opener, to, file) })
	return counter.Counts(skipped), err
}

// A mirrorWriter is the Destination of a Mirror.
type mirrorWriter struct {
	mirror    *Mirror
	opener    *input.Opener
	filter    *filter.Filter
	collector filter.Collector
	encoding  chan struct{} // one token per file that is being encoded
}

// sides are the two files that a source can have. trash is nil for a gold table.
type sides struct{ clean, trash *parquetFile }

func (m *Mirror) sidesOf(opener *input.Opener, pass *filter.Pass, stage *Stage) (s sides, err error) {
	start := func(o Output, schema *arrow.Schema) (*parquetFile, error) {
		return newParquetFile(stage, m.keyOf(opener, o, pass.File), pass.Table, schema, m.Codec)
	}
	s.clean, err = start(m.Clean, pass.Schemas.Clean)
	if err == nil && m.Trash != nil {
		s.trash, err = start(*m.Trash, pass.Schemas.Trash)
	}
	return s, err
}

// Stage implements Destination.
func (w *mirrorWriter) Stage(source target.File, stage *Stage) error {
	if !w.opener.Run.IsWide() { // Remote files wait for the store while they are encoded, too.
		w.encoding <- struct{}{}
		defer func() { <-w.encoding }()
	}
	return w.filter.Attempt(source, filter.AllColumns, func(pass *filter.Pass) error {
		stage.Begin(pass.Table.File)
		files, err := w.mirror.sidesOf(w.opener, pass, stage)
		if err != nil {
			return err
		}
		collector := w.collector.Begin(pass)
		stage.Collect(collector)
		rows, err := w.encode(pass, files, collector)
		if err != nil {
			return err
		}

		if rows == 0 && pass.Table.IsBlank() {
			warnOfEmpty(w.opener.Run, source.Path)
			return nil
		}
		for _, key := range w.mirror.Doubles[source.Path] {
			stage.Remove(key)
		}
		return w.finish(pass, files, rows)
	})
}

// encode judges the source and writes its row groups. It returns the number of rows that it has read.
func (w *mirrorWriter) encode(pass *filter.Pass, to sides, collector filter.FileCollector) (int64, error) {
	e := encoding{files: []*parquetFile{to.clean}, collector: collector}
	if to.trash != nil {
		e.files = append(e.files, to.trash)
	}
	e.add = func(chunk *format.Chunk, at format.Position, into *groups) error {
		if pass.Schemas.Clean.NumFields() == 0 {
			return fault.New(fault.Value, "it has rows but no column, which Parquet cannot store")
		}
		masks := pass.Judge(chunk, at, func(v *rule.Verdicts) { into.collected.Add(chunk, at, v) })
		whole := to.clean
		if masks.Rejected.Count() > 0 {
			whole = nil
		}
		if isTaken, err := into.part.streak.take(chunk, whole, pass.DataColumns(), into); isTaken || err != nil {
			return err
		}

		halves := filter.Halves{Clean: into.of(to.clean), CleanRows: column.Select(masks.Rejected.Clone().Not())}
		if to.trash != nil {
			halves.Trash, halves.TrashRows = into.of(to.trash), column.Select(masks.Rejected)
		}
		pass.Route(chunk, at, masks, halves)
		return nil
	}
	return e.run(w.opener.Run, pass.Table, pass.Request)
}

// finish stamps each side that has rows, and has what an earlier run wrote for an empty one removed.
func (w *mirrorWriter) finish(pass *filter.Pass, files sides, rows int64) error {
	s := w.mirror.stampFor(w.opener, pass.File)
	if read := pass.Table.File; read != nil && s.Version != read.Version { // It has changed since it was listed.
		s.Version, s.Hash = read.Version, ""
	}
	s.CleanRows = files.clean.rows
	s.TrashRows = rows - s.CleanRows
	s.Schema = input.SchemaID(pass.Table.Schema())

	s.Side = w.mirror.Clean.Side
	if err := files.clean.finishOrRemove(s); err != nil || files.trash == nil {
		return err
	}
	s.Side = w.mirror.Trash.Side
	return files.trash.finishOrRemove(s)
}
