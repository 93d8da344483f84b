// Package hosted reads what Python opens for us: tables and streams in memory,
// ORC, Feather 1, registered formats, and the rare Parquet files that arrow-go misreads.
package hosted

import (
	"cmp"
	"io"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/store"
)

// The readers that Python has built in. Any other name is a registered extension.
const (
	Input   = ".input"
	Query   = ".query" // Its path is SQL.
	Table   = ".table" // Its path is the name of a target.
	ORC     = ".orc"
	Feather = ".feather"
	Parquet = ".parquet"
)

// RowsKey is the schema metadata in which Python says how long a stream is, where that matters.
const RowsKey = "basaltic_red.rows"

type source struct {
	env *format.Env
	// file is nil for the call's own data. Python goes by its path, so we look out for another version there.
	file   *store.File
	reader string
	// subject is what the reader is to read, if that is no file.
	subject string
	schema  *arrow.Schema
	rows    int64
	stream  format.Stream
	used    bool
	batch   arrow.RecordBatch // being divided into parts

	// copied is the path of a remote file's copy on the disk, once there is one.
	copied     string
	removeCopy func()
}

// OpenInput opens the table or stream that Python has passed in.
func OpenInput(env *format.Env) (format.Source, error) { return open(&source{env: env, reader: Input}) }

// OpenQuery has Python run SQL.
func OpenQuery(env *format.Env, query string) (format.Source, error) {
	return open(&source{env: env, reader: Query, subject: query})
}

// OpenTable opens a target whose rows its own library gives.
func OpenTable(env *format.Env, name string) (format.Source, error) {
	return open(&source{env: env, reader: Table, subject: name})
}

// Open has Python open a file with the named reader. The file stays the caller's to close.
func Open(file format.File, reader string) (format.Source, error) {
	return open(&source{env: file.Env, file: file.File, reader: reader})
}

// OpenFile is Open for a format's own reader: the source takes the file over.
func OpenFile(file format.File, reader string) (format.Source, error) {
	s, err := Open(file, reader)
	if err != nil {
		return nil, err
	}
	return owner{s.(*source)}, nil
}

type owner struct{ *source }

func (o owner) Close() {
	o.source.Close()
	o.file.Close()
}

func open(s *source) (_ format.Source, err error) {
	if s.stream, err = s.openStream(-1); err != nil {
		s.dropCopy()
		return nil, err
	}
	s.schema, s.rows = cutRows(s.stream.Schema())
	return s, nil
}

func (s *source) openStream(block int) (format.Stream, error) {
	path, err := s.path()
	if err != nil {
		return nil, err
	}
	stream, err := s.env.Host.OpenStream(s.reader, path, block)
	if err != nil {
		return nil, cmp.Or(s.checkVersion(), err)
	}
	return stream, nil
}

// path returns what Python is to open.
func (s *source) path() (_ string, err error) {
	switch f := s.file; {
	case f == nil:
		return s.subject, nil
	case f.DiskPath() != "":
		return f.DiskPath(), nil
	case f.IsUnpacked() || !store.IsRemote(f.Path):
		return "", fault.New(fault.Mismatch,
			"it cannot be read within an archive or off the local disk, as only Python reads it. Unpack it first")
	case s.copied == "":
		s.copied, s.removeCopy, err = s.env.Scratch.Lend(store.Base(f.Path), func(to io.Writer) error {
			_, err := io.Copy(to, f.From(0))
			return err
		})
	}
	return s.copied, err
}

func (s *source) dropCopy() {
	if s.removeCopy != nil {
		s.removeCopy()
	}
}

// checkVersion comes after Python has read, so that what it read is known to be of the version that we opened.
func (s *source) checkVersion() error {
	if s.file == nil || s.copied != "" {
		return nil
	}
	changed, err := s.file.Changed()
	if changed && err == nil {
		return store.ErrChanged
	}
	return err
}

// cutRows takes RowsKey out of a schema. rows is -1 if it is not there.
func cutRows(schema *arrow.Schema) (rest *arrow.Schema, rows int64) {
	metadata := schema.Metadata()
	i := metadata.FindKey(RowsKey)
	if i < 0 {
		return schema, -1
	}
	rows, err := strconv.ParseInt(metadata.Values()[i], 10, 64)
	if err != nil {
		rows = -1
	}
	without := func(list []string) []string { return slices.Concat(list[:i], list[i+1:]) }
	metadata = arrow.NewMetadata(without(metadata.Keys()), without(metadata.Values()))
	return arrow.NewSchema(schema.Fields(), &metadata), rows
}

func (s *source) Schema() *arrow.Schema { return s.schema }

// Rows returns the number of rows, or -1 if only reading them would tell.
func (s *source) Rows() int64 { return s.rows }

func (s *source) Close() {
	s.closeStream()
	s.dropCopy()
}

func (s *source) closeStream() {
	s.hold(nil)
	s.stream.Close()
}

func (s *source) hold(batch arrow.RecordBatch) {
	if s.batch != nil {
		s.batch.Release()
	}
	s.batch = batch
}

func (s *source) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	block, firstRow := -1, int64(0)
	if s.reader == ORC && request.Near != nil {
		block, firstRow = request.Near.Ordinal, request.Near.FirstRow
	} else if s.reader == ORC && request.Locate {
		block = 0
	}
	if s.used || block >= 0 {
		stream, err := s.openStream(block)
		if err != nil {
			return nil, 0, err
		}
		s.closeStream()
		s.stream = stream
	}
	s.used = true
	var done, step int
	var rowSize int64
	var last bool
	return func() (*format.Part, error) {
		part := &format.Part{}
		for s.batch == nil || done == int(s.batch.NumRows()) {
			batch, isLast, err := s.stream.Next()
			s.hold(batch)
			if err = cmp.Or(s.checkVersion(), err); batch == nil || err != nil {
				return nil, err
			}
			done = 0
			last = isLast
			rowSize = format.BatchRowSize(batch)
			step = s.env.ChunkRows(request, rowSize)
			if block >= 0 {
				part.Block = &format.Locator{Ordinal: block}
				block++
			}
		}
		batch, from, to := s.batch, done, min(done+step, int(s.batch.NumRows()))
		batch.Retain()
		done = to
		part.Rows = int64(to - from)
		part.Size = int64(to-from)*rowSize + 1
		part.Last = last && to == int(batch.NumRows())
		part.Read = func(yield func(*format.Chunk) error) error {
			defer batch.Release()
			return format.YieldBatch(batch, from, to, to-from, column.Own, yield)
		}
		return part, nil
	}, firstRow, nil
}
