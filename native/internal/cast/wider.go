package cast

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
)

// wider returns the type for a column that is a in some rows and b in others, or nil if there is none.
// Some values may still not fit it, such as a large integer in a float.
//
// It agrees with pyarrow's permissive promotion, except where that picks a type that pyarrow itself will not
// cast to. For whole columns it goes further: a date meets a timestamp, and dictionaries and views meet plain values.
func wider(a, b arrow.DataType) arrow.DataType {
	if arrow.TypeEqual(a, b) || b.ID() == arrow.NULL {
		return a
	}
	for _, pair := range [][2]arrow.DataType{{a, b}, {b, a}} {
		if moment, ok := pair[1].(*arrow.TimestampType); ok && isDate(pair[0]) && moment.TimeZone == "" {
			return moment
		}
	}
	return promote(plainForm(a), plainForm(b))
}

func isDate(t arrow.DataType) bool { return t.ID() == arrow.DATE32 || t.ID() == arrow.DATE64 }

func plainForm(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return plainForm(t.ValueType)
	case *arrow.StringViewType:
		return arrow.BinaryTypes.LargeString
	case *arrow.BinaryViewType:
		return arrow.BinaryTypes.LargeBinary
	}
	return t
}

func promote(a, b arrow.DataType) arrow.DataType {
	switch {
	case arrow.TypeEqual(a, b) || b.ID() == arrow.NULL:
		return a
	case a.ID() == arrow.NULL:
		return b
	}
	for _, family := range []func(a, b arrow.DataType) arrow.DataType{promoteNumbers, promoteTimes, promoteBytes} {
		if t := family(a, b); t != nil {
			return t
		}
	}
	return promoteNested(a, b)
}

var (
	signedTypes = map[int]arrow.DataType{
		1: arrow.PrimitiveTypes.Int8, 2: arrow.PrimitiveTypes.Int16,
		4: arrow.PrimitiveTypes.Int32, 8: arrow.PrimitiveTypes.Int64,
	}
	floatTypes = map[int]arrow.DataType{
		2: arrow.FixedWidthTypes.Float16, 4: arrow.PrimitiveTypes.Float32, 8: arrow.PrimitiveTypes.Float64,
	}
)

func promoteNumbers(a, b arrow.DataType) arrow.DataType {
	// The kinds are put in order, so that each pair of them is met once.
	rank := func(t arrow.DataType) int {
		id := t.ID()
		return slices.Index(
			[]bool{arrow.IsUnsignedInteger(id), arrow.IsSignedInteger(id), arrow.IsDecimal(id), column.IsFloat(t)},
			true)
	}
	const unsigned, signed, decimal, float = 0, 1, 2, 3
	if rank(a) > rank(b) {
		a, b = b, a
	}
	narrow, wide := column.Width(a), column.Width(b)

	switch low, high := rank(a), rank(b); {
	case low < unsigned:
		return nil
	case high == decimal:
		return promoteDecimals(a, b.(arrow.DecimalType))
	case low == decimal, low == high && wide >= narrow:
		return b
	case low == high:
		return a
	case high == signed: // It takes twice the bits to hold every unsigned value, as far as there are such types.
		return signedTypes[min(8, max(wide, 2*narrow))]
	}
	return floatTypes[min(8, max(wide, 2*narrow))]
}

// promoteDecimals takes an integer or a decimal, and a decimal.
func promoteDecimals(a arrow.DataType, b arrow.DecimalType) arrow.DataType {
	var digits, scale int32
	width := column.Width(b)
	if other, ok := a.(arrow.DecimalType); ok {
		digits, scale, width = other.GetPrecision()-other.GetScale(), other.GetScale(), max(width, column.Width(a))
	} else {
		_, greatest := integerRange(a)
		digits = int32(len(greatest.String()))
	}
	scale = max(scale, b.GetScale())
	precision := max(digits, b.GetPrecision()-b.GetScale()) + scale

	for _, id := range []arrow.Type{arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256} {
		if most := maxPrecisions[id]; precision <= most.digits && width <= most.width {
			t, _ := arrow.NewDecimalType(id, precision, scale)
			return t
		}
	}
	return nil
}

var maxPrecisions = map[arrow.Type]struct {
	width  int
	digits int32
}{arrow.DECIMAL32: {4, 9}, arrow.DECIMAL64: {8, 18}, arrow.DECIMAL128: {16, 38}, arrow.DECIMAL256: {32, 76}}

