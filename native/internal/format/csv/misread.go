package csv

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/text"
)

// A file in another dialect than the one that it is read in may still be well-formed, with
// other rows than its writer meant. The functions here look for the signs of that.

var (
	useEscape   = "If backslashes escape in this file, set " + fault.Option("escape", `"\\"`)
	useNoQuote  = "If its quotes are plain text, set " + fault.Option("quote", `""`)
	useQuote    = "If single quotes enclose its cells, set " + fault.Option("quote", `"'"`)
	useSkipRows = "If the table starts there, set " + fault.Option("skip_rows", "")

	swallowedRows = `a quoted cell holds lines that look like rows, as it would between two stray quotes. ` +
		fault.Option("quote", `""`) + " reads them as rows. This is in"
	splitRow = `a backslash comes before a line break or separator that seems to be part of a cell. ` +
		fault.Option("escape", `"\\"`) + " reads it so. This is in"
	singleQuotes = `cells in single quotes are read with their quotes. ` +
		fault.Option("quote", `"'"`) + " takes them off. This is in"
)

// misreadings makes each of the warnings come once for a file.
type misreadings struct{ swallowedOnce, splitOnce sync.Once }

// warnAt warns of the record at pos.
func (s *source) warnAt(once *sync.Once, warning string, block *text.Block, pos int) {
	once.Do(func() {
		place := s.Path
		if s.linesCounted {
			counter := text.LineCounter{Block: block, Newline: s.Newline}
			place = fmt.Sprintf("%s (line %d)", s.Path, counter.At(pos))
		}
		s.Env.Run.Notes.Add(warning, place)
	})
}

// checkGrid checks the rows that the vector scanner found. As they all have every cell, a
// row can have been split only if there is one column.
func (s *source) checkGrid(g *grid, block *text.Block) {
	mayBeSwallowed := g.rows < block.Newlines && s.Env.Options.Quote == nil
	mayBeSplit := g.stride == 1 && holds(block.Data, '\\')
	for row := 0; (mayBeSwallowed || mayBeSplit) && row < g.rows; row++ {
		s.checkRecord(block, g.start(row), g.start(row+1), g.stride)
	}
}

// checkRecord warns if the well-formed record from start to end, with so many cells, is probably misread.
// What the user has said of quotes or escapes is not doubted.
func (s *source) checkRecord(block *text.Block, start, end, cells int) {
	raw := trimLineEnd(block.Data[start:end])
	if s.Env.Options.Quote == nil && s.swallowsRows(raw) {
		s.warnAt(&s.swallowedOnce, swallowedRows, block, start)
	}
	if s.Env.Options.Escape == "" && (s.splitsRow(raw, cells, block.Data[end:]) || s.splitsCell(raw, cells)) {
		s.warnAt(&s.splitOnce, splitRow, block, start)
	}
}

func trimLineEnd(raw []byte) []byte {
	for len(raw) > 0 && (raw[len(raw)-1] == '\n' || raw[len(raw)-1] == '\r') {
		raw = raw[:len(raw)-1]
	}
	return raw
}

// swallowsRows reports whether the lines of a record would each be a row if quotes were text.
// The lines of an honest cell seldom have just the separators for that, and numbers in the same places.
func (s *source) swallowsRows(raw []byte) bool {
	first, _, several := bytes.Cut(raw, []byte{s.Newline})
	if !several || s.Stride < 2 || !s.hasCellsOfRow(first) || s.quotesOtherCells(raw) {
		return false
	}

	model := s.split(first)
	lines, rows := 0, 0
	for line := range bytes.SplitSeq(raw, []byte{s.Newline}) {
		if line = trimLineEnd(line); len(line) > 0 {
			lines++
			if s.hasCellsOfRow(line) && !s.isProse(line) && s.split(line).Resembles(model) {
				rows++
			}
		}
	}

	// One separator in each of two lines is little to go by, where most cells have several lines.
	if lines == 2 && s.Stride == 2 && s.Multiline && !slices.Contains(model, `"`) {
		return false
	}
	return rows >= 2 && 3*rows >= 2*lines
}

func (s *source) hasCellsOfRow(line []byte) bool {
	cells := 1 + bytes.Count(line, []byte{s.Delimiter})
	return cells >= len(s.Names) && cells <= max(s.Stride, len(s.Names)+s.Spare)
}

