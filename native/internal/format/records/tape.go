package records

import (
	"encoding/hex"
	"encoding/json"
	"sync"

	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// A Kind is the kind of a token.
type Kind uint8

// The kinds of token. Maps store their numbers.
// An Object is followed by a String for each key, each followed by its value.
const (
	Null Kind = iota
	Bare      // a number or boolean, as text
	String
	Binary
	Object
	Array
	Elapsed // a span of time, as an ISO 8601 duration such as PT129600S
)

// isNested reports whether other tokens belong to one of this kind.
func (k Kind) isNested() bool { return k == Object || k == Array }

// isText reports whether a token of this kind can stand in a text column as it is.
func (k Kind) isText() bool { return k != Binary && !k.isNested() }

// A Token is a value. A scalar is Text[Start:End]. For an Object or Array, End is the index of the
// token after its contents.
type Token struct {
	Kind       Kind
	Start, End uint32
}

// A Tape holds a run of records as a flat list of tokens, which is all that a format has to produce.
// Text is a block of package mem.
type Tape struct {
	Text   []byte
	Tokens []Token
	// Rows holds each record's Object token, or -1 for a flawed one.
	Rows []int32
	// Offsets holds where each record starts in the file, or -1, unless the format cannot seek at all.
	Offsets []int64
	Flaws   map[int]format.Flaw
}

var tokenLists = sync.Pool{New: func() any { return new([]Token) }}

func newTape() *Tape { return &Tape{Tokens: (*tokenLists.Get().(*[]Token))[:0]} }

func (t *Tape) release() {
	mem.Put(t.Text)
	tokenLists.Put(new(t.Tokens))
}

// Span adds a scalar that is in Text already.
func (t *Tape) Span(kind Kind, start, end int) {
	t.Tokens = append(t.Tokens, Token{kind, uint32(start), uint32(end)})
}

// Last returns the latest token.
func (t *Tape) Last() Token { return t.Tokens[len(t.Tokens)-1] }

// Add adds a scalar, and its text.
func (t *Tape) Add(kind Kind, text []byte) {
	t.Text = mem.Append(t.Text, text...)
	t.Span(kind, len(t.Text)-len(text), len(t.Text))
}

// Open starts an Object or Array, and returns its index for Close.
func (t *Tape) Open(kind Kind) int {
	t.Span(kind, 0, 0)
	return len(t.Tokens) - 1
}

// Close ends an Object or Array.
func (t *Tape) Close(opened int) { t.Tokens[opened].End = uint32(len(t.Tokens)) }

// AddFlaw adds a record that could not be read.
func (t *Tape) AddFlaw(flaw format.Flaw) {
	if t.Flaws == nil {
		t.Flaws = map[int]format.Flaw{}
	}
	t.Flaws[len(t.Rows)], t.Rows = flaw, append(t.Rows, -1)
}

func (t *Tape) text(i int32) []byte { return t.Text[t.Tokens[i].Start:t.Tokens[i].End] }

// after returns the index of the token that follows value i and its contents.
func (t *Tape) after(i int32) int32 {
	if t.Tokens[i].Kind.isNested() {
		return int32(t.Tokens[i].End)
	}
	return i + 1
}

// appendJSON appends value i as JSON.
func (t *Tape) appendJSON(dst []byte, i int32) []byte {
	switch kind := t.Tokens[i].Kind; kind {
	case Null:
		return append(dst, "null"...)
	case Bare:
		return append(dst, t.text(i)...)
	case String, Elapsed:
		quoted, _ := json.Marshal(string(t.text(i)))
		return append(dst, quoted...)
	case Binary:
		return append(hex.AppendEncode(append(dst, `"0x`...), t.text(i)), '"')
	default:
		brackets, separators := "[]", ",,"
		if kind == Object {
			brackets, separators = "{}", ",:"
		}
		dst = append(dst, brackets[0])
		for n, child := 0, i+1; child < t.after(i); n, child = n+1, t.after(child) {
			if n > 0 {
				dst = append(dst, separators[n%2])
			}
			dst = t.appendJSON(dst, child)
		}
		return append(dst, brackets[1])
	}
}
