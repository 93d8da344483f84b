package input

import (
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
)

// A Batch collects selected rows, a column at a time, into a record batch. As a task.Result it holds what it has so far.
type Batch struct {
	Schema  *arrow.Schema
	Rows    int
	Columns []arrow.ArrayData
}

// NewBatch starts a batch of so many rows.
func NewBatch(schema *arrow.Schema, rows int) *Batch {
	return &Batch{Schema: schema, Rows: rows, Columns: make([]arrow.ArrayData, schema.NumFields())}
}

// EmptyBatch returns a complete batch of no rows.
func EmptyBatch(schema *arrow.Schema) *Batch {
	b := NewBatch(schema, 0)
	for i := range b.Columns {
		b.Columns[i] = column.NewNulls(schema.Field(i).Type, 0)
	}
	return b
}

// Add sets a column to the selected rows of v.
func (b *Batch) Add(col int, v *column.Vector, rows *column.Selection) { b.Columns[col] = v.Take(rows) }

// Size implements task.Result.
func (b *Batch) Size() (size int64) {
	for _, data := range b.Columns {
		size += 256 + column.Footprint(data)
	}
	return size
}

// Release implements task.Result.
func (b *Batch) Release() {
	column.ReleaseAll(b.Columns)
	b.Columns = nil
}

// Record empties the batch into a record batch, which the caller releases.
func (b *Batch) Record() arrow.RecordBatch {
	columns := b.Columns
	b.Columns = nil
	return column.NewBatch(b.Schema, b.Rows, columns)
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
			batch.Add(i, chunk.Borrow(col), rows)
		}
		return emit(batch.Move())
	}
	return format.Scan[*Batch]{Request: request, Take: take, Work: format.PerChunk(work)}.Run(t.opener.Env, t)
}

// Move hands the columns over to a new batch.
func (b *Batch) Move() *Batch {
	moved := *b
	b.Columns = nil
	return &moved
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

// SchemaID returns a short name that schemas share if their columns' names and types are the same.
func SchemaID(schema *arrow.Schema) string {
	hash := fnv.New64a()
	for i := range schema.NumFields() {
		_, _ = io.WriteString(hash, schema.Field(i).Name+"\x00"+schema.Field(i).Type.String()+"\x00") // A hash accepts any write.
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}

// An Output receives batches, for Python.
type Output interface {
	// Send takes over the batches, which belong to the file with that number.
	Send(file int, batches ...arrow.RecordBatch) error
	// Retract withdraws what has been sent for a file.
	Retract(file int) error
}

// Count returns the number of rows, from the file's metadata if it has any.
func (t *Table) Count() (rows int64, err error) {
	if known, ok := t.Source.(format.Summarizer); ok {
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
	err = format.Gather(t.opener.Env, t.Source, format.Request{}, count, func(n int64) { rows += n })
	return rows, err
}
