// Package parquet reads and writes Parquet.
//
// Flat columns are read here, page by page: dictionary codes reach the rules and
// the writer without being decoded. Nested columns go through arrow-go's pqarrow,
// which is also the twin that tests compare the flat path with. The few nested
// forms that pqarrow misreads go to pyarrow.
package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
)

// A row group with more rows than this is divided among workers.
const maxPartRows = 1 << 20

type source struct {
	*file
	*mapping
	general generalReader
}

// A hostedSource leaves the rows to pyarrow, and still describes the file from its footer.
type hostedSource struct {
	format.Source
	own *source
}

func (s hostedSource) Rows() int64                           { return s.own.Rows() }
func (s hostedSource) Locators() []format.Locator            { return s.own.Locators() }
func (s hostedSource) Extremes(int) (arrow.ArrayData, int64) { return nil, 0 }

func (s hostedSource) Close() {
	s.Source.Close()
	s.own.Close()
}

// Open opens a Parquet file.
func Open(opened format.File) (format.Source, error) {
	f, err := openFile(opened)
	if err != nil {
		return nil, err
	}
	s := &source{file: f}
	var result format.Source = s
	err = fault.Guard(func() (err error) {
		if s.mapping, err = f.findMapping(); err != nil {
			return err
		}
		for _, group := range s.groups {
			if len(group.columns) != len(s.paths) {
				return fault.Damaged("a row group has %d columns, but the schema has %d", len(group.columns),
					len(s.paths))
			}
		}
		if s.irregular || s.nestsHadoopLZ4() {
			rows, err := hosted.Open(f.Env, hosted.Parquet, f.Path)
			result = hostedSource{rows, s}
			return err
		}
		return nil
	})
	if err != nil {
		f.freeTail()
		return nil, err
	}
	return result, nil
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

func (s *source) nestsHadoopLZ4() bool {
	return len(s.groups) > 0 && slices.ContainsFunc(s.columns, func(c topColumn) bool {
		return c.flat == nil && s.groups[0].columns[c.firstLeaf].codec == codecHadoopLZ4
	})
}

func (s *source) Schema() *arrow.Schema { return s.schema }

// Rows returns the number of rows.
func (s *source) Rows() int64 { return s.rows }

func (s *source) isFlat(col int) bool { return s.columns[col].flat != nil && !s.Env.Plain }

func (s *source) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	divisible := !slices.ContainsFunc(request.Columns, func(col int) bool { return !s.isFlat(col) })
	index, base := 0, int64(0) // the row group, and its first row
	for ; index < len(s.groups) && base+s.groups[index].rows <= request.From; index++ {
		base += s.groups[index].rows
	}
	row, end := base, int64(1<<62)
	if divisible {
		row = request.From
	}
	if request.To > 0 {
		end = request.To
	}
	var directories []directory
	return func() (*format.Part, error) {
		for ; index < len(s.groups) && row == base+s.groups[index].rows; index++ {
			base, directories = row, nil
		}
		if index == len(s.groups) || row >= end {
			return nil, nil
		}
		group := &s.groups[index]
		if directories == nil {
			directories = make([]directory, len(s.columns))
		}
		left := min(base+group.rows, end) - row
		rows := left
		if parts := (left + maxPartRows - 1) / maxPartRows; divisible {
			rows = (left + parts - 1) / parts
		}
		r := &partReader{
			source:      s,
			request:     request,
			index:       index,
			group:       group,
			directories: directories,
			from:        row - base,
			to:          row - base + rows,
			wanted:      row - base + left,
		}
		r.unclaim = s.Env.Claim(r.largestPages())
		row += rows
		last := row == end || index == len(s.groups)-1 && rows == left
		share := float64(rows) / float64(group.rows) / float64(len(s.groups))
		return &format.Part{Rows: rows, Bytes: int64(float64(s.Size) * share), Last: last, Read: r.read}, nil
	}, row, nil
}