func promoteTimes(a, b arrow.DataType) arrow.DataType {
	zone := func(t arrow.DataType) string {
		if moment, ok := t.(*arrow.TimestampType); ok {
			return moment.TimeZone
		}
		return ""
	}
	x, xHasUnit := a.(arrow.TemporalWithUnit)
	y, yHasUnit := b.(arrow.TemporalWithUnit)
	switch {
	case isDate(a) && isDate(b):
		return arrow.FixedWidthTypes.Date64
	case !xHasUnit || !yHasUnit || familyOf(a) != familyOf(b) || zone(a) != zone(b):
		return nil
	case x.TimeUnit() > y.TimeUnit():
		return a
	}
	return b
}

func promoteBytes(a, b arrow.DataType) arrow.DataType {
	large, text := false, true
	for _, t := range []arrow.DataType{a, b} {
		id := t.ID()
		if !arrow.IsBaseBinary(id) && id != arrow.FIXED_SIZE_BINARY {
			return nil
		}
		large, text = large || arrow.IsLargeBinaryLike(id), text && column.IsText(t)
	}
	switch {
	case text:
		return arrow.BinaryTypes.LargeString // They differ, so one of them is large.
	case large:
		return arrow.BinaryTypes.LargeBinary
	}
	return arrow.BinaryTypes.Binary
}

func promoteNested(a, b arrow.DataType) arrow.DataType {
	switch x := a.(type) {
	case *arrow.StructType:
		if y, ok := b.(*arrow.StructType); ok {
			return promoteStructs(x, y)
		}
	case *arrow.MapType:
		if y, ok := b.(*arrow.MapType); ok {
			return promoteMaps(x, y)
		}
	case *arrow.DictionaryType:
		if y, ok := b.(*arrow.DictionaryType); ok && x.Ordered == y.Ordered {
			index, values := promote(x.IndexType, y.IndexType), promote(x.ValueType, y.ValueType)
			if values != nil {
				return &arrow.DictionaryType{IndexType: index, ValueType: values, Ordered: x.Ordered}
			}
		}
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType:
		if id := b.ID(); id == arrow.LIST || id == arrow.LARGE_LIST || id == arrow.FIXED_SIZE_LIST {
			return promoteLists(a.(arrow.ListLikeType), b.(arrow.ListLikeType))
		}
	}
	return nil
}

// uniteFields keeps the first one's name. An extension type unites only with itself and with nulls.
func uniteFields(a, b arrow.Field, types func(a, b arrow.DataType) arrow.DataType) (arrow.Field, bool) {
	aName, aParameters := column.Extension(a)
	bName, bParameters := column.Extension(b)
	switch {
	case a.Type.ID() == arrow.NULL && bName != "":
		a.Metadata = b.Metadata
	case b.Type.ID() == arrow.NULL || aName == "" && bName == "":
	case aName != bName || aParameters != bParameters || !arrow.TypeEqual(a.Type, b.Type):
		return a, false
	}
	a.Nullable = a.Nullable || b.Nullable || a.Type.ID() == arrow.NULL || b.Type.ID() == arrow.NULL
	a.Type = types(a.Type, b.Type)
	return a, a.Type != nil
}

func promoteFields(a, b arrow.Field) (arrow.Field, bool) { return uniteFields(a, b, promote) }

func promoteStructs(a, b *arrow.StructType) arrow.DataType {
	fields := a.Fields()
	for i, field := range fields {
		if _, shared := b.FieldIdx(field.Name); !shared {
			fields[i].Nullable = true
		}
	}
	for _, field := range b.Fields() {
		i, shared := a.FieldIdx(field.Name)
		if !shared {
			field.Nullable = true
			fields = append(fields, field)
		} else if fields[i], shared = promoteFields(fields[i], field); !shared {
			return nil
		}
	}
	return arrow.StructOf(fields...)
}

func promoteMaps(a, b *arrow.MapType) arrow.DataType {
	key, keysMeet := promoteFields(a.KeyField(), b.KeyField())
	item, itemsMeet := promoteFields(a.ItemField(), b.ItemField())
	if !keysMeet || !itemsMeet {
		return nil
	}
	promoted := arrow.MapOfFields(key, item)
	promoted.KeysSorted = a.KeysSorted && b.KeysSorted
	return promoted
}

func promoteLists(a, b arrow.ListLikeType) arrow.DataType {
	element, ok := promoteFields(a.ElemField(), b.ElemField())
	x, xIsFixed := a.(*arrow.FixedSizeListType)
	y, yIsFixed := b.(*arrow.FixedSizeListType)
	switch {
	case !ok:
		return nil
	case a.ID() == arrow.LARGE_LIST || b.ID() == arrow.LARGE_LIST:
		return arrow.LargeListOfField(element)
	case xIsFixed && yIsFixed && x.Len() == y.Len():
		return arrow.FixedSizeListOfField(x.Len(), element)
	}
	return arrow.ListOfField(element)
}
