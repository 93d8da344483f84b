package csv

import (
	"bytes"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/format"
)

// A dialect is how a file separates cells and rows.
//
// INVARIANT: Delimiter, Quote and Escape differ, unless the last two are both none.
type dialect struct {
	Delimiter byte `json:"delimiter"`
	// Quote may enclose a cell, in which a doubled one stands for itself.
	Quote byte `json:"quote"`
	// Escape makes text of the byte after it, inside quotes and outside.
	Escape byte `json:"escape,omitempty"`
	// Newline is the byte that most lines end in. Any of LF, CRLF and CR ends a line, but see endsCell.
	Newline byte `json:"newline"`
	// CRLF is set if the first line ends so. One escape then covers both bytes of a line break.
	CRLF bool `json:"crlf,omitempty"`
	// Padded is set if cells are aligned with spaces, which then are not part of unquoted text.
	Padded bool `json:"padded,omitempty"`
}

// none is the Quote or Escape of a dialect that has no such mark.
const none = 0

// newDialect returns the dialect that the options ask for, with the line ends of head.
func newDialect(delimiter byte, options format.Options, head []byte) dialect {
	d := dialect{Delimiter: delimiter, Quote: '"', Newline: '\n'}
	if options.Quote != nil {
		d.Quote = markOf(*options.Quote)
	}
	if escape := markOf(options.Escape); escape != d.Quote { // A quote that escapes itself is a doubled one.
		d.Escape = escape
	}

	if bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) {
		d.Newline = '\r'
	}
	line, _, _ := bytes.Cut(head, []byte("\n"))
	d.CRLF = bytes.HasSuffix(line, []byte("\r"))
	return d
}

func markOf(option string) byte {
	if option == "" {
		return none
	}
	return option[0]
}

func (d *dialect) isQuote(c byte) bool  { return c == d.Quote && c != none }
func (d *dialect) isEscape(c byte) bool { return c == d.Escape && c != none }

// holds reports whether text has the mark, which may be none.
func holds(text []byte, mark byte) bool { return mark != none && bytes.IndexByte(text, mark) >= 0 }

// clean returns the text of a well-formed cell, which may be in scratch.
func (d *dialect) clean(raw []byte, scratch *[]byte) []byte {
	if len(raw) == 0 || raw[0] != d.Quote && raw[0] != ' ' && !d.Padded && d.Escape == none {
		return raw
	}

	text, quoted := d.unquote(raw)
	if holds(text, d.Escape) || quoted && holds(text, d.Quote) {
		text = d.unescape(text, quoted, scratch)
	}
	if d.Padded && !quoted {
		return cell.Trim(text)
	}
	return text
}

// unquote strips a cell's quotes and the spaces around them, if it has any.
func (d *dialect) unquote(raw []byte) (text []byte, quoted bool) {
	text = raw
	if raw[0] == ' ' || raw[len(raw)-1] == ' ' {
		text = bytes.Trim(raw, " ")
	}
	if len(text) < 2 || !d.isQuote(text[0]) {
		return raw, false
	}
	return text[1 : len(text)-1], true
}

// controls holds the character that a backslash makes of a letter, in PostgreSQL, MySQL and Hive.
var controls = [256]string{'0': "\x00", 'b': "\b", 'f': "\f", 'n': "\n", 'r': "\r", 't': "\t", 'v': "\v", 'Z': "\x1a"}

// unescape undoes doubled quotes and escapes. An escape before a byte that needs none is text.
func (d *dialect) unescape(text []byte, quoted bool, scratch *[]byte) []byte {
	if d.Escape == '\\' && string(text) == `\N` {
		return nil
	}
	hasControls := d.Escape == '\\' && !d.hasBareBackslash(text)

	out := (*scratch)[:0]
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c != d.Quote && c != d.Escape || c == none || i+1 == len(text):
		case c == d.Quote && quoted, c == d.Escape && d.needsEscape(text[i+1]):
			c, i = text[i+1], i+1
		case c == d.Escape && hasControls:
			c, i = controls[text[i+1]][0], i+1
		}
		out = append(out, c)
	}
	*scratch = out
	return out
}

// needsEscape reports whether a writer may have put an escape before c. Redshift does so for both kinds of quote.
func (d *dialect) needsEscape(c byte) bool {
	return c == d.Delimiter || d.isQuote(c) || c == d.Escape || c == '\n' || c == '\r' || c == '"' || c == '\''
}

// hasBareBackslash reports whether a backslash in text escapes nothing. Its writer then
// left the others as they were too, as Spark does outside quotes: C:\temp\data has no tab.
func (d *dialect) hasBareBackslash(text []byte) bool {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
			if i == len(text) || !d.needsEscape(text[i]) && controls[text[i]] == "" {
				return true
			}
		}
	}
	return false
}
