package format

import (
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
)

// A Chunk is a run of rows whose columns are decoded on demand. Decoding panics
// with the cause if the bytes are bad, for fault.Guard to catch.
type Chunk struct {
	Len int
	// Load decodes a column. It is called at most once for each.
	Load func(i int) *column.Vector
	// LoadVerbatim, unless nil, returns a column as its Parquet file stores it, or nil if Load loses nothing of that.
	// It is called at most once for each, and only Parquet's writer understands the result.
	LoadVerbatim func(i int) *column.Vector
	// Sketch, unless nil, tells what is known of a column without decoding it.
	Sketch func(i int) column.Outline
	// Flaws holds, by row, what could not be read and was left null.
	Flaws map[int]Flaw
	// Offsets, if requested and known, holds the byte of the file at which each row starts.
	Offsets []int64
	// Stored is nil unless the chunk is of a row group whose pages a writer could copy.
	Stored *Stored

	borrowed map[int]*column.Vector // by column, and by its complement if it is verbatim
}

// Stored ties a chunk to its row group of Parquet, all of which is in one part. It is valid until that part ends.
type Stored struct {
	// IsFirst and IsLast tell where in the row group the chunk lies.
	IsFirst, IsLast bool
	// Pages returns the row group's pages of a column, which only Parquet's writer understands.
	// It returns nil if the column's values are not the stored ones.
	Pages func(i int) any
	// Again yields the chunk's rows once more.
	Again func(yield func(*Chunk) error) error
}

// A Flaw is a line or cell that could not be read.
type Flaw struct {
	Reason, Raw string
	// Cells holds the text of each such cell, by its column's name.
	Cells map[string]string
}

// AddFlaw records a flaw, after any that the row has already.
func (c *Chunk) AddFlaw(row int, flaw Flaw) {
	if c.Flaws == nil {
		c.Flaws = map[int]Flaw{}
	}
	if earlier, ok := c.Flaws[row]; ok {
		cells := map[string]string{}
		maps.Copy(cells, earlier.Cells)
		maps.Copy(cells, flaw.Cells)
		flaw = Flaw{earlier.Reason + "; " + flaw.Reason, earlier.Raw + "\n" + flaw.Raw, cells}
	}
	c.Flaws[row] = flaw
}

// Rows returns the number of rows.
func (c *Chunk) Rows() int { return c.Len }

// Borrow returns a column that the chunk goes on owning.
func (c *Chunk) Borrow(i int) *column.Vector {
	if c.borrowed[i] == nil {
		c.keep(i, c.Load(i))
	}
	return c.borrowed[i]
}

// Column hands a column over to the caller, who releases it. Nobody may ask for it again.
func (c *Chunk) Column(i int) *column.Vector {
	if v := c.borrowed[i]; v != nil {
		delete(c.borrowed, i)
		return v
	}
	return c.Load(i)
}

func (c *Chunk) keep(key int, v *column.Vector) {
	if c.borrowed == nil {
		c.borrowed = map[int]*column.Vector{}
	}
	c.borrowed[key] = v
}

// Verbatim borrows what LoadVerbatim gives, which may be nil.
func (c *Chunk) Verbatim(i int) *column.Vector {
	if c.LoadVerbatim != nil && c.borrowed[^i] == nil {
		if v := c.LoadVerbatim(i); v != nil {
			c.keep(^i, v)
		}
	}
	return c.borrowed[^i]
}

// Lend passes use a column for Parquet's writer, which is verbatim if that differs. Nobody may ask for it again.
func (c *Chunk) Lend(i int, use func(*column.Vector)) {
	v := c.Verbatim(i)
	if v == nil {
		v = c.Column(i)
		defer v.Release()
	}
	use(v)
}

// slice returns rows [from, to) as a chunk that borrows from this one.
func (c *Chunk) slice(from, to int) *Chunk {
	part := &Chunk{Len: to - from, Sketch: c.Sketch}
	part.Load = func(i int) *column.Vector { return c.Borrow(i).Slice(from, to) }
	part.LoadVerbatim = func(i int) *column.Vector {
		if v := c.Verbatim(i); v != nil {
			return v.Slice(from, to)
		}
		return nil
	}
	if c.Offsets != nil {
		part.Offsets = c.Offsets[from:to]
	}
	for row := from; row < to && len(c.Flaws) > 0; row++ {
		if flaw, ok := c.Flaws[row]; ok {
			part.AddFlaw(row-from, flaw)
		}
	}
	return part
}

// Outline tells what is known of a column without decoding it.
func (c *Chunk) Outline(i int) column.Outline {
	if c.Sketch == nil {
		return column.Outline{}
	}
	return c.Sketch(i)
}

// Yield passes the chunk to yield, and then frees the columns that were borrowed.
func (c *Chunk) Yield(yield func(*Chunk) error) error {
	defer func() {
		for _, v := range c.borrowed {
			v.Release()
		}
	}()
	return yield(c)
}

// BatchRowSize returns the mean bytes per row of a batch.
func BatchRowSize(batch arrow.RecordBatch) int64 {
	var size int64
	for _, values := range batch.Columns() {
		size += column.Footprint(values.Data())
	}
	return size / max(1, batch.NumRows())
}

// YieldBatch yields rows [from, to) of a batch in chunks of step rows. own is column.Own or column.OwnHeap.
func YieldBatch(
	batch arrow.RecordBatch,
	from, to, step int,
	own func(arrow.ArrayData) *column.Vector,
	yield func(*Chunk) error,
) error {
	for ; from < to; from += step {
		end := min(from+step, to)
		chunk := &Chunk{
			Len:  end - from,
			Load: func(i int) *column.Vector { return own(column.Slice(batch.Column(i).Data(), from, end)) },
		}
		if err := chunk.Yield(yield); err != nil {
			return err
		}
	}
	return nil
}
