package parquet

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
)

// Keys of the footer's metadata, and of a field's.
const (
	arrowSchemaKey = "ARROW:schema"
	// StampKey holds what a lake writer knows of the file's source. Readers do not pass it on.
	StampKey      = "basaltic_red.stamp"
	extensionKey  = "ARROW:extension:name"
	extensionData = "ARROW:extension:metadata"
	fieldIDKey    = "PARQUET:field_id"
)

// A layout is a Parquet schema and the Arrow schema that pyarrow reads it as.
type layout struct {
	schema  *arrow.Schema
	columns []topColumn
	paths   []string // of the leaves
	// irregular is set for the nested shapes and types that pqarrow misreads.
	irregular bool
}

// A topColumn is a column of the table.
type topColumn struct {
	// flat is the column's one element, or nil if it is nested.
	flat               *element
	firstLeaf, endLeaf int
}

// findLayout works out the schema, once for all the files of a call that share it.
func (f *file) findLayout() (*layout, error) {
	type memoKey struct{ elements, metadata string }
	var keys, values []string
	for i, key := range f.keys {
		if key != StampKey {
			keys, values = append(keys, key), append(values, f.values[i])
		}
	}
	key := memoKey{string(f.rawSchema), strings.Join(append(keys, values...), "\x00")}
	type entry struct {
		key memoKey
		*layout
	}
	// Only the latest is kept, as a lake may have as many schemas as files.
	if latest, ok := f.Env.Memo.Load(memoKey{}); ok && latest.(entry).key == key {
		return latest.(entry).layout, nil
	}
	l, err := f.newLayout(arrow.NewMetadata(keys, values))
	if err == nil {
		f.Env.Memo.Store(memoKey{}, entry{key, l})
	}
	return l, err
}

func (f *file) newLayout(metadata arrow.Metadata) (*layout, error) {
	elements, l := decodeElements(f.rawSchema), &layout{}
	if len(elements) == 0 {
		return nil, fault.Damaged("it has no schema")
	}
	var fields []arrow.Field
	rest := elements[1:]
	for range elements[0].children {
		top := topColumn{firstLeaf: len(l.paths)}
		if len(rest) > 0 && rest[0].physical != typeGroup && rest[0].repetition != repeated {
			top.flat = &rest[0]
		}
		fields = append(fields, l.field(&rest, nil))
		top.endLeaf = len(l.paths)
		l.columns = append(l.columns, top)
	}
	if stored := f.value(arrowSchemaKey); stored != "" {
		raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(stored, "="))
		if err != nil {
			return nil, err
		}
		origin, err := ipc.DecodeSchema(raw)
		if err != nil {
			return nil, err
		}
		if metadata = origin.Metadata(); origin.NumFields() == len(fields) {
			for i := range fields {
				fields[i] = l.restore(fields[i], origin.Field(i), l.columns[i].flat != nil)
			}
		}
	}
	l.schema = arrow.NewSchema(fields, &metadata)
	return l, nil
}

// field consumes the elements of one field.
func (l *layout) field(rest *[]element, parents []*element) arrow.Field {
	if len(*rest) == 0 || len(parents) > format.MaxDepth {
		panic(fault.Damaged("its schema is cut off, or nested more than %d levels deep", format.MaxDepth))
	}
	e := &(*rest)[0]
	if *rest = (*rest)[1:]; !utf8.ValidString(e.name) {
		panic(fault.Damaged("the name %q is not UTF-8", e.name))
	}
	field := arrow.Field{Name: e.name, Nullable: e.repetition == optional, Metadata: fieldMetadata(e)}
	path := append(parents[:len(parents):len(parents)], e)
	wraps := func(e *element) bool { return e.logical.kind == logicalList || e.logical.kind == logicalMap }
	inWrapper := len(parents) > 0 && wraps(parents[len(parents)-1]) && parents[len(parents)-1].repetition != repeated
	l.irregular = l.irregular || inWrapper != (e.repetition == repeated)
	if e.physical != typeGroup {
		var names []string
		for _, step := range path {
			names = append(names, step.name)
		}
		l.paths, field.Type = append(l.paths, strings.Join(names, ".")), e.arrowType()
		odd := e.physical == typeInt96 || e.repetition == repeated || field.Metadata.FindKey(extensionKey) >= 0
		l.irregular = l.irregular || odd && len(parents) > 0
		return field
	}
	var children []arrow.Field
	for range e.children {
		children = append(children, l.field(rest, path))
	}
	field.Type = arrow.StructOf(children...)
	if wraps(e) && !inWrapper {
		field.Type = l.unwrap(e, children)
	}
	l.irregular = l.irregular || len(children) == 0
	return field
}

