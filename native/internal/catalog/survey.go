package catalog

import (
	"slices"

	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
)

// A survey gathers one file's rows, statistics and locators, from its metadata as far as that is exact.
type survey struct {
	*input.Table
	stride    int64
	rows      int64
	locators  []format.Locator
	summaries map[int]*summary
	marks     []int64
	marked    int64 // the offset of the latest mark
}

// A sighting is what one chunk adds to a survey.
type sighting struct {
	rows      int
	block     *format.Locator
	offsets   []int64
	summaries []summary
}

func (s sighting) Size() int64 { return 4096 + 8*int64(len(s.offsets)) }
func (sighting) Release()      {}

func (s *survey) run(env *format.Env, wanted []string) error {
	known := s.Summarizer()
	request := format.Request{Locate: known == nil}
	for col, field := range s.Schema().Fields() {
		if !hasStats(field.Type) || wanted != nil && !slices.Contains(wanted, field.Name) {
			continue
		}
		s.summaries[col] = &summary{}
		if known == nil || !s.summaries[col].fromMetadata(known, col) {
			request.Columns = append(request.Columns, col)
		}
	}
	if known != nil {
		s.locators = known.Locators()
		if len(request.Columns) == 0 {
			for _, l := range s.locators {
				s.rows += l.RowCount
			}
			env.BytesDone.Add(s.File.Size)
			return nil
		}
	}
	look := func(chunk *format.Chunk, at format.Position, emit func(sighting) error) error {
		seen := sighting{rows: chunk.Len, block: at.Block, offsets: chunk.Offsets}
		for _, col := range request.Columns {
			v := chunk.Column(col)
			data := v.Decode()
			seen.summaries = append(seen.summaries, summarize(data))
			data.Release()
			v.Release()
		}
		if err := input.RefuseFlaws(chunk, at); err != nil {
			return err
		}
		return emit(seen)
	}
	return format.Scan[sighting]{Request: request, Work: format.PerChunk(look), Take: func(seen sighting) error {
		for i, col := range request.Columns {
			s.summaries[col].merge(seen.summaries[i])
		}
		s.addLocators(seen)
		s.addMarks(seen)
		s.rows += int64(seen.rows)
		return nil
	}}.Run(env, s.Table)
}

func (s *summary) fromMetadata(known format.Summarizer, col int) bool {
	extremes, nulls := known.Extremes(col)
	if extremes == nil {
		return false
	}
	defer extremes.Release()
	*s = summarize(extremes)
	s.nulls = nulls
	return true
}

func (s *survey) addLocators(seen sighting) {
	if seen.block != nil {
		seen.block.FirstRow = s.rows
		s.locators = append(s.locators, *seen.block)
	}
	for row := (s.stride - s.rows%s.stride) % s.stride; row < int64(len(seen.offsets)); row += min(s.stride, 1<<40) {
		l := format.Locator{Ordinal: len(s.locators), FirstRow: s.rows + row}
		if offset := seen.offsets[row]; offset >= 0 {
			l.FirstByte = &offset
		}
		s.locators = append(s.locators, l)
	}
}

// Marks are this many bytes apart, or more in a file that would otherwise have too many.
const markBytes, maxMarks = 256 << 10, 2048

func (s *survey) addMarks(seen sighting) {
	gap := max(markBytes, s.File.Size/maxMarks)
	for row, offset := range seen.offsets {
		if offset >= s.marked+gap {
			s.marks = append(s.marks, s.rows+int64(row), offset)
			s.marked = offset
		}
	}
}

// finishLocators fills in what each locator learns from the next.
func (s *survey) finishLocators() []format.Locator {
	end := format.Locator{FirstRow: s.rows, FirstByte: &s.File.Size}
	for i := len(s.locators) - 1; i >= 0; i-- {
		l := &s.locators[i]
		l.RowCount = end.FirstRow - l.FirstRow
		if l.FirstByte != nil && l.TotalByteSize == 0 && s.IsGuessed() {
			l.TotalByteSize = *end.FirstByte - *l.FirstByte
			l.CompressedSize = l.TotalByteSize
		}
		if l.Columns == nil {
			l.Columns = []format.ColumnLocator{}
		}
		end = *l
	}
	return s.locators
}
