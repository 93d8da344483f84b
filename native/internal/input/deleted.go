package input

import (
	"bytes"
	"compress/zlib"
	"io"
	"sort"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
)

// A thinned source is a file without the rows that its table has deleted. Nothing above it knows of those:
// its rows are counted and numbered as if they had never been there.
type thinned struct {
	format.Source
	// live has a bit for each stored row.
	live kernel.Mask
}

// withoutDeleted takes a source whose parts know their rows, and target.File.Deleted.
func withoutDeleted(source format.Source, rows int64, deleted []byte) (format.Source, error) {
	inflating, err := zlib.NewReader(bytes.NewReader(deleted))
	if err != nil {
		return nil, err
	}
	bitmap, err := io.ReadAll(inflating)
	if err != nil {
		return nil, err
	}

	marked := kernel.FromBitmap(bitmap, 0, 8*len(bitmap))
	within := min(marked.Rows(), int(rows))
	if marked.CountRange(0, within) < marked.Count() {
		return nil, fault.New(fault.Unreadable, "its table has deleted rows past its last, of which there are %d", rows)
	}
	dead := kernel.NewMask(int(rows))
	dead.Paste(0, bitmap, 0, within)
	return &thinned{source, dead.Not()}, nil
}

// countLive returns how many of the stored rows [from, to) are live.
func (s *thinned) countLive(from, to int64) int64 {
	return int64(s.live.CountRange(int(from), int(to)))
}

// storedRows returns the fewest stored rows that have so many live ones among them, or else all.
func (s *thinned) storedRows(live int64) int64 {
	return int64(sort.Search(s.live.Rows(), func(rows int) bool { return s.countLive(0, int64(rows)) >= live }))
}

func (s *thinned) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	if request.To > 0 {
		request.From, request.To = s.storedRows(request.From), s.storedRows(request.To)
	}
	next, row, err := s.Source.Scan(request)
	firstRow := s.countLive(0, min(row, int64(s.live.Rows())))
	return changeParts(next, func(part *format.Part) {
		from := row
		row += part.Rows
		part.Rows = s.countLive(from, row)
		s.thinPart(part, from)
	}), firstRow, err
}

// thinPart changes the chunks of a part that starts at a stored row.
func (s *thinned) thinPart(part *format.Part, row int64) {
	changeChunks(part, func(raw *format.Chunk, yield func(*format.Chunk) error) error {
		live := column.Select(kernel.FromBitmap(s.live.Bytes(), int(row), raw.Len))
		row += int64(raw.Len)
		return thinChunk(raw, live).Yield(yield)
	})
}

func thinChunk(raw *format.Chunk, live *column.Selection) *format.Chunk {
	load := func(col int) *column.Vector {
		v := raw.Column(col)
		if live.Count == raw.Len {
			return v
		}
		defer v.Release()
		if v.Data == nil {
			return column.NewCoded(v.Type, v.Dict, column.Pick(v.Codes, live), live.Bits(v.Valid))
		}
		return column.Own(v.Take(live))
	}
	sketch := func(col int) column.Outline {
		outline := raw.Outline(col)
		outline.Tight = false // The least or greatest value may be in a deleted row, of any chunk.
		return outline
	}
	return &format.Chunk{Len: live.Count, Load: load, Sketch: sketch}
}
