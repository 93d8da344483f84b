package input

import (
	"maps"
	"slices"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/kernel"
)

// Scan implements format.Source.
func (t *Table) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	if t.casts == nil {
		return t.source.Scan(request)
	}
	// A column that can fail is converted whether it is wanted or not, as it decides its rows' fate.
	var eager []int
	wanted := request.Columns
	request.Columns = nil
	for col, c := range t.casts {
		if c.doubt != nil {
			return nil, 0, c.doubt
		}
		_, isWanted := slices.BinarySearch(wanted, col)
		canFail := c.steps != nil || c.required || c.check != nil
		if canFail {
			eager = append(eager, col)
		}
		if c.source >= 0 && (canFail || isWanted) {
			request.Columns = append(request.Columns, c.source)
		}
	}
	slices.Sort(request.Columns)
	next, firstRow, err := t.source.Scan(request)
	return changeParts(next, func(part *format.Part) {
		changeChunks(part, func(raw *format.Chunk, yield func(*format.Chunk) error) error {
			return t.conform(raw, eager, yield)
		})
	}), firstRow, err
}

// conform yields a chunk of the table's columns. The eager ones are converted first, so that its flaws are complete.
func (t *Table) conform(raw *format.Chunk, eager []int, yield func(*format.Chunk) error) error {
	chunk := &format.Chunk{Len: raw.Len, Flaws: maps.Clone(raw.Flaws), Offsets: raw.Offsets}
	chunk.Load = func(col int) *column.Vector { return t.convertColumn(chunk, raw, col) }
	chunk.LoadVerbatim, chunk.Stored = t.verbatimLoader(raw), t.conformStored(raw.Stored)
	return chunk.Yield(func(chunk *format.Chunk) error {
		for _, col := range eager {
			chunk.Borrow(col)
		}
		return yield(chunk)
	})
}

// convertColumn makes a column of chunk from raw, and adds a flaw to chunk for each cell that will not do.
func (t *Table) convertColumn(chunk, raw *format.Chunk, col int) *column.Vector {
	c, field := t.casts[col], t.schema.Field(col)
	var v *column.Vector
	switch {
	case c.source >= 0:
		v = raw.Column(c.source)
	case c.key != nil && c.key.Value != nil:
		v = keyColumn(*c.key.Value, raw)
	default:
		v = column.OwnHeap(column.NewNulls(field.Type, raw.Len))
	}
	defer func() { v.Release() }() // A step may panic.

	unfit := kernel.NewMask(raw.Len)
	for _, step := range c.steps {
		converted, failed := step.Apply(v)
		if c.guessed && failed.Count() > 0 { // The cell may fit once the whole file has shown its spelling.
			converted.Release()
			panic(format.ErrGuessedWrong)
		}
		t.reportCells(chunk, v, failed, field.Name, UnfitReason(field.Name, converted.DataType()))
		unfit.Or(failed)
		v.Release()
		v = column.OwnHeap(converted)
	}

	if valid := v.Validity(); c.required && !valid.IsNil() {
		for row := range valid.Clone().Or(unfit).Not().Ones() {
			if _, malformed := raw.Flaws[row]; !malformed {
				chunk.AddFlaw(row, format.Flaw{Reason: cellReason(field.Name, "the schema allows no null")})
			}
		}
	}
	if c.check != nil {
		failed, problem := c.check(v)
		t.reportCells(chunk, v, failed, field.Name, cellReason(field.Name, problem))
	}

	loaded := v
	v = nil
	return loaded
}

func (t *Table) reportCells(chunk *format.Chunk, v *column.Vector, failed kernel.Mask, name, reason string) {
	if failed.Count() == 0 {
		return
	}
	data := v.Decode()
	defer data.Release()
	render := column.Render(data)
	for row := range failed.Ones() {
		raw := text.Escaped(render(nil, row))
		flaw := format.Flaw{Reason: reason, Raw: raw, Cells: map[string]string{name: raw}}
		if fit := t.opener.config.Fit; fit != nil && fit.Mask != "" {
			flaw.Cells[name] = fit.Mask
		}
		chunk.AddFlaw(row, flaw)
	}
}