// unwrap returns the type of a list or map in the standard form of three levels.
func (l *layout) unwrap(e *element, children []arrow.Field) arrow.DataType {
	if len(children) == 1 {
		entry, _ := children[0].Type.(*arrow.StructType)
		switch legacy := children[0].Name == "array" || strings.HasSuffix(children[0].Name, "_tuple"); {
		case entry == nil || legacy:
		case e.logical.kind == logicalList && entry.NumFields() == 1:
			return arrow.ListOfField(entry.Field(0))
		case e.logical.kind == logicalMap && entry.NumFields() == 2 && !entry.Field(0).Nullable:
			return arrow.MapOfFields(entry.Field(0), entry.Field(1))
		}
	}
	l.irregular = true
	return arrow.Null
}

func fieldMetadata(e *element) arrow.Metadata {
	var keys, values []string
	if e.fieldID >= 0 {
		keys, values = []string{fieldIDKey}, []string{strconv.Itoa(e.fieldID)}
	}
	if name := map[int]string{logicalJSON: "arrow.json", logicalUUID: "arrow.uuid"}[e.logical.kind]; name != "" {
		keys, values = append(keys, extensionKey, extensionData), append(values, name, "")
	}
	return arrow.NewMetadata(keys, values)
}

var integerTypes = map[logical]arrow.DataType{
	{bits: 8, signed: true}: arrow.PrimitiveTypes.Int8, {bits: 8}: arrow.PrimitiveTypes.Uint8,
	{bits: 16, signed: true}: arrow.PrimitiveTypes.Int16, {bits: 16}: arrow.PrimitiveTypes.Uint16,
	{bits: 32, signed: true}: arrow.PrimitiveTypes.Int32, {bits: 32}: arrow.PrimitiveTypes.Uint32,
	{bits: 64, signed: true}: arrow.PrimitiveTypes.Int64, {bits: 64}: arrow.PrimitiveTypes.Uint64,
}

// arrowType returns the type of a leaf. A logical type that does not suit the storage is ignored.
func (e *element) arrowType() arrow.DataType {
	l, p := e.logical, e.physical
	if p < typeBoolean || p > typeFixed || p == typeFixed && (e.length <= 0 || e.length > format.MaxRecordBytes) {
		panic(fault.Damaged("column %q has no valid type", e.name))
	}
	unit := arrow.TimeUnit(l.unit)
	switch integer := integerTypes[logical{bits: l.bits, signed: l.signed}]; {
	case l.kind == logicalNull:
		return arrow.Null
	case l.kind == logicalDecimal && p != typeBoolean && p != typeInt96 && p != typeFloat && p != typeDouble:
		if l.precision < 1 || l.precision > 76 || l.scale < 0 || l.scale > l.precision {
			panic(fault.Damaged("column %q is a decimal of precision %d and scale %d", e.name, l.precision, l.scale))
		}
		if l.precision > 38 {
			return &arrow.Decimal256Type{Precision: int32(l.precision), Scale: int32(l.scale)}
		}
		return &arrow.Decimal128Type{Precision: int32(l.precision), Scale: int32(l.scale)}
	case integer != nil && (p == typeInt32 && l.bits < 64 || p == typeInt64 && l.bits == 64):
		return integer
	case l.kind == logicalDate && p == typeInt32:
		return arrow.FixedWidthTypes.Date32
	case l.kind == logicalTime && p == typeInt32 && unit == arrow.Millisecond:
		return arrow.FixedWidthTypes.Time32ms
	case l.kind == logicalTime && p == typeInt64 && (unit == arrow.Microsecond || unit == arrow.Nanosecond):
		return &arrow.Time64Type{Unit: unit}
	case l.kind == logicalTimestamp && p == typeInt64 && unit >= arrow.Millisecond && unit <= arrow.Nanosecond:
		if l.utc {
			return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
		}
		return &arrow.TimestampType{Unit: unit}
	case (l.kind == logicalString || l.kind == logicalJSON) && p == typeByteArray:
		return arrow.BinaryTypes.String
	case l.kind == logicalFloat16 && p == typeFixed && e.length == 2:
		return arrow.FixedWidthTypes.Float16
	}
	return []arrow.DataType{
		typeBoolean: arrow.FixedWidthTypes.Boolean, typeInt32: arrow.PrimitiveTypes.Int32, typeInt64: arrow.PrimitiveTypes.Int64,
		typeInt96: &arrow.TimestampType{Unit: arrow.Microsecond}, // Spark's precision, which also reaches the year 9999.
		typeFloat: arrow.PrimitiveTypes.Float32, typeDouble: arrow.PrimitiveTypes.Float64,
		typeByteArray: arrow.BinaryTypes.Binary, typeFixed: &arrow.FixedSizeBinaryType{ByteWidth: e.length},
	}[p]
}

