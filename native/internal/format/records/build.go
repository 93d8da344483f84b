package records

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A builder turns tokens into arrays, a column at a time. A column is given as
// the index of each row's token, or -1 where the row has none. Building panics
// with format.ErrGuessedWrong at a value that would have changed the type.
type builder struct {
	*Tape
	env *format.Env
}

// present returns the rows that are not null, which must all be of the given kind.
func (b builder) present(values []int32, kind Kind) kernel.Mask {
	return kernel.MaskOf(len(values), func(row int) bool {
		if values[row] < 0 || b.Tokens[values[row]].Kind == Null {
			return false
		}
		if b.Tokens[values[row]].Kind != kind {
			panic(format.ErrGuessedWrong)
		}
		return true
	})
}

// members returns, for each field of t, its value in each of the objects.
func (b builder) members(t *Type, objects []int32, valid kernel.Mask) [][]int32 {
	rows := len(objects)
	b.env.Run.MustFit("a batch of records with this many keys", 16*int64(rows)*int64(len(t.Names)))
	all := make([]int32, rows*len(t.Names))
	members := make([][]int32, len(t.Names))
	kernel.Fill(all, -1)
	for row := range valid.Ones() {
		for key, at := objects[row]+1, -1; key < b.after(objects[row]); key = b.after(key + 1) {
			at = t.find(b.text(key), at+1)
			if at < 0 {
				panic(format.ErrGuessedWrong)
			}
			if all[at*rows+row] >= 0 {
				panic(fault.New(fault.Unreadable, "a record has the key %q twice, and one value would be lost: %.200s",
					b.text(key), b.appendJSON(nil, objects[row])))
			}
			all[at*rows+row] = key + 1
		}
	}
	for i := range members {
		members[i] = all[i*rows:][:rows]
	}
	return members
}

func (b builder) build(t *Type, values []int32) arrow.ArrayData {
	switch {
	case t.Token == Object:
		valid := b.present(values, Object)
		var fields []arrow.ArrayData
		defer func() { column.ReleaseAll(fields) }()
		for i, member := range b.members(t, values, valid) {
			fields = append(fields, b.build(t.Children[i], member))
		}
		built := column.NewStruct(t.arrow(), len(values), valid, fields)
		fields = nil
		return built
	case t.Token == Array:
		valid := b.present(values, Array)
		offsets := make([]int32, 1, len(values)+1)
		var elements []int32
		for row, list := range values {
			for child := list + 1; valid.Has(row) && child < b.after(list); child = b.after(child) {
				elements = append(elements, child)
			}
			offsets = append(offsets, int32(len(elements)))
		}
		children := b.build(t.Children[0], elements)
		return column.NewList(t.arrow(), mem.Clone(offsets), valid, children)
	case t.Token == Binary:
		return column.NewTexts(t.arrow(), len(values), b.present(values, Binary), func(row int) []byte {
			return b.text(values[row])
		})
	case t.Scalar.Kind == text.KindText:
		return b.texts(t, values)
	}
	return b.scalars(t, values)
}

func (b builder) texts(t *Type, values []int32) arrow.ArrayData {
	valid := kernel.MaskOf(len(values), func(row int) bool {
		i := values[row]
		return i >= 0 && b.Tokens[i].Kind != Null &&
			(!b.Tokens[i].Kind.isText() || !slices.Contains(t.Scalar.Locale.Nulls, mem.String(b.text(i))))
	})
	var scratch []byte
	return column.NewTexts(t.arrow(), len(values), valid, func(row int) []byte {
		if b.Tokens[values[row]].Kind.isText() {
			return b.text(values[row])
		}
		scratch = b.appendJSON(scratch[:0], values[row])
		return scratch
	})
}

func (b builder) scalars(t *Type, values []int32) arrow.ArrayData {
	bounds := make([]uint32, 2*len(values))
	for row, i := range values {
		var token Token
		if i >= 0 && b.Tokens[i].Kind != Null {
			token = b.Tokens[i]
			nullWord := token.Kind == String && t.Token != String && t.Scalar.Locale.IsNull(cell.Trim(b.text(i)))
			if token.Kind != t.Token && !nullWord || t.Scalar.Kind == text.KindNull && t.Token != Bare {
				panic(format.ErrGuessedWrong)
			}
		}
		bounds[2*row], bounds[2*row+1] = token.Start-1, token.End
	}
	b.Text = mem.Grow(b.Text, 0)
	return t.Scalar.Convert(text.Cells{Data: b.Text, Bounds: bounds, Stride: 2, Rows: len(values), Plain: b.env.Plain})
}
