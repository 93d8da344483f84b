package csv

import (
	"bytes"
	"slices"
	"strings"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
)

// A shape is where a file's table is and how it is laid out. It is decided from the first lines, and maps store it.
type shape struct {
	dialect
	// Start is the offset of the first row, and Lines counts the lines before it.
	Start int64    `json:"start"`
	Lines int64    `json:"lines"`
	Names []string `json:"names"`
	// Spare counts the unnamed, empty columns after Names, which trailing separators make.
	Spare int `json:"spare,omitempty"`
	// Stride is the number of cells that most lines have.
	Stride int `json:"stride"`
	// Ragged is set if short lines are usual, so that a short last one is no sign of a cut.
	Ragged bool `json:"ragged,omitempty"`
}

// The shape is decided from this many records.
const sampleRecords = 100

// A sample is the first records under one dialect.
type sample struct {
	dialect
	rows   []text.Row
	ends   []int
	padded []int // how many cells of each row are padded
	bad    []string
}

func (d dialect) sample(head []byte, pos int, complete bool) sample {
	s := sample{dialect: d}
	var r record
	var scratch []byte
	for ; pos < len(head) && len(s.rows) < sampleRecords; pos = r.end {
		if d.scan(&r, head, pos); !complete && (r.open || r.end == len(head)) {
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
		s.rows, s.ends, s.padded, s.bad = append(s.rows, row), append(s.ends, r.end), append(s.padded, padded), append(s.bad, r.problem)
	}
	return s
}

func cellCount(r text.Row) int { return len(r) }

// A score says how well a delimiter divides the first rows.
type score struct {
	// fits counts the well-formed rows that it divides as it does the header. It is 0 if it does not divide that.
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
			total.fits, total.values = total.fits+1, total.values+row.Values()
		}
	}
	return total
}

// beats is true if it fits plainly more rows, or as many with plainly more values: 1;2,5 has two, and not one.
func (s score) beats(other score) bool {
	return 4*s.fits > 5*other.fits || s.fits >= other.fits && 4*s.values > 5*other.values
}

// chooseDelimiter keeps the usual delimiter unless another plainly fits better.
func chooseDelimiter(d dialect, head []byte, pos int, complete bool) sample {
	best := d.sample(head, pos, complete)
	for _, d.Delimiter = range []byte("\t;,|") {
		if d.Delimiter == best.Delimiter || bytes.IndexByte(head, d.Delimiter) < 0 {
			continue
		}
		if other := d.sample(head, pos, complete); other.score().beats(best.score()) {
			best = other
		}
	}
	return best
}

// sniff decides the shape. usual is the delimiter of the file's extension, and is kept if fixed is set.
func (s *source) sniff(usual format.Registration, fixed bool) error {
	options := s.Env.Options
	if options.Delimiter != "" {
		usual.Delimiter, fixed = options.Delimiter, true
	}
	if options.HasHeader != nil {
		usual.HasHeader = *options.HasHeader
	}
	for size := text.SampleSize; ; size *= 4 {
		head, err := s.Head(size)
		if err != nil {
			return err
		}
		complete := len(head) < size
		d, pos, declared := preamble(head, usual.Delimiter[0], options.SkipRows, fixed)
		first := d.sample(head, pos, complete)
		if !fixed && !declared {
			first = chooseDelimiter(d, head, pos, complete)
		}
		at := text.FindHeader(first.rows)
		if complete || at+2 < len(first.rows) || size >= format.MaxRecordBytes || int64(size) > s.Env.Limit()/16 {
			if at == len(first.rows) && !complete {
				return fault.New(fault.IO, "it has no header in its first %d rows or %d MB. Set ReadOptions(skip_rows=...) if the table starts later", sampleRecords, size>>20)
			}
			return s.adopt(first, head, pos, usual.HasHeader)
		}
	}
}

// preamble passes over a byte-order mark, the lines to skip, Excel's sep= line and blank lines.
func preamble(head []byte, delimiter byte, skip *int, fixed bool) (d dialect, pos int, declared bool) {
	d = dialect{Delimiter: delimiter, Newline: '\n'}
	if bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) {
		d.Newline = '\r'
	}
	rest := bytes.TrimPrefix(head, []byte(text.BOM))
	for n := 0; skip != nil && n < *skip && len(rest) > 0; n++ {
		_, rest, _ = bytes.Cut(rest, []byte{d.Newline})
	}
	line, after, _ := bytes.Cut(rest, []byte{d.Newline})
	if named, ok := strings.CutPrefix(strings.ToLower(strings.Trim(string(line[:min(len(line), 16)]), "\"\r")), "sep="); ok && len(named) == 1 {
		if rest, declared = after, true; !fixed {
			d.Delimiter = named[0]
		}
	}
	return d, len(head) - len(bytes.TrimLeft(rest, "\r\n")), declared
}

// adopt takes the shape from a sample that starts at pos.
func (s *source) adopt(first sample, head []byte, pos int, hasHeader bool) error {
	s.shape = shape{dialect: first.dialect, Start: int64(len(head))}
	at := slices.IndexFunc(first.rows, func(r text.Row) bool { return r.Filled() > 0 })
	if at < 0 {
		return nil
	}
	if hasHeader && s.Env.Options.SkipRows == nil {
		at = text.FindHeader(first.rows)
	}
	header, body := first.rows[at], first.rows[at:]
	if hasHeader {
		body, pos = body[1:], first.ends[at]
		text.WarnOfHeader(s.File, first.rows[:at], header)
	} else {
		commonest, _ := text.Commonest(body, cellCount)
		header = make(text.Row, max(len(header), commonest))
	}
	s.Start, s.Lines = int64(pos), int64(bytes.Count(head[:pos], []byte{s.Newline}))
	garbled, err := s.CheckEncoding(head[:pos])
	switch {
	case err != nil:
		return err
	case garbled:
		return fault.New(fault.IO, "its header %s", s.GarbledReason())
	case hasHeader && first.bad[at] != "":
		return fault.New(fault.IO, "line %d, the header, %s", max(1, s.Lines), first.bad[at])
	case len(header) > format.MaxColumns:
		return fault.New(fault.IO, "it has %d columns, more than the limit of %d", len(header), format.MaxColumns)
	}
	columns, padded, cells := header.Extent(), 0, 0
	for i, row := range body {
		columns = max(columns, min(row.Extent(), len(header)))
		last := i == len(body)-1
		s.Ragged = s.Ragged || !last && row.Filled() > 0 && len(row) < header.Extent()
		padded, cells = padded+first.padded[len(first.rows)-len(body)+i], cells+row.Filled()
	}
	s.Padded = 2*first.padded[at] >= max(2, len(header)) || len(header) > 1 && 2*padded >= cells && padded > len(body) || len(header) == 2 && first.padded[at] > 0
	if s.spareUsed {
		columns = len(header)
	}
	s.Names, s.Spare = text.UniqueNames(header[:columns]), len(header)-columns
	s.Stride, _ = text.Commonest(body, cellCount)
	s.Stride = max(s.Stride, columns)
	return nil
}
