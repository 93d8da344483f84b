package rule

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
)

// text binds the argument of something that takes text.
func (b *binder) text(n *node, user string) *operand {
	o := b.operand(n)
	if o.class != classText && o.class != classNull {
		fail(n.pos, "%s takes text, not %s. In a text file, "+fault.Option("column_types", "")+
			" keeps a column as text",
			user, o)
	}
	if o.uuid {
		return uuidText(o)
	}
	return o
}

// number returns o as a number. Text is read cell by cell, and is unknown where it is no number.
func (b *binder) number(o *operand, n *node, user string) *operand {
	switch {
	case o.isPlainText():
		return b.readAs(o, formNumber, n.pos)
	case o.uuid || o.class == classBool || o.class == classOther:
		fail(n.pos, "%s takes a number, not %s", user, o)
	}
	return o
}

func (b *binder) length(n *node) *operand {
	measure := func(valid kernel.Mask, rows int, size func(row int) int) *values {
		lengths := make([]int64, rows)
		for row := range lengths {
			if valid.Allows(row) {
				lengths[row] = int64(size(row))
			}
		}
		return &values{valid: valid, small: lengths}
	}
	arg := b.operand(n.args[0])
	if _, isList := arg.stored.(arrow.ListLikeType); isList {
		return computed(integerType, "a length", func(f *frame) *values {
			span := column.Spans(f.data(arg.slot))
			return measure(f.values(arg).valid, f.rows, func(row int) int {
				from, to := span(row)
				return to - from
			})
		})
	}
	count := utf8.RuneCount
	b.text(n.args[0], n.op) // It refuses what is neither a list nor text.
	if arg.stored != nil && !column.IsText(arg.stored) {
		count = func(text []byte) int { return len(text) }
	}
	return computed(integerType, "a length", func(f *frame) *values {
		v := f.values(arg)
		if arg.stored != nil {
			if lengths, ok := column.ASCIILengths(f.data(arg.slot)); ok {
				return &values{valid: v.valid, small: lengths}
			}
		}
		return measure(v.valid, f.rows, func(row int) int { return count(v.text(row)) })
	})
}

var rewordings = map[string]func([]byte) []byte{
	"lower": bytes.ToLower,
	"upper": bytes.ToUpper,
	"trim": func(text []byte) []byte {
		return bytes.TrimFunc(text, func(c rune) bool { return unicode.Is(unicode.Zs, c) })
	},
}

func (b *binder) reworded(n *node) *operand {
	arg, reword := b.text(n.args[0], n.op), rewordings[n.op]
	like := *arg
	like.isBytes = like.isBytes || n.op != "trim"
	return computed(like, arg.label, func(f *frame) *values {
		v := f.values(arg)
		return &values{valid: v.valid, text: func(row int) []byte { return reword(v.text(row)) }}
	})
}
