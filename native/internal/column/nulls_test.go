package column

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

func TestNullsOfEveryType(t *testing.T) {
	text := arrow.BinaryTypes.LargeString
	categories := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}
	members := []arrow.Field{{Name: "a", Type: categories, Nullable: true}, {Name: "b", Type: text, Nullable: true}}
	for _, kind := range []arrow.DataType{
		arrow.Null, arrow.FixedWidthTypes.Boolean, arrow.FixedWidthTypes.Float16, &arrow.Decimal256Type{Precision: 50},
		arrow.BinaryTypes.String, text, arrow.BinaryTypes.BinaryView, categories,
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint32, ValueType: arrow.BinaryTypes.StringView},
		arrow.ListOf(categories), arrow.LargeListOf(text), arrow.ListViewOf(text), arrow.FixedSizeListOf(3, categories),
		arrow.MapOf(text, categories), arrow.StructOf(members...),
		arrow.SparseUnionOf(members, []int8{5, 2}), arrow.DenseUnionOf(members, []int8{5, 2}),
		arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int16, text),
	} {
		for _, rows := range []int{0, 1, 70} {
			data := NewNulls(kind, rows)
			if err := array.ValidateFull(array.MakeFromData(data)); err != nil || data.Len() != rows {
				t.Errorf("%d rows of %s: there are %d, and %v", rows, kind, data.Len(), err)
			}
			values := (&Vector{Data: data}).Decode()
			if valid := Validity(values); rows > 0 && (valid.IsNil() || valid.Count() > 0) {
				t.Errorf("%d rows of %s are not all null", rows, kind)
			}
			values.Release()
		}
	}
}
