// Package hosted reads what Python opens for us: tables and streams in memory,
// ORC, Feather 1, registered formats, and the rare Parquet files that arrow-go misreads.
package hosted

import (
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
)

// The readers that Python has built in. Any other name is a registered extension.
const (
	Input   = ".input"
	ORC     = ".orc"
	Feather = ".feather"
	Parquet = ".parquet"
)

// rowsKey is the schema metadata in which Python says how long a stream is, where that matters.
const rowsKey = "basaltic_red.rows"

type source struct {
	env          *format.Env
	reader, path string
	schema       *arrow.Schema
	rows         int64
	stream       format.Stream
	used         bool
	batch        arrow.RecordBatch // being divided into parts
}

// Open has Python open path with the named reader.
func Open(env *format.Env, reader, path string) (format.Source, error) {
	stream, err := env.Host.OpenStream(reader, path, -1)
	if err != nil {
		return nil, err
	}
	s := &source{env: env, reader: reader, path: path, stream: stream}
	s.schema, s.rows = cutRows(stream.Schema())
	return s, nil
}

// cutRows takes rowsKey out of a schema. rows is -1 if it is not there.
func cutRows(schema *arrow.Schema) (rest *arrow.Schema, rows int64) {
	metadata := schema.Metadata()
	i := metadata.FindKey(rowsKey)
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

// OpenFile is Open for a file that Go has no more use for.
func OpenFile(file format.File, reader string) (format.Source, error) {
	s, err := Open(file.Env, reader, file.Path)
	if err == nil {
		file.Close()
	}
	return s, err
}

func (s *source) Schema() *arrow.Schema { return s.schema }

// Rows returns the number of rows, or -1 if only reading them would tell.
func (s *source) Rows() int64 { return s.rows }

func (s *source) Close() {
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
		stream, err := s.env.Host.OpenStream(s.reader, s.path, block)
		if err != nil {
			return nil, 0, err
		}
		s.Close()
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
			if batch == nil {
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
