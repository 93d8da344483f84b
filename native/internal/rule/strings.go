package rule

import (
	"math"
	"slices"
	"unicode/utf8"

	"basalticred/native/internal/column"
)

// The functions that cut and join text.

// madeText returns the type of the text that n makes of parts. It is ordered by bytes, and where it meets a value
// it is read as the first of their columns is.
func (b *binder) madeText(n *node, parts ...*operand) operand {
	like := operand{class: classText, isBytes: true, origin: b.originOf(n), label: parts[0].label}
	if i := slices.IndexFunc(parts, func(o *operand) bool { return o.origin != nil }); i >= 0 {
		like.label, like.spelling, like.isMixed = parts[i].label, parts[i].spelling, parts[i].isMixed
		like.spelling.Holds, like.spelling.Verbatim = "", true
	}
	return like
}

// originOf returns the origin of the text that n computes.
func (b *binder) originOf(n *node) *operand {
	if slot := b.soleSlot(n); slot >= 0 {
		return b.column(slot)
	}
	if isConstant(n) {
		return nil
	}
	return &operand{slot: -1}
}

// concatenation binds ||, which takes values of any type as text.
func (b *binder) concatenation(n *node) *operand {
	var parts []*operand
	for _, arg := range n.args {
		switch o := b.value(arg); {
		case o.class == classBool:
			fail(n.pos, "|| joins text, and %s is true or false. Write OR, or CAST it to text", o)
		case o.class == classOther:
			fail(n.pos, "|| joins text, not %s", o)
		case o.class != classNull:
			parts = append(parts, textOf(o, n.pos))
		}
	}
	if len(parts) < len(n.args) {
		return nullOperand()
	}

	like := b.madeText(n, parts...)
	return computed(like, like.label, func(f *frame) *values {
		x, y := f.values(parts[0]), f.values(parts[1])
		return &values{valid: column.BothValid(x.valid, y.valid), text: func(row int) []byte {
			return slices.Concat(x.text(row), y.text(row))
		}}
	})
}

func (b *binder) substr(n *node) *operand {
	text, start := b.text(n.args[0], n.op), b.count(n.args[1], n.op)
	length := constantOf(integerType, "the rest", &values{small: []int64{math.MaxUint32}})
	if len(n.args) == 3 {
		length = b.count(n.args[2], n.op)
	}
	if text.class == classNull || start.class == classNull || length.class == classNull {
		return nullOperand()
	}

	return computed(b.madeText(n, text), "a part of "+text.label, func(f *frame) *values {
		v, starts, lengths := f.values(text), f.values(start), f.values(length)
		valid := column.BothValid(v.valid, column.BothValid(starts.valid, lengths.valid))
		return &values{valid: valid, text: func(row int) []byte {
			return characters(v.text(row), starts.small[row], lengths.small[row])
		}}
	})
}

// characters returns so many characters from start, which counts from 1, or from the end if it is negative.
// A negative length takes those before start. Places outside the text count, and give nothing.
func characters(text []byte, start, length int64) []byte {
	from := start - 1
	if start < 0 {
		from = int64(utf8.RuneCount(text)) + start
	}
	from, to := max(0, min(from, from+length)), max(0, from, from+length)
	text = text[prefixLength(text, from):]
	return text[:prefixLength(text, to-from)]
}

// prefixLength returns the bytes in the first so many characters of text.
func prefixLength(text []byte, characters int64) (size int) {
	if characters >= int64(len(text)) {
		return len(text)
	}
	for ; characters > 0 && size < len(text); characters-- {
		_, width := utf8.DecodeRune(text[size:])
		size += width
	}
	return size
}
