package csv

import (
	"bytes"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/format/text"
)

// The shape is decided from this many records.
const sampleRecords = 100

// A sample is the first records under one dialect.
type sample struct {
	dialect
	rows   []text.Row
	ends   []int
	lines  []int // how many each row takes up
	padded []int // how many cells of each row are padded
	bad    []string
}

func (d dialect) sample(head []byte, pos int, complete bool) sample {
	s := sample{dialect: d}
	var r record
	var scratch []byte
	for ; pos < len(head) && len(s.rows) < sampleRecords; pos = r.end {
		d.scan(&r, head, pos)
		if !complete && (r.open || r.end == len(head)) {
			break
		}
		row, padded := make(text.Row, len(r.cells)), 0
		for i, raw := range r.cells {
			if len(cell.Trim(raw)) < len(raw) {
				padded++
			}
			if r.problem == "" || i < len(row)-1 {
				raw = d.clean(raw, &scratch)
			}
			row[i] = string(cell.Trim(raw))
		}
		s.rows = append(s.rows, row)
		s.ends = append(s.ends, r.end)
		s.lines = append(s.lines, countLines(head[pos:r.end]))
		s.padded = append(s.padded, padded)
		s.bad = append(s.bad, r.problem)
	}
	return s
}

func countLines(record []byte) int {
	record = bytes.TrimRight(record, "\r\n")
	count := func(text string) int { return bytes.Count(record, []byte(text)) }
	return 1 + count("\n") + count("\r") - count("\r\n")
}

// A score says how well a delimiter divides the first rows.
type score struct {
	// fits counts the lines of the well-formed rows that it divides as it does the header, or is 0 if it does not
	// divide that. By rows, a delimiter would win by tearing apart a quoted cell of many lines.
	fits int
	// values counts the cells that look like numbers or dates.
	values int
}

func (s sample) score() (total score) {
	at := text.FindHeader(s.rows)
	if at == len(s.rows) || len(s.rows[at]) < 2 {
		return total
	}
	for i, row := range s.rows[at:] {
		if s.bad[at+i] == "" && len(row) >= s.rows[at].Extent() && row.Extent() <= len(s.rows[at]) {
			total.fits += s.lines[at+i]
			total.values += row.Values()
		}
	}
	return total
}

// beats is true if it fits plainly more lines, or as many with plainly more values: 1;2,5 has two, and not one.
func (s score) beats(other score) bool {
	return 4*s.fits > 5*other.fits || s.fits >= other.fits && 4*s.values > 5*other.values
}

// controlA is Hive's delimiter.
const controlA = 1

// chooseDelimiter keeps the usual delimiter unless another plainly fits better.
func chooseDelimiter(d dialect, head []byte, pos int, complete bool) sample {
	best := d.sample(head, pos, complete)
	for _, d.Delimiter = range []byte{'\t', ';', ',', '|', controlA} {
		taken := d.Delimiter == best.Delimiter || d.isQuote(d.Delimiter) || d.isEscape(d.Delimiter)
		if taken || !holds(head, d.Delimiter) {
			continue
		}
		// No text has a Ctrl-A of its own, so that one need only fit as well.
		other := d.sample(head, pos, complete)
		theirs, ours := other.score(), best.score()
		if theirs.beats(ours) || d.Delimiter == controlA && theirs.fits >= max(1, ours.fits) {
			best = other
		}
	}
	return best
}
