package csv

import (
	"bytes"
	"strings"

	"basalticred/native/internal/cell"
)

// A dialect is how a file separates cells and rows.
type dialect struct {
	Delimiter byte `json:"delimiter"`
	// Newline is the byte that most lines end in. Any of LF, CRLF and CR ends a line.
	Newline byte `json:"newline"`
	// Padded is set if cells are aligned with spaces, which then are not part of unquoted text.
	Padded bool `json:"padded,omitempty"`
}

// A record is one row as the plain scanner finds it.
type record struct {
	cells [][]byte // with their quotes and padding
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
		if end < len(data) && data[end] == '"' {
			closing := closingQuote(data, end+1)
			r.open = closing < 0
			if r.open {
				r.problem = "opens a quote that never closes"
			} else if end = d.skipSpaces(data, closing+1); end < len(data) && !d.endsCell(data[end]) {
				r.problem = "has a quoted cell that is never closed, or text after its closing quote"
			}
			if r.problem != "" {
				for end = pos; end < len(data) && data[end] != '\n' && data[end] != '\r'; {
					end++
				}
			}
		}
		for end < len(data) && !d.endsCell(data[end]) {
			end++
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

func (d *dialect) endsCell(c byte) bool { return c == d.Delimiter || c == '\n' || c == '\r' }

func (d *dialect) skipSpaces(data []byte, pos int) int {
	for pos < len(data) && data[pos] == ' ' && d.Delimiter != ' ' {
		pos++
	}
	return pos
}

// closingQuote returns the first quote from pos on that is not doubled, or -1.
func closingQuote(data []byte, pos int) int {
	for {
		n := bytes.IndexByte(data[pos:], '"')
		if n < 0 {
			return -1
		}
		pos += n + 1
		if pos == len(data) || data[pos] != '"' {
			return pos - 1
		}
		pos++
	}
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

// clean returns the text of a well-formed cell. It unescapes quotes into scratch.
func (d *dialect) clean(raw []byte, scratch *[]byte) []byte {
	if n := len(raw); n > 0 && raw[n-1] == '\r' { // The vector scanner leaves it on the last cell.
		raw = raw[:n-1]
	}
	if len(raw) == 0 || raw[0] != '"' && raw[0] != ' ' && !d.Padded {
		return raw
	}
	quoted := raw
	if raw[0] != '"' || raw[len(raw)-1] != '"' {
		quoted = bytes.Trim(raw, " ")
		if len(quoted) == 0 || quoted[0] != '"' {
			if d.Padded {
				return cell.Trim(raw)
			}
			return raw
		}
	}
	text := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '"') < 0 {
		return text
	}
	*scratch = (*scratch)[:0]
	for i := 0; i < len(text); i++ {
		*scratch = append(*scratch, text[i])
		if text[i] == '"' {
			i++
		}
	}
	return *scratch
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
