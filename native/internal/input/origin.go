package input

import (
	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
)

// A Parquet writer can reuse how a column was stored, as long as no conversion has touched it.

// unchanged returns the column of the source that one of the table's is, or -1 if it was converted or is absent.
func (t *Table) unchanged(col int) int {
	switch {
	case t.casts == nil:
		return col
	case col >= len(t.casts) || t.casts[col].steps != nil:
		return -1
	}
	return t.casts[col].source
}

// verbatimLoader is the LoadVerbatim of a chunk whose columns are converted from those of raw.
func (t *Table) verbatimLoader(raw *format.Chunk) func(int) *column.Vector {
	if raw.LoadVerbatim == nil {
		return nil
	}
	return func(col int) *column.Vector {
		if source := t.unchanged(col); source >= 0 {
			return raw.LoadVerbatim(source)
		}
		return nil
	}
}

// conformStored is the Stored of a chunk whose columns are converted from those of one with raw.
func (t *Table) conformStored(raw *format.Stored) *format.Stored {
	if raw == nil {
		return nil
	}
	stored := *raw
	stored.Pages = func(col int) any {
		if source := t.unchanged(col); source >= 0 {
			return raw.Pages(source)
		}
		return nil
	}
	stored.Again = func(yield func(*format.Chunk) error) error {
		return raw.Again(func(chunk *format.Chunk) error { return t.conform(chunk, nil, yield) })
	}
	return &stored
}

// Origin tells a writer how the unchanged columns were stored. It is nil unless the file is Parquet.
func (t *Table) Origin() *parquet.Origin {
	source := t.source
	if wrapper, ok := source.(interface{ unwrap() format.Source }); ok {
		source = wrapper.unwrap()
	}
	origin := parquet.OriginOf(source)
	for col := 0; origin != nil && col < t.schema.NumFields(); col++ {
		if place := t.unchanged(col); place >= 0 {
			origin.Keep(t.schema.Field(col).Name, place)
		}
	}
	return origin
}

func (s *indexed) unwrap() format.Source { return s.Source }
