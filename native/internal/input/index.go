package input

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// An indexed source is one that pandas wrote, with a column for each range of its index. pandas stores
// evenly spaced ids in metadata alone, where no rule can name them and no selection of rows keeps them.
type indexed struct {
	format.Source
	schema *arrow.Schema
	// ranges are the columns that follow the source's own, of which there are stored.
	ranges []*indexRange
	stored int
	rows   int64
}

// An indexedSummarizer is an indexed source whose own is a format.Summarizer.
type indexedSummarizer struct {
	*indexed
	format.Summarizer
}

// withPandasIndex returns the source itself unless pandas has left a range in its metadata.
func (o *Opener) withPandasIndex(source format.Source, path string) format.Source {
	frame := frameWithRange(source.Schema())
	if frame == nil {
		return source
	}
	s := &indexed{Source: source, stored: source.Schema().NumFields(), rows: declaredRows(source)}
	s.schema, s.ranges = frame.withoutRanges(source.Schema(), func(r *indexRange) bool {
		name, isNamed := r.name()
		isIDs := isNamed || len(frame.levels) > 1 // A lone range without a name only numbers the rows.
		return isIDs && o.canKeep(r, name, s.rows, path)
	})
	if summarizer, ok := source.(format.Summarizer); ok {
		return indexedSummarizer{s, summarizer}
	}
	return s
}

// canKeep reports whether a range can become a column, and warns if that loses what pandas would have read.
func (o *Opener) canKeep(r *indexRange, name string, rows int64, path string) bool {
	switch {
	case rows < 0:
		o.Run.Notes.Add(fmt.Sprintf("the pandas index %q is left out, as a stream does not show whether it still fits "+
			"the rows. Pass the table itself, or make it with preserve_index=True", name), path)
		return false
	case !r.labels(rows): // The metadata is left over from other rows, and pandas ignores it too.
		return false
	case o.schema != nil && o.config.Fit == nil && o.PlaceOf(name) < 0:
		o.Run.Notes.Add(fmt.Sprintf("the pandas index %q has no place in the schema, so it is left out of", name), path)
		return false
	}
	return true
}

// withoutPandasRanges returns a schema that was taken from one frame, fit to describe other rows.
func withoutPandasRanges(schema *arrow.Schema) *arrow.Schema {
	if frame := frameWithRange(schema); frame != nil {
		schema, _ = frame.withoutRanges(schema, func(*indexRange) bool { return false })
	}
	return schema
}

// declaredRows returns the number of a source's rows, or -1 if only reading them would tell.
func declaredRows(source format.Source) int64 {
	if sized, ok := source.(interface{ Rows() int64 }); ok {
		return sized.Rows()
	}
	return -1
}

func (s *indexed) Schema() *arrow.Schema { return s.schema }

// Scan relies on each part to know its number of rows, as those of a source that declares its own do.
func (s *indexed) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	firstRange, _ := slices.BinarySearch(request.Columns, s.stored)
	if firstRange == len(request.Columns) {
		return s.Source.Scan(request)
	}
	request.Columns = request.Columns[:firstRange]
	next, firstRow, err := s.Source.Scan(request)
	row := firstRow
	return changeParts(next, func(part *format.Part) {
		s.extendPart(part, row)
		row += part.Rows
	}), firstRow, err
}

// extendPart adds the ranges to each chunk of a part that starts at row.
func (s *indexed) extendPart(part *format.Part, row int64) {
	changeChunks(part, func(chunk *format.Chunk, yield func(*format.Chunk) error) error {
		s.extendChunk(chunk, row)
		row += int64(chunk.Len)
		return yield(chunk)
	})
}

func (s *indexed) extendChunk(chunk *format.Chunk, firstRow int64) {
	own := *chunk
	chunk.Stored = nil
	chunk.Load = func(col int) *column.Vector {
		if col < s.stored {
			return own.Load(col)
		}
		return column.Own(s.ranges[col-s.stored].array(firstRow, 1, own.Len))
	}
	chunk.Sketch = func(col int) column.Outline {
		if col < s.stored {
			return own.Outline(col)
		}
		return column.Outline{}
	}
}

// array returns the labels of n rows that lie stride apart.
func (r *indexRange) array(firstRow, stride int64, n int) arrow.ArrayData {
	labels := mem.Get[int64](n)
	for i := range labels {
		labels[i] = r.Start + (firstRow+int64(i)*stride)*r.Step
	}
	return column.NewFixed(arrow.PrimitiveTypes.Int64, n, labels, kernel.Mask{})
}

// Extremes gives those of a range as its first and last label.
func (s indexedSummarizer) Extremes(col int) (arrow.ArrayData, int64) {
	if col < s.stored {
		return s.Summarizer.Extremes(col)
	}
	return s.ranges[col-s.stored].array(0, s.rows-1, int(min(s.rows, 2))), 0
}
