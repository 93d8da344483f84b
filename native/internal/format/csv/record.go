package csv

import (
	"bytes"
	"strings"
)

// A record is one row as the plain scanner finds it.
type record struct {
	cells [][]byte // with their quotes, escapes and padding
	end   int      // after its line break
	// terminated is unset if the data ends first, and open is set if it ends within quotes.
	terminated, open bool
	// problem is set for a malformed record, which then ends with the line that its bad cell starts in.
	problem string
}

// scan reads the record at pos into r. It is the definition of the syntax, which the vector scanner must agree with.
// A quote opens a cell only at its start. Elsewhere, as in 5" pipe, it is text.
func (d *dialect) scan(r *record, data []byte, pos int) {
	*r = record{cells: r.cells[:0]}
	for {
		end := d.skipSpaces(data, pos)
		if end < len(data) && d.isQuote(data[end]) {
			end = d.quotedEnd(r, data, end)
		} else {
			end = d.unquotedEnd(data, end)
		}
		r.cells = append(r.cells, data[pos:end])

		pos = end + 1
		if end == len(data) || data[end] != d.Delimiter {
			r.terminated = end < len(data)
			if pos < len(data) && data[end] == '\r' && data[pos] == '\n' {
				pos++
			}
			r.end = min(pos, len(data))
			return
		}
	}
}

// unquotedEnd returns the end of the cell that goes on at pos.
func (d *dialect) unquotedEnd(data []byte, pos int) int {
	for ; pos < len(data) && !d.endsCell(data, pos); pos++ {
		if d.isEscape(data[pos]) {
			pos++
			if d.CRLF && pos+1 < len(data) && data[pos] == '\r' && data[pos+1] == '\n' {
				pos++
			}
		}
	}
	return min(pos, len(data))
}

// quotedEnd returns the end of the cell whose quote opens at pos. If the cell is
// malformed, it tells r so and returns the end of that line.
func (d *dialect) quotedEnd(r *record, data []byte, pos int) int {
	closing := d.closingQuote(data, pos+1)
	if closing < 0 {
		r.open, r.problem = true, "opens a quote that never closes"
	} else if end := d.skipSpaces(data, closing+1); end == len(data) || d.endsCell(data, end) {
		return end
	} else {
		r.problem = "has a quoted cell that is never closed, or text after its closing quote"
	}

	if n := bytes.IndexAny(data[pos:], "\r\n"); n >= 0 {
		return pos + n
	}
	return len(data)
}

// endsCell reports whether the byte at pos, which is neither quoted nor escaped, is a separator.
// Writers that escape their line ends, as MySQL does, leave a CR bare if theirs is LF.
func (d *dialect) endsCell(data []byte, pos int) bool {
	c := data[pos]
	return c == d.Delimiter || c == '\n' ||
		c == '\r' && (d.Escape == none || d.Newline == '\r' || pos+1 == len(data) || data[pos+1] == '\n')
}

func (d *dialect) skipSpaces(data []byte, pos int) int {
	for pos < len(data) && data[pos] == ' ' && d.Delimiter != ' ' {
		pos++
	}
	return pos
}

// closingQuote returns the first quote from pos on that is neither doubled nor escaped, or -1.
func (d *dialect) closingQuote(data []byte, pos int) int {
	for {
		n := bytes.IndexByte(data[pos:], d.Quote)
		if n < 0 {
			return -1
		}
		escaped := d.Escape != none && endsInEscape(data[pos:pos+n], d.Escape)
		pos += n + 1
		switch {
		case escaped:
		case pos < len(data) && data[pos] == d.Quote:
			pos++
		default:
			return pos - 1
		}
	}
}

// endsInEscape reports whether text ends in an escape that is not escaped itself.
func endsInEscape(text []byte, escape byte) bool {
	n := 0
	for n < len(text) && text[len(text)-1-n] == escape {
		n++
	}
	return n%2 == 1
}

// blank reports whether a record has nothing but separators, or nothing but spaces.
func (r *record) blank() bool {
	for _, text := range r.cells {
		if len(text) > 0 && (len(r.cells) > 1 || strings.Trim(string(text), " \t") != "") {
			return false
		}
	}
	return true
}

// cutPlain returns the length of the records at the start of data that more data could not change.
func (d *dialect) cutPlain(data []byte) (cut int) {
	var r record
	for {
		// A record that ends with the data might go on with the LF of a CRLF.
		d.scan(&r, data, cut)
		if r.open || r.end == len(data) {
			return cut
		}
		cut = r.end
	}
}
