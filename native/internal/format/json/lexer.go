package json

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"basalticred/native/internal/format"
	"basalticred/native/internal/format/records"
	"basalticred/native/internal/mem"
)

// A lexer puts JSON on a tape. Tokens point into the block, and only strings with
// escapes are copied. Its methods return what is wrong with the text, or "".
type lexer struct {
	tape      *records.Tape
	data      []byte
	pos       int
	unescaped []byte // to follow data in the tape's Text
	keys      []knownKey
	turn      int // counts the keys of the current record
}

// A knownKey is the text up to a key's colon, in which the key lies from start to end.
type knownKey struct {
	raw        []byte
	start, end int
}

func (l *lexer) finish() { l.tape.Text = mem.Append(l.tape.Text, l.unescaped...) }

// peek skips white space, and returns the next byte, or 0 at the end.
func (l *lexer) peek() byte {
	for ; l.pos < len(l.data); l.pos++ {
		if c := l.data[l.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// atEnd skips white space, and reports whether nothing follows it.
func (l *lexer) atEnd() bool { return l.peek() == 0 && l.pos >= len(l.data) }

func (l *lexer) unexpected(wanted string) string {
	if l.pos >= len(l.data) {
		return "is cut off where " + wanted + " should follow"
	}
	found, _ := utf8.DecodeRune(l.data[l.pos:])
	return fmt.Sprintf("has %q where %s should be", found, wanted)
}

func (l *lexer) record() string {
	if l.peek() != '{' {
		return l.unexpected("an object")
	}
	l.turn = 0
	return l.value(0)
}

func (l *lexer) value(depth int) string {
	switch c := l.peek(); c {
	case '"':
		return l.string()
	case '{':
		return l.container(records.Object, '}', depth+1)
	case '[':
		return l.container(records.Array, ']', depth+1)
	}
	if l.number() {
		return ""
	}
	// NaN and the infinities are not JSON, but Python writes them.
	for _, word := range []string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
		if end := l.pos + len(word); end <= len(l.data) && string(l.data[l.pos:end]) == word {
			kind := records.Bare
			if word == "null" {
				kind = records.Null
			}
			l.tape.Span(kind, l.pos, end)
			l.pos = end
			return ""
		}
	}
	return l.unexpected("a value")
}

func (l *lexer) container(kind records.Kind, closing byte, depth int) string {
	if depth > format.MaxDepth {
		return fmt.Sprintf("is nested deeper than the limit of %d levels", format.MaxDepth)
	}
	opened := l.tape.Open(kind)
	l.pos++
	for more := l.peek() != closing; more; {
		if kind == records.Object {
			if problem := l.key(); problem != "" {
				return problem
			}
		}
		if problem := l.value(depth); problem != "" {
			return problem
		}
		more = l.peek() == ','
		if more {
			l.pos++
		} else if l.peek() != closing {
			return l.unexpected("a comma or " + string(closing))
		}
	}
	l.pos++
	l.tape.Close(opened)
	return ""
}

func skipDigits(data []byte, i int) int {
	for i < len(data) && data[i]-'0' <= 9 {
		i++
	}
	return i
}

func (l *lexer) number() bool {
	data, start := l.data, l.pos
	if start < len(data) && data[start] == '-' {
		start++
	}
	end := skipDigits(data, start)
	if end > start+1 && data[start] == '0' {
		return false
	}
	if end > start && end < len(data) && data[end] == '.' {
		start, end = end+1, skipDigits(data, end+1)
	}
	if end > start && end+1 < len(data) && data[end]|0x20 == 'e' {
		start = end + 1
		if data[start] == '+' || data[start] == '-' {
			start++
		}
		end = skipDigits(data, start)
	}
	if end > start {
		l.tape.Span(records.Bare, l.pos, end)
		l.pos = end
	}
	return end > start
}

// key reads a key and its colon. Records mostly repeat their keys, so it first tries the bytes that
// came at this turn in the record before.
func (l *lexer) key() string {
	start, turn := l.pos, l.turn
	l.turn++
	if turn < len(l.keys) {
		if known := &l.keys[turn]; known.end > 0 && bytes.HasPrefix(l.data[start:], known.raw) {
			l.tape.Span(records.String, start+known.start, start+known.end)
			l.pos += len(known.raw)
			return ""
		}
	} else {
		l.keys = append(l.keys, knownKey{})
	}
	if l.peek() != '"' {
		return l.unexpected("a key in double quotes")
	}
	if problem := l.string(); problem != "" {
		return problem
	}
	if l.peek() != ':' {
		return l.unexpected("a colon")
	}
	l.pos++
	if int(l.tape.Last().End) < l.pos {
		l.keys[turn] = knownKey{l.data[start:l.pos], int(l.tape.Last().Start) - start, int(l.tape.Last().End) - start}
	}
	return ""
}
