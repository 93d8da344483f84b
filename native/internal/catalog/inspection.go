package catalog

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/stats"
	"basalticred/native/internal/task"
)

// An inspection gathers one file's rows, statistics and locators, from its metadata as far as that is exact.
type inspection struct {
	table     *input.Table
	stride    int64
	rows      int64
	locators  []format.Locator
	summaries map[int]*stats.Summary // by column
	marks     []int64
	marked    int64 // the offset of the latest mark
}

// chunkStats are what one chunk adds to an inspection.
type chunkStats struct {
	rows      int
	block     *format.Locator
	offsets   []int64
	summaries []stats.Summary
}

func (c chunkStats) Size() int64 { return 4096 + 8*int64(len(c.offsets)) }
func (chunkStats) Release()      {}

// gather summarizes the wanted columns, or all if that is nil.
func (s *inspection) gather(run *task.Run, wanted []string) error {
	known := s.table.Summarizer()
	request := format.Request{Columns: s.fromMetadata(known, wanted), Locate: known == nil}
	if known != nil {
		s.locators = known.Locators()
	}
	if known != nil && len(request.Columns) == 0 {
		for _, l := range s.locators {
			s.rows += l.RowCount
		}
		run.BytesDone.Add(s.table.File.Size)
		return nil
	}

	summarize := func(chunk *format.Chunk, at format.Position, emit func(chunkStats) error) error {
		seen := chunkStats{rows: chunk.Len, block: at.Block, offsets: chunk.Offsets}
		for _, col := range request.Columns {
			v := chunk.Column(col)
			data := v.Decode()
			seen.summaries = append(seen.summaries, stats.Summarize(data))
			data.Release()
			v.Release()
		}
		if err := input.RefuseFlaws(chunk, at); err != nil {
			return err
		}
		return emit(seen)
	}
	take := func(seen chunkStats) error {
		for i, col := range request.Columns {
			s.summaries[col].Merge(seen.summaries[i])
		}
		s.addLocators(seen)
		s.addMarks(seen)
		s.rows += int64(seen.rows)
		return nil
	}
	return format.Scan[chunkStats]{Request: request, Work: format.PerChunk(summarize), Take: take}.Run(run, s.table)
}

// fromMetadata starts a summary of each wanted column, and returns those that have to be read for it.
func (s *inspection) fromMetadata(known format.Summarizer, wanted []string) (unknown []int) {
	s.summaries = map[int]*stats.Summary{}
	for col, field := range s.table.Schema().Fields() {
		if !stats.Covers(field.Type) || wanted != nil && !slices.Contains(wanted, field.Name) {
			continue
		}
		summary := &stats.Summary{}
		s.summaries[col] = summary

		var extremes arrow.ArrayData
		var nulls int64
		if known != nil {
			extremes, nulls = known.Extremes(col)
		}
		if extremes == nil {
			unknown = append(unknown, col)
			continue
		}
		*summary = stats.Summarize(extremes)
		summary.Nulls = nulls
		extremes.Release()
	}
	return unknown
}

func (s *inspection) fileStats() fileStats {
	stored := fileStats{Rows: s.rows, Columns: map[string]columnStats{}}
	for _, col := range slices.Sorted(maps.Keys(s.summaries)) {
		field := s.table.Schema().Field(col)
		stored.Columns[field.Name] = storedStats(s.summaries[col], field.Type)
	}
	return stored
}

// addLocators takes a block's own locator, or makes one at each multiple of the stride.
func (s *inspection) addLocators(seen chunkStats) {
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

func (s *inspection) addMarks(seen chunkStats) {
	gap := max(markBytes, s.table.File.Size/maxMarks)
	for row, offset := range seen.offsets {
		if offset >= s.marked+gap {
			s.marks = append(s.marks, s.rows+int64(row), offset)
			s.marked = offset
		}
	}
}

// finishLocators fills in what each locator learns from the next.
func (s *inspection) finishLocators() []format.Locator {
	end := format.Locator{FirstRow: s.rows, FirstByte: &s.table.File.Size}
	for i := len(s.locators) - 1; i >= 0; i-- {
		l := &s.locators[i]
		l.RowCount = end.FirstRow - l.FirstRow
		if l.FirstByte != nil && l.TotalByteSize == 0 && s.table.IsInferred() {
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
