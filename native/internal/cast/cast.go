// Package cast converts columns to other types without loss. A value that does
// not fit becomes null and is reported, so that its row can go to trash.
package cast

import (
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A Func converts an array that is not dictionary encoded. failed holds the rows that did not fit, or is the zero Mask.
type Func func(data arrow.ArrayData) (converted arrow.ArrayData, failed kernel.Mask)

// New returns the conversion between two types, or nil if there is none.
// It panics at text whose value only an option can tell.
func New(from, to arrow.DataType, origin Origin) Func {
	from = column.ValueType(from)
	switch {
	case arrow.TypeEqual(from, to):
		return func(data arrow.ArrayData) (arrow.ArrayData, kernel.Mask) {
			return column.Retype(data, to, column.Validity(data)), kernel.Mask{}
		}
	case from.ID() == arrow.NULL:
		return func(data arrow.ArrayData) (arrow.ArrayData, kernel.Mask) {
			return column.NewNulls(to, data.Len()), kernel.Mask{}
		}
	case column.IsBytes(to):
		return toText(from, to)
	}
	switch to := to.(type) {
	case *arrow.DictionaryType:
		return toCategories(from, to)
	case *arrow.StructType:
		return toStruct(from, to, origin)
	case *arrow.ListType:
		return toList[int32](from, to, origin)
	case *arrow.LargeListType:
		return toList[int64](from, to, origin)
	}
	return toScalar(from, to, origin)
}

func toText(from, to arrow.DataType) Func {
	isBytes := column.IsBytes(from) || from.ID() == arrow.FIXED_SIZE_BINARY
	return func(data arrow.ArrayData) (arrow.ArrayData, kernel.Mask) {
		valid := column.Validity(data)
		if !isBytes {
			var scratch []byte
			render := column.Render(data)
			return column.NewTexts(to, data.Len(), valid, func(row int) []byte {
				scratch = render(scratch[:0], row)
				return scratch
			}), kernel.Mask{}
		}
		text := column.Texts(data)
		var failed kernel.Mask
		if column.IsText(to) && !column.IsText(from) {
			failed = kernel.MaskOf(data.Len(), func(row int) bool {
				return valid.Allows(row) && !utf8.Valid(text(row))
			})
			valid = failed.Clone().Not().And(valid)
		}
		return column.NewTexts(to, data.Len(), valid, text), failed
	}
}

func toCategories(from arrow.DataType, to *arrow.DictionaryType) Func {
	if !column.IsBytes(to.ValueType) {
		return nil
	}
	values := New(from, to.ValueType, Origin{})
	return func(data arrow.ArrayData) (arrow.ArrayData, kernel.Mask) {
		texts, failed := values(data)
		defer texts.Release()
		coded := column.Categorize(to, texts)
		defer coded.Release()
		return coded.Take(column.All(data.Len())), failed
	}
}

// Apply runs a conversion on a vector, decoding it first.
func (f Func) Apply(v *column.Vector) (arrow.ArrayData, kernel.Mask) {
	data := v.Decode()
	defer data.Release()
	return f(data)
}

func toStruct(from arrow.DataType, to *arrow.StructType, origin Origin) Func {
	source, ok := from.(*arrow.StructType)
	if !ok {
		return nil
	}
	sources := slices.Repeat([]int{-1}, to.NumFields())
	casts := make([]Func, to.NumFields())
	for i, field := range source.Fields() {
		j := column.Match(to.Fields(), field.Name)
		if j < 0 || sources[j] >= 0 {
			return nil
		}
		sources[j] = i
		casts[j] = New(field.Type, to.Field(j).Type, origin.field(i, field.Name))
		if casts[j] == nil {
			return nil
		}
	}
	return func(data arrow.ArrayData) (arrow.ArrayData, kernel.Mask) {
		fields := make([]arrow.ArrayData, len(sources))
		defer func() { column.ReleaseAll(fields) }()
		failed := kernel.NewMask(data.Len())
		for j, i := range sources {
			if i < 0 {
				fields[j] = column.NewNulls(to.Field(j).Type, data.Len())
				continue
			}
			var unfit kernel.Mask
			field := column.Own(column.Field(data, i))
			defer field.Release()
			fields[j], unfit = casts[j].Apply(field)
			failed.Or(unfit)
		}
		valid := column.Validity(data)
		converted := column.NewStruct(to, data.Len(), valid, fields)
		fields = nil
		return converted, failed.And(valid)
	}
}

func toList[O int32 | int64](from arrow.DataType, to arrow.ListLikeType, origin Origin) Func {
	if id := from.ID(); id != arrow.LIST && id != arrow.LARGE_LIST && id != arrow.FIXED_SIZE_LIST {
		return nil
	}
	elements := New(from.(arrow.ListLikeType).Elem(), to.Elem(), origin)
	if elements == nil {
		return nil
	}
	return func(data arrow.ArrayData) (arrow.ArrayData, kernel.Mask) {
		// Taking every row leaves out the elements that a slice does not cover.
		data = column.Take(data, column.All(data.Len()))
		defer data.Release()
		values, unfit := elements.Apply(&column.Vector{Data: data.Children()[0]})
		span := column.Spans(data)
		offsets := mem.Zeroed[O](data.Len() + 1)
		valid := column.Validity(data)
		failed := kernel.MaskOf(data.Len(), func(row int) bool {
			start, end := span(row)
			offsets[row+1] = O(end)
			return !unfit.IsNil() && unfit.CountRange(start, end) > 0
		})
		return column.NewList(to, offsets, valid, values), failed.And(valid)
	}
}
