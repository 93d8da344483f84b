package json

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"basalticred/native/internal/format/records"
	"basalticred/native/internal/mem"
)

// special returns the position of the next quote, backslash or control character, or the end.
func (l *lexer) special(pos int) int {
	const each = 0x0101010101010101
	for ; pos < len(l.data); pos += 8 {
		word := binary.LittleEndian.Uint64(l.data[pos : pos+8 : cap(l.data)])
		quotes, slashes := word^'"'*each, word^'\\'*each
		found := ((quotes-each)&^quotes | (slashes-each)&^slashes | (word-' '*each)&^word) & (0x80 * each)
		if found != 0 {
			return min(pos+bits.TrailingZeros64(found)/8, len(l.data))
		}
	}
	return len(l.data)
}

func (l *lexer) string() string {
	start := l.pos + 1
	l.pos = l.special(start)
	if l.pos < len(l.data) && l.data[l.pos] == '"' {
		l.tape.Span(records.String, start, l.pos)
		l.pos++
		return ""
	}
	from := len(l.unescaped)
	for {
		l.unescaped = append(l.unescaped, l.data[start:l.pos]...)
		if l.pos == len(l.data) || l.data[l.pos] < ' ' {
			return l.unexpected("the quote that ends a string")
		}
		if l.data[l.pos] == '"' {
			l.tape.Span(records.String, len(l.data)+from, len(l.data)+len(l.unescaped))
			l.pos++
			return ""
		}
		c, size := escape(l.data[l.pos:])
		if size == 0 {
			return "has a bad escape in a string, or half of a surrogate pair"
		}
		l.unescaped = utf8.AppendRune(l.unescaped, c)
		start = l.pos + size
		l.pos = l.special(start)
	}
}

// escape reads the escape that text starts with. Its size is 0 if it is not one.
func escape(text []byte) (c rune, size int) {
	if i := bytes.IndexByte([]byte(`"\/bfnrt`), text[min(1, len(text)-1)]); i >= 0 && len(text) > 1 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	unit := func(at int) rune {
		if len(text) >= at+6 && string(text[at:at+2]) == `\u` {
			if value, err := strconv.ParseUint(mem.String(text[at+2:at+6]), 16, 16); err == nil {
				return rune(value)
			}
		}
		return -1
	}
	c = unit(0)
	switch {
	case c < 0:
		return 0, 0
	case !utf16.IsSurrogate(c):
		return c, 6
	}
	c = utf16.DecodeRune(c, unit(6))
	if c == utf8.RuneError {
		return 0, 0
	}
	return c, 12
}
