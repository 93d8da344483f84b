package column

import "github.com/apache/arrow-go/v18/arrow"

// Storage returns the type that an extension type is stored as, and any other type itself.
func Storage(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

// ValueType returns the type of the values that a column stands for, whatever their encoding.
func ValueType(t arrow.DataType) arrow.DataType {
	switch t := Storage(t).(type) {
	case *arrow.DictionaryType:
		return ValueType(t.ValueType)
	case *arrow.RunEndEncodedType:
		return ValueType(t.Encoded())
	default:
		return t
	}
}

// WithFields returns a struct, map or list type like t, with other fields in the place of its own.
func WithFields(t arrow.NestedType, fields []arrow.Field) arrow.DataType {
	switch t := t.(type) {
	case *arrow.MapType:
		entry := fields[0].Type.(*arrow.StructType)
		changed := arrow.MapOfFields(entry.Field(0), entry.Field(1))
		changed.KeysSorted = t.KeysSorted
		return changed
	case *arrow.ListType:
		return arrow.ListOfField(fields[0])
	case *arrow.LargeListType:
		return arrow.LargeListOfField(fields[0])
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), fields[0])
	}
	return arrow.StructOf(fields...)
}

// IsText reports whether t is a string type, in any layout.
func IsText(t arrow.DataType) bool {
	return t.ID() == arrow.STRING || t.ID() == arrow.LARGE_STRING || t.ID() == arrow.STRING_VIEW
}

// IsBytes reports whether t is a string or binary type of varying length.
func IsBytes(t arrow.DataType) bool {
	return IsText(t) || t.ID() == arrow.BINARY || t.ID() == arrow.LARGE_BINARY || t.ID() == arrow.BINARY_VIEW
}

// IsFloat reports whether t is a floating-point type of any width.
func IsFloat(t arrow.DataType) bool { return arrow.IsFloating(t.ID()) }

func isView(t arrow.DataType) bool { return t.ID() == arrow.STRING_VIEW || t.ID() == arrow.BINARY_VIEW }

// Width returns the bytes per value of a fixed-width type, and 0 for booleans and other types.
func Width(t arrow.DataType) int {
	if fixed, ok := Storage(t).(arrow.FixedWidthDataType); ok {
		return fixed.BitWidth() / 8
	}
	return 0
}

// MostCategories returns how many entries the indices of a dictionary type can refer to, as far as codes can.
func MostCategories(t *arrow.DictionaryType) int64 {
	bits := 8 * Width(t)
	if arrow.IsSignedInteger(t.IndexType.ID()) {
		bits--
	}
	return 1 << min(bits, 32)
}

func hasLargeOffsets(t arrow.DataType) bool {
	id := Storage(t).ID()
	return id == arrow.LARGE_STRING || id == arrow.LARGE_BINARY || id == arrow.LARGE_LIST || id == arrow.LARGE_LIST_VIEW
}

// Scale returns the number of decimal places in the stored integers of t. Times are in seconds.
// A date32 counts whole days, and has scale 0.
func Scale(t arrow.DataType) int {
	switch t := t.(type) {
	case arrow.DecimalType:
		return int(t.GetScale())
	case arrow.TemporalWithUnit:
		return 3 * int(t.TimeUnit())
	case *arrow.Date64Type:
		return 3
	}
	return 0
}

// An extension type travels as its storage type, and these keys of its field's metadata.
const (
	ExtensionName = "ARROW:extension:name"
	ExtensionData = "ARROW:extension:metadata"
)

// Extension returns the name and parameters of a field's extension type, which are empty if it has none.
func Extension(field arrow.Field) (name, parameters string) {
	name, _ = field.Metadata.GetValue(ExtensionName)
	parameters, _ = field.Metadata.GetValue(ExtensionData)
	return name, parameters
}

// IsUUID reports whether a field has Arrow's extension type for UUIDs.
func IsUUID(field arrow.Field) bool {
	name, _ := Extension(field)
	return name == "arrow.uuid" && field.Type.ID() == arrow.FIXED_SIZE_BINARY && Width(field.Type) == 16
}
