// Package xlsx reads one sheet of an Excel workbook, a row at a time. It reads
// the XML itself, as it needs each cell's type and style while it streams.
package xlsx

import (
	"fmt"
	"slices"

	"basalticred/native/internal/format"
	"basalticred/native/internal/format/records"
	"basalticred/native/internal/format/text"
)

// A table is a sheet with its header found.
type table struct {
	*workbook
	tab tab
	// above is the number of the last row that is not data.
	above int
	names []string // by the sheet's column
	left  int      // the table's first column
	// warned is set once the user has been shown an error cell.
	warned bool
}

// Open opens a workbook.
func Open(file format.File) (format.Source, error) {
	w, err := openWorkbook(file)
	if err != nil {
		return nil, err
	}
	t := &table{workbook: w}
	if t.tab, err = w.chooseSheet(); err != nil {
		return nil, err
	}
	if err := t.findHeader(); err != nil {
		return nil, err
	}
	return records.Open(file, records.Format{Decoder: t, Names: t.names})
}

// firstRows returns the first rows after those to skip, with one blank row for each gap.
func (t *table) firstRows() (rows []text.Row, numbers []int, err error) {
	s, err := t.rows(t.tab)
	for t.left = maxColumns; err == nil && len(rows) < 100; {
		var r *row
		r, err = s.next()
		if r == nil {
			break
		}
		if r.number <= t.above {
			continue
		}
		if len(rows) > 0 && r.number > numbers[len(rows)-1]+1 {
			rows, numbers = append(rows, nil), append(numbers, r.number-1)
		}
		rows = append(rows, r.cells())
		numbers = append(numbers, r.number)
		t.left = min(t.left, r.values[0].column)
	}
	for i := range rows {
		rows[i] = rows[i][min(t.left, len(rows[i])):]
	}
	return rows, numbers, err
}

func (t *table) findHeader() error {
	options := t.Env.Options
	if options.SkipRows != nil {
		t.above = *options.SkipRows
	}
	rows, numbers, err := t.firstRows()
	if err != nil || len(rows) == 0 {
		return err
	}
	header, at := text.Row(nil), 0
	if options.HasHeader == nil || *options.HasHeader {
		if options.SkipRows == nil {
			at = text.FindHeader(rows) % len(rows)
		}
		header, t.above = rows[at], numbers[at]
		for _, warning := range text.HeaderWarnings(options, rows, at) {
			t.Env.Run.Notes.Add(warning, t.Path)
		}
	}
	for _, r := range rows[at:] {
		header = append(header, make(text.Row, max(0, len(r)-len(header)))...)
	}
	t.names = text.UniqueNames(header)
	return nil
}

// name returns the name of a column of the sheet. One outside the header is named by its place.
func (t *table) name(column int) string {
	if i := column - t.left; i >= 0 && i < len(t.names) {
		return t.names[i]
	}
	name := fmt.Sprint("column_", column-t.left+1)
	for slices.Contains(t.names, name) {
		name += "_2"
	}
	return name
}

// Stream implements records.Decoder.
func (t *table) Stream() *text.Stream { return nil }

// Start implements records.Decoder.
func (t *table) Start(_ int64, size int) (func() (*records.Piece, error), error) {
	s, err := t.rows(t.tab)
	done := false
	return func() (*records.Piece, error) {
		if done {
			return nil, nil
		}
		var rows []*row
		piece := &records.Piece{}
		for !done && piece.Size < int64(size) {
			r, err := s.next()
			if err != nil {
				return nil, err
			}
			done = r == nil
			if !done && r.number > t.above {
				t.dropErrors(r)
				rows = append(rows, r)
				for _, v := range r.values {
					piece.Size += int64(16 + len(v.text))
				}
			}
		}
		if s.uncomputed {
			t.Env.Run.Notes.Add("formulas without a stored result are read as null. "+
				"Save the workbook in a spreadsheet program to compute them", t.Path)
		}

		piece.Last, piece.Parse = done, func(tape *records.Tape) error {
			t.fill(tape, rows)
			return nil
		}
		return piece, nil
	}, err
}

// dropErrors makes a row's error cells null. In a column that is declared a number, a date
// or the like they stay, so that the row goes to trash as for any cell that does not fit.
func (t *table) dropErrors(r *row) {
	for i, v := range r.values {
		if !v.isError || slices.Contains(t.Env.Options.NullValues, v.text) {
			continue
		}
		if name := t.name(v.column); t.Typed(name) && !t.Env.DeclaredText(name) {
			continue
		}

		r.values[i].kind = records.Null
		if !t.warned {
			t.warned = true
			t.Env.Run.Notes.Add("cells that hold an error are read as null. This is in",
				fmt.Sprintf("%s (%s in %s)", t.Path, v.text, reference(v.column, r.number)))
		}
	}
}

func (t *table) fill(tape *records.Tape, rows []*row) {
	for _, r := range rows {
		opened := tape.Open(records.Object)
		for _, v := range r.values {
			tape.Add(records.String, []byte(t.name(v.column)))
			tape.Add(v.kind, []byte(v.text))
		}
		tape.Close(opened)
		tape.Rows = append(tape.Rows, int32(opened))
		tape.Offsets = append(tape.Offsets, -1)
	}
}
