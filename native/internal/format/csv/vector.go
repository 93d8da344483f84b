package csv

import (
	"bytes"
	"math/bits"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A vectorScanner finds cells 64 bytes at a time. It handles regular text only,
// and says so when it meets anything else, for the plain scanner to take over.
type vectorScanner struct {
	*dialect
	separators, quotes, escapes, newlines kernel.Mask
}

// findSeparators sets v.separators to the delimiters and newlines that are neither quoted nor escaped.
func (v *vectorScanner) findSeparators(data []byte, hasQuotes, hasEscapes bool) (regular, endsInQuotes bool) {
	v.separators = kernel.Match(v.separators, data, v.Delimiter, v.Newline)
	if hasQuotes {
		v.quotes = kernel.Match(v.quotes, data, v.Quote, v.Quote)
	}
	if hasEscapes && !v.dropEscaped(data, hasQuotes) {
		return false, false
	}
	if hasQuotes {
		return v.dropQuoted(data)
	}
	return true, false
}

// dropEscaped takes the escaped bytes out of the separators and quotes. An escaped CR is irregular.
func (v *vectorScanner) dropEscaped(data []byte, hasQuotes bool) (regular bool) {
	v.escapes = kernel.Match(v.escapes, data, v.Escape, v.Escape)
	escaped := -1
	for at := range v.escapes.Ones() {
		if at == escaped {
			continue
		}
		escaped = at + 1
		if escaped == len(data) || data[escaped] == '\r' {
			return false
		}
		v.separators.Clear(escaped)
		if hasQuotes {
			v.quotes.Clear(escaped)
		}
	}
	return true
}

// dropQuoted takes what lies within quotes out of the separators. Every other quote opens
// a cell, which holds only if each such quote is at a cell's start and each other at its end.
func (v *vectorScanner) dropQuoted(data []byte) (regular, endsInQuotes bool) {
	separators := v.separators.Words()
	// Each carries the state of the previous word's last byte.
	inside := uint64(0)
	afterBoundary := uint64(1)
	afterClosing := uint64(0)
	for i, quotes := range v.quotes.Words() {
		within := quotes
		for shift := 1; shift < 64; shift *= 2 {
			within ^= within << shift
		}
		within ^= inside
		boundaries, closing := separators[i]|quotes, quotes&^within
		if quotes&within&^(boundaries<<1|afterBoundary) != 0 {
			return false, false
		}
		for odd := (closing<<1 | afterClosing) &^ boundaries; odd != 0; odd &= odd - 1 {
			if rest := data[i*64+bits.TrailingZeros64(odd):]; len(rest) > 0 && !bytes.HasPrefix(rest, []byte("\r\n")) {
				return false, false
			}
		}
		separators[i] &^= within
		inside = -(within >> 63)
		afterBoundary = boundaries >> 63
		afterClosing = closing >> 63
	}
	return true, inside != 0
}

// hasOtherLineEnds reports whether a line may end otherwise than in Newline or CRLF.
func (v *vectorScanner) hasOtherLineEnds(data []byte) (other, crlf bool) {
	if v.Newline == '\r' {
		return bytes.IndexByte(data, '\n') >= 0, false
	}
	if bytes.IndexByte(data, '\r') < 0 {
		return false, false
	}
	v.newlines = kernel.Match(v.newlines, data, '\r', '\r')
	for at := range v.newlines.Ones() {
		if at+1 == len(data) || data[at+1] != '\n' {
			return true, true
		}
	}
	return false, true
}

// hasQuotes takes what kernel.Survey says of data, or false.
func (v *vectorScanner) hasQuotes(data []byte, plain bool) bool {
	return (!plain || v.Quote != '"') && holds(data, v.Quote)
}

// cut is cutPlain, though it may keep back fewer bytes.
func (v *vectorScanner) cut(data []byte, plain bool) int {
	end := bytes.LastIndexByte(data[:len(data)-1], v.Newline) + 1
	if end == 0 || v.Newline == '\r' && data[end] == '\n' {
		return v.cutPlain(data)
	}
	data = data[:end]
	hasQuotes, hasEscapes := v.hasQuotes(data, plain), holds(data, v.Escape)
	if !hasQuotes && !hasEscapes {
		return end
	}
	if regular, _ := v.findSeparators(data, hasQuotes, hasEscapes); !regular {
		return v.cutPlain(data[:end+1])
	}
	// The CR of a CRLF does not end its record.
	for end > 0 && (!v.separators.Has(end-1) || v.Newline == '\r' && end < len(data) && data[end] == '\n') {
		end = bytes.LastIndexByte(data[:end-1], v.Newline) + 1
	}
	return end
}

// index fills g if every line of data has exactly g.stride cells, of which only the first columns
// are used, and none is blank. lines is the number of Newline bytes, and plain is as in hasQuotes.
func (v *vectorScanner) index(g *grid, data []byte, columns, lines int, plain bool) bool {
	var other, crlf bool
	if !plain || v.Newline == '\r' {
		other, crlf = v.hasOtherLineEnds(data)
	}
	if other || len(data) == 0 || data[len(data)-1] != v.Newline {
		return false
	}

	hasQuotes, hasEscapes := v.hasQuotes(data, plain), holds(data, v.Escape)
	if regular, endsInQuotes := v.findSeparators(data, hasQuotes, hasEscapes); !regular || endsInQuotes {
		return false
	}
	if hasQuotes || hasEscapes {
		v.newlines = kernel.Match(v.newlines, data, v.Newline, v.Newline)
		lines = v.newlines.And(v.separators).Count()
	}
	count := v.separators.Count()
	if count != lines*g.stride || !v.separators.Has(len(data)-1) {
		return false
	}

	g.bounds = mem.Resize(g.bounds, 1+count)
	g.bounds[0] = beforeStart
	kernel.Positions(g.bounds[1:], v.separators)
	for row := g.bounds; len(row) > 1; row = row[g.stride:] {
		start, end := row[0]+1, row[g.stride]
		if data[end] != v.Newline {
			return false
		}
		if crlf && end > start && data[end-1] == '\r' {
			end--
		}
		spare := g.stride - columns
		if int(end-start) < g.stride || g.stride == 1 && data[start] <= ' ' ||
			spare > 0 && int(end-row[columns]) != spare {
			return false
		}
	}

	g.data = data
	g.rows = lines
	g.needsCleaning = hasQuotes || hasEscapes || crlf || v.Padded
	return true
}
