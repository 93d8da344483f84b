package input

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
)

// An Output receives batches, for Python.
type Output interface {
	// Send takes over the batches, which belong to the file with that number.
	Send(file int, batches ...arrow.RecordBatch) error
	// Retract withdraws what has been sent for a file.
	Retract(file int) error
}

// Project returns the schema of some of the table's columns.
func (t *Table) Project(columns []int) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, col := range columns {
		fields[i] = t.schema.Field(col)
	}
	return arrow.NewSchema(fields, new(t.schema.Metadata()))
}

// Read passes the rows that the request names to take, in order, with the given columns in the given order.
func (t *Table) Read(request format.Request, columns []int, take func(*Batch) error) error {
	schema := t.Project(columns)
	request.Columns = slices.Compact(slices.Sorted(slices.Values(columns)))
	work := func(chunk *format.Chunk, at format.Position, emit func(*Batch) error) error {
		rows := column.Select(Window(request, chunk, at))
		maps.DeleteFunc(chunk.Flaws, func(row int, _ format.Flaw) bool { return !rows.Mask.Has(row) })
		if err := RefuseFlaws(chunk, at); err != nil || rows.Count == 0 {
			return err
		}
		batch := NewBatch(schema, rows.Count)
		defer batch.Release()
		for i, col := range columns {
			v := chunk.Verbatim(col)
			if v == nil {
				v = chunk.Borrow(col)
			}
			batch.Add(i, v, rows)
		}
		return emit(batch.Move())
	}
	return format.Scan[*Batch]{Request: request, Take: take, Work: format.PerChunk(work)}.Run(t.opener.Run, t)
}

// Window returns the rows of a chunk that lie within the request's.
func Window(request format.Request, chunk *format.Chunk, at format.Position) kernel.Mask {
	if request.To == 0 {
		return kernel.Filled(chunk.Len, true)
	}
	first, rows := at.Row(), kernel.NewMask(chunk.Len)
	clamp := func(row int64) int { return int(min(max(row-first, 0), int64(chunk.Len))) }
	rows.SetRange(clamp(request.From), clamp(request.To))
	return rows
}

// Count returns the number of rows, from the file's metadata if it has any.
func (t *Table) Count() (rows int64, err error) {
	if known, ok := t.source.(format.Summarizer); ok {
		for _, l := range known.Locators() {
			rows += l.RowCount
		}
		return rows, nil
	}
	count := func(chunks format.Chunks) (n int64, err error) {
		err = chunks(func(chunk *format.Chunk, _ format.Position) error {
			n += int64(chunk.Len)
			return nil
		})
		return n, err
	}
	err = format.Gather(t.opener.Run, t.source, format.Request{}, count, func(n int64) { rows += n })
	return rows, err
}

// RefuseFlaws fails if a chunk has a row that could not be read. It is for calls that have no trash.
func RefuseFlaws(chunk *format.Chunk, at format.Position) error {
	if len(chunk.Flaws) == 0 {
		return nil
	}
	row := slices.Min(slices.Collect(maps.Keys(chunk.Flaws)))
	return fault.New(fault.Mismatch,
		"row %d cannot be read: %s (%.200q). This call has no trash to send it to, as those of br.filter do",
		at.Row()+int64(row), chunk.Flaws[row].Reason, chunk.Flaws[row].Raw)
}
