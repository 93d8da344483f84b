package input

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
)

// A Batch collects selected rows, a column at a time, into a record batch. As a task.Result it
// holds what it has so far.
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

// BytesPerArray is about what an array takes beside its values, here and on its way to Python.
const BytesPerArray = 1 << 10

// Size implements task.Result.
func (b *Batch) Size() (size int64) {
	for _, data := range b.Columns {
		size += BytesPerArray + column.Footprint(data)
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

// Move hands the columns over to a new batch.
func (b *Batch) Move() *Batch {
	moved := *b
	b.Columns = nil
	return &moved
}