// restore gives a field what its stored Arrow schema says and Parquet's own cannot.
func (l *layout) restore(field, origin arrow.Field, flat bool) arrow.Field {
	if origin.HasMetadata() {
		keys, values := slices.Clone(origin.Metadata.Keys()), slices.Clone(origin.Metadata.Values())
		for i, key := range field.Metadata.Keys() {
			if !slices.Contains(keys, key) {
				keys, values = append(keys, key), append(values, field.Metadata.Values()[i])
			}
		}
		field.Metadata = arrow.NewMetadata(keys, values)
	}
	read, stored := field.Type, column.Storage(origin.Type)
	if nested, ok := read.(arrow.NestedType); ok {
		field.Type = l.restoreNested(nested, stored)
		return field
	}
	field.Type = restoreLeaf(read, stored)
	// Inside nested columns, pqarrow's arrays can be given another type only if they keep their layout.
	sameLayout := slices.Equal(field.Type.Layout().Buffers, read.Layout().Buffers) && field.Type.ID() != arrow.DICTIONARY
	l.irregular = l.irregular || !flat && !sameLayout
	return field
}

func (l *layout) restoreNested(read arrow.NestedType, stored arrow.DataType) arrow.DataType {
	origin, ok := stored.(arrow.NestedType)
	if !ok || origin.ID() != read.ID() || origin.NumFields() != read.NumFields() {
		l.irregular = true
		return read
	}
	fields := read.Fields()
	for i := range fields {
		fields[i] = l.restore(fields[i], origin.Fields()[i], false)
	}
	switch origin := origin.(type) {
	case *arrow.MapType:
		entry := fields[0].Type.(*arrow.StructType)
		restored := arrow.MapOfFields(entry.Field(0), entry.Field(1))
		restored.KeysSorted = origin.KeysSorted
		return restored
	case *arrow.ListType:
		return arrow.ListOfField(fields[0])
	}
	return arrow.StructOf(fields...)
}

func restoreLeaf(read, stored arrow.DataType) arrow.DataType {
	switch stored := stored.(type) {
	case *arrow.TimestampType:
		if read, ok := read.(*arrow.TimestampType); ok && read.TimeZone != "" && stored.TimeZone != "" {
			return &arrow.TimestampType{Unit: read.Unit, TimeZone: stored.TimeZone}
		}
	case *arrow.DurationType:
		if read.ID() == arrow.INT64 {
			return stored
		}
	case *arrow.DictionaryType:
		if column.IsBytes(read) {
			return &arrow.DictionaryType{IndexType: stored.IndexType, ValueType: read, Ordered: stored.Ordered}
		}
	case arrow.DecimalType:
		if read, ok := read.(arrow.DecimalType); ok && read.GetPrecision() == stored.GetPrecision() && read.GetScale() == stored.GetScale() {
			return stored
		}
	case arrow.BinaryDataType:
		if column.IsBytes(read) && column.IsText(read) == column.IsText(stored) {
			return stored
		}
	}
	return read
}