// quotesOtherCells reports whether a record has a second quoted cell, which shows that its writer quotes.
func (s *source) quotesOtherCells(raw []byte) bool {
	var r record
	s.scan(&r, raw, 0)
	quoted := 0
	for _, cell := range r.cells {
		if len(cell) > 0 && s.isQuote(cell[0]) {
			quoted++
		}
	}
	return quoted > 1
}

// isProse reports whether a line has a comma or semicolon as sentences and addresses do, with a space after it.
func (s *source) isProse(line []byte) bool {
	return (s.Delimiter == ',' || s.Delimiter == ';') && !s.Padded && bytes.Contains(line, []byte{s.Delimiter, ' '})
}

// split divides a line at every delimiter.
func (s *source) split(line []byte) (row text.Row) {
	for cell := range bytes.SplitSeq(line, []byte{s.Delimiter}) {
		row = append(row, string(bytes.TrimSpace(cell)))
	}
	return row
}

// splitsRow reports whether a record may be continued, and would fit in one row with the first line of rest.
// A Windows path ends in a backslash too, but in a row that is whole.
func (s *source) splitsRow(raw []byte, cells int, rest []byte) bool {
	if !mayBeContinued(raw) || isPath(bytes.Trim(raw[bytes.LastIndexByte(raw, s.Delimiter)+1:], `"`)) {
		return false
	}
	next, _, _ := bytes.Cut(rest, []byte{s.Newline})
	return len(trimLineEnd(next)) > 0 && cells+bytes.Count(next, []byte{s.Delimiter}) <= max(s.Stride, len(s.Names))
}

// mayBeContinued reports whether a line ends in a backslash, or in a quote that one would keep from closing its cell.
func mayBeContinued(line []byte) bool { return endsInEscape(bytes.TrimSuffix(line, []byte(`"`)), '\\') }

// isPath reports whether a cell that ends in a backslash is a drive, or has another before a name.
func isPath(cell []byte) bool {
	if len(cell) == len(`C:\`) && cell[1] == ':' {
		return true
	}
	for i := 0; i < len(cell)-1; i++ {
		if cell[i] == '\\' {
			i++
			if cell[i] != '\\' && cell[i] != '"' && cell[i] != '\'' {
				return true
			}
		}
	}
	return false
}

// splitsCell reports whether a record has a cell too many, and a backslash before a delimiter.
// That is no error if its last cell is empty.
func (s *source) splitsCell(raw []byte, cells int) bool {
	return cells > max(s.Stride, len(s.Names)+s.Spare) && bytes.Contains(raw, []byte{'\\', s.Delimiter})
}

// keepingContinuations makes cut leave a line that may be continued to the next block, where splitsRow
// sees what follows it. One line is enough: if the one before it was continued too, this one warns.
func keepingContinuations(cut text.Cut) text.Cut {
	return func(data []byte, plain bool) int {
		end := cut(data, plain)
		if lines := trimLineEnd(data[:end]); mayBeContinued(lines) {
			return cut(lines, plain)
		}
		return end
	}
}

// remedy returns a sentence on the option that may read the malformed record r, or nothing.
func (s *source) remedy(r *record, raw []byte) string {
	options := s.Env.Options
	escapes := func(c byte) bool { return options.Escape == "" && bytes.Contains(raw, []byte{'\\', c}) }
	opensSingleQuote := func(cell []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(cell), []byte("'")) }

	switch {
	case r.problem != "" && (escapes(s.Quote) || options.Escape == "" && endsInEscape(trimLineEnd(raw), '\\')):
		return ". " + useEscape
	case r.problem != "" || s.swallowsRows(trimLineEnd(raw)):
		return ". " + useNoQuote
	case escapes(s.Delimiter) || escapes('"'):
		return ". " + useEscape
	case options.Quote == nil && slices.ContainsFunc(r.cells, opensSingleQuote):
		return ". " + useQuote
	}
	return ""
}

// hasSingleQuotes reports whether some column has them around each of its cells, and has two cells at least.
func hasSingleQuotes(rows []text.Row) bool {
	quoted, bare := map[int]int{}, map[int]bool{}
	for _, row := range rows {
		for col, cell := range row {
			if len(cell) >= 2 && cell[0] == '\'' && cell[len(cell)-1] == '\'' {
				quoted[col]++
			} else if quoted[col] > 0 && !text.IsBlank(cell) {
				bare[col] = true
			}
		}
	}
	for col, n := range quoted {
		if n >= 2 && 2*n >= len(rows) && !bare[col] {
			return true
		}
	}
	return false
}
