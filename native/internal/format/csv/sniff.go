package csv

import (
	"bytes"
	"slices"
	"strings"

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
	// Multiline is set if most rows have a line break in quotes.
	Multiline bool `json:"multiline,omitempty"`
	// Warnings say what is doubtful in all this. A map does not silence them.
	Warnings []string `json:"warnings,omitempty"`
}

func cellCount(r text.Row) int { return len(r) }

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
		if complete {
			head = text.TrimEndMark(head)
		}

		d, pos, declared := preamble(head, usual.Delimiter[0], options, fixed)
		if d.isQuote(d.Delimiter) || d.isEscape(d.Delimiter) {
			return fault.New(fault.Value, "its delimiter %q cannot be the quote or the escape too. "+
				"Set "+fault.Option("delimiter", "")+" if it has another", string(d.Delimiter))
		}

		first := d.sample(head, pos, complete)
		if !fixed && !declared {
			first = chooseDelimiter(d, head, pos, complete)
		}
		at := text.FindHeader(first.rows)
		if complete || at+2 < len(first.rows) || size >= format.MaxRecordBytes || int64(size) > s.Env.Run.Limit()/16 {
			if at == len(first.rows) && !complete {
				return fault.New(fault.Unreadable,
					"it has no header in its first %d rows or %d MB. "+
						"Set "+fault.Option("skip_rows", "")+" if the table starts later",
					sampleRecords, size>>20)
			}
			return s.adopt(first, head, pos, usual.HasHeader)
		}
	}
}

// preamble passes over a byte-order mark, the lines to skip, Excel's sep= line and blank lines.
func preamble(head []byte, delimiter byte, options format.Options, fixed bool) (d dialect, pos int, declared bool) {
	d = newDialect(delimiter, options, head)
	rest := bytes.TrimPrefix(head, []byte(text.BOM))
	for n := 0; options.SkipRows != nil && n < *options.SkipRows && len(rest) > 0; n++ {
		_, rest, _ = bytes.Cut(rest, []byte{d.Newline})
	}
	line, after, _ := bytes.Cut(rest, []byte{d.Newline})
	start := strings.ToLower(strings.Trim(string(line[:min(len(line), 16)]), "\"\r"))
	if named, ok := strings.CutPrefix(start, "sep="); ok && len(named) == 1 {
		rest, declared = after, true
		if !fixed {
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
	} else {
		commonest, _ := text.Commonest(body, cellCount)
		header = make(text.Row, max(len(header), commonest))
	}
	s.Start = int64(pos)
	s.Lines = int64(bytes.Count(head[:pos], []byte{s.Newline}))

	garbled, err := s.CheckEncoding(head[:pos])
	switch {
	case err != nil:
		return err
	case garbled:
		return fault.New(fault.Unreadable, "its header %s", s.GarbledReason())
	case hasHeader && first.bad[at] != "":
		remedy := s.remedy(&record{problem: first.bad[at]}, head[:pos])
		return fault.New(fault.Unreadable, "line %d, the header, %s%s", max(1, s.Lines), first.bad[at], remedy)
	case len(header) > format.MaxColumns:
		return fault.New(fault.Unreadable, "it has %d columns, more than the limit of %d", len(header),
			format.MaxColumns)
	}
	s.measure(first, at, header, body)

	if hasHeader {
		s.Warnings = text.HeaderWarnings(s.Env.Options, first.rows, at)
	}
	if s.Env.Options.Quote == nil && hasSingleQuotes(first.rows[at:]) {
		s.Warnings = append(s.Warnings, singleQuotes)
	}
	s.warnOfShape()
	return nil
}

// measure sets the columns and what is usual in their rows. The table starts at row at, and body ends the sample.
func (s *source) measure(first sample, at int, header text.Row, body []text.Row) {
	columns := header.Extent()
	padded, cells, multiline := 0, 0, 0
	for i, row := range body {
		columns = max(columns, min(row.Extent(), len(header)))
		last := i == len(body)-1
		s.Ragged = s.Ragged || !last && row.Filled() > 0 && len(row) < header.Extent()

		inSample := len(first.rows) - len(body) + i
		padded += first.padded[inSample]
		cells += row.Filled()
		multiline += min(first.lines[inSample]-1, 1)
	}
	s.Multiline = multiline >= 10 && 2*multiline > len(body)
	s.Padded = 2*first.padded[at] >= max(2, len(header)) ||
		len(header) > 1 && 2*padded >= cells && padded > len(body) ||
		len(header) == 2 && first.padded[at] > 0

	if s.spareUsed {
		columns = len(header)
	}
	s.Names = text.UniqueNames(header[:columns])
	s.Spare = len(header) - columns
	s.Stride, _ = text.Commonest(body, cellCount)
	s.Stride = max(s.Stride, columns)
}

func (s *source) warnOfShape() {
	for _, warning := range s.Warnings {
		s.Env.Run.Notes.Add(warning, s.Path)
	}
}
