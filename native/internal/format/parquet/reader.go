// Package parquet reads and writes Parquet.
//
// Flat columns are read here, page by page: dictionary codes reach the rules and
// the writer without being decoded. Nested columns go through arrow-go's pqarrow,
// which is also the twin that tests compare the flat path with. The few nested
// forms that pqarrow misreads go to pyarrow.
package parquet

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

type source struct {
	*file
	*mapping
	general generalReader
	// fetching is for the row group that a scan has made some parts of, but not all.
	fetching *groupFetch
	relays   []*relay // A scan that ends early leaves its blocks to Close.
}

// Open opens a Parquet file.
func Open(opened format.File) (result format.Source, err error) {
	f, err := openFile(opened)
	if err != nil {
		return nil, err
	}
	err = fault.Guard(func() (err error) {
		result, err = newSource(f)
		return err
	})
	if err != nil {
		f.freeTail()
	}
	return result, err
}

func newSource(f *file) (format.Source, error) {
	m, err := f.findMapping()
	if err != nil {
		return nil, err
	}
	for _, group := range f.groups {
		if len(group.columns) != len(m.paths) {
			return nil, fault.Damaged("a row group has %d columns, but the schema has %d",
				len(group.columns), len(m.paths))
		}
	}

	s := &source{file: f, mapping: m}
	if !s.irregular && !s.nestsHadoopLZ4() {
		return s, nil
	}
	return openHosted(s)
}

// Stamp returns what a footer holds under stampKey. The file stays open.
func Stamp(opened format.File) (string, error) {
	f, err := openFile(opened)
	if err != nil {
		return "", err
	}
	defer f.freeTail()
	return f.value(stampKey), nil
}

// OwnStamp returns the stamp of a source, unless another writer has only copied that from the file that it read.
func OwnStamp(opened format.Source) string {
	if s, isParquet := opened.(*source); isParquet && strings.HasPrefix(s.createdBy, writerName) {
		return s.value(stampKey)
	}
	return ""
}

// nestsHadoopLZ4 reports whether a nested column has the codec that pqarrow lacks.
func (s *source) nestsHadoopLZ4() bool {
	return len(s.groups) > 0 && slices.ContainsFunc(s.columns, func(c topColumn) bool {
		return c.flat == nil && s.groups[0].columns[c.firstLeaf].codec == codecHadoopLZ4
	})
}

func (s *source) Schema() *arrow.Schema { return s.schema }

// Rows returns the number of rows.
func (s *source) Rows() int64 { return s.rows }

func (s *source) Close() {
	s.fetchNext(nil)
	for _, r := range s.relays {
		r.end()
	}
	s.file.Close()
}

// isFlat reports whether a column is read by a cursor, and not by pqarrow.
func (s *source) isFlat(col int) bool { return s.columns[col].flat != nil && !s.Env.Plain }

// hasCursor reports whether a column is flat, and has values to decode.
func (s *source) hasCursor(col int) bool {
	return s.isFlat(col) && s.leaf(col).values.ID() != arrow.NULL
}

func (s *source) leaf(col int) leaf {
	return leaf{s.columns[col].flat, column.ValueType(s.schema.Field(col).Type)}
}

func (s *source) meta(group *rowGroup, col int) *chunkMeta {
	return &group.columns[s.columns[col].firstLeaf]
}
