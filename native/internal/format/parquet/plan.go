package parquet

import (
	"encoding/base64"
	"math/big"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/ipc"
)

// A Plan says how tables of one schema are written. Any number of workers may share it.
type Plan struct {
	schema   *arrow.Schema
	codec    Codec
	hash     bool
	elements []element
	leaves   []outLeaf
	// firstLeaf has an entry per column, and then the number of leaves.
	firstLeaf []int
}

// An outLeaf is a leaf column of the file being written.
type outLeaf struct {
	leaf
	path           []string
	maxDef, maxRep int
	// categorical columns keep their whole dictionary, in order, as readers make categories of it.
	categorical bool
}

// NewPlan plans a file. With hash, values that do not come as dictionary codes are
// given a dictionary if they repeat; without it they are written as they are.
func NewPlan(schema *arrow.Schema, codec Codec, hash bool) (*Plan, error) {
	p := &Plan{schema: schema, codec: codec, hash: hash}
	p.elements = []element{{name: "schema", physical: typeGroup, children: schema.NumFields(), fieldID: -1}}
	for _, field := range schema.Fields() {
		p.firstLeaf = append(p.firstLeaf, len(p.leaves))
		if unsupported := p.add(field, outLeaf{}); unsupported != nil {
			return nil, fault.New(fault.Value, "column %q holds %s, which Parquet cannot store. Drop or convert it first", field.Name, unsupported)
		}
	}
	p.firstLeaf = append(p.firstLeaf, len(p.leaves))
	return p, nil
}

// isOptional says whether a field gets a definition level.
func isOptional(field arrow.Field) bool {
	return field.Nullable || column.ValueType(field.Type).ID() == arrow.NULL
}

// add plans a field below the levels and path of parent, and returns the type that it cannot store, if any.
func (p *Plan) add(field arrow.Field, parent outLeaf) arrow.DataType {
	e := element{name: field.Name, physical: typeGroup, fieldID: -1}
	if id, ok := field.Metadata.GetValue(fieldIDKey); ok {
		if n, err := strconv.ParseInt(id, 10, 32); err == nil {
			e.fieldID = int(n)
		}
	}
	at := parent
	if at.path = append(slices.Clone(parent.path), field.Name); isOptional(field) {
		e.repetition, at.maxDef = optional, at.maxDef+1
	}
	var children []arrow.Field
	switch t := column.Storage(field.Type).(type) {
	case *arrow.StructType:
		children = t.Fields()
		e.children = len(children)
		p.elements = append(p.elements, e)
	case *arrow.MapType, *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType:
		entry := element{name: "list", physical: typeGroup, repetition: repeated, fieldID: -1}
		e.children, e.logical.kind, children = 1, logicalList, []arrow.Field{t.(arrow.ListLikeType).ElemField()}
		children[0].Name = "element"
		if pairs, ok := t.(*arrow.MapType); ok {
			entry.name, e.logical.kind, children = "key_value", logicalMap, []arrow.Field{pairs.KeyField(), pairs.ItemField()}
			children[0].Name, children[1].Name = "key", "value"
		}
		entry.children = len(children)
		p.elements = append(p.elements, e, entry)
		at.path, at.maxDef, at.maxRep = append(at.path, entry.name), at.maxDef+1, at.maxRep+1
	default:
		at.leaf, at.categorical = leaf{&e, column.ValueType(t)}, t.ID() == arrow.DICTIONARY
		if extension, _ := field.Metadata.GetValue(extensionKey); !e.store(at.values, extension) {
			return t
		}
		p.elements, p.leaves = append(p.elements, e), append(p.leaves, at)
		return nil
	}
	if len(children) == 0 {
		return field.Type
	}
	for _, child := range children {
		if unsupported := p.add(child, at); unsupported != nil {
			return unsupported
		}
	}
	return nil
}

// store sets how values of type t are stored, as pyarrow does, and reports whether they can be.
func (e *element) store(t arrow.DataType, extension string) bool {
	if e.physical = typeInt32; column.Width(t) == 8 {
		e.physical = typeInt64
	}
	switch t := t.(type) {
	case *arrow.NullType:
		e.logical.kind = logicalNull
	case *arrow.BooleanType:
		e.physical = typeBoolean
	case *arrow.Int32Type, *arrow.Int64Type, *arrow.DurationType:
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Uint8Type, *arrow.Uint16Type, *arrow.Uint32Type, *arrow.Uint64Type:
		e.logical = logical{kind: logicalInteger, bits: 8 * column.Width(t), signed: arrow.IsSignedInteger(t.ID())}
	case *arrow.Float16Type:
		e.physical, e.length, e.logical.kind = typeFixed, 2, logicalFloat16
	case *arrow.Float32Type:
		e.physical = typeFloat
	case *arrow.Float64Type:
		e.physical = typeDouble
	case *arrow.Date32Type, *arrow.Date64Type:
		e.physical, e.logical.kind = typeInt32, logicalDate
	case *arrow.Time32Type, *arrow.Time64Type:
		e.logical = logical{kind: logicalTime, unit: max(millis, column.Scale(t)/3)}
	case *arrow.TimestampType:
		e.logical = logical{kind: logicalTimestamp, unit: max(millis, int(t.Unit)), utc: t.TimeZone != ""}
	case arrow.DecimalType:
		precision, scale := int(t.GetPrecision()), int(t.GetScale())
		e.physical, e.length = typeFixed, new(big.Int).Sub(cell.Pow10(precision), big.NewInt(1)).BitLen()/8+1
		e.logical = logical{kind: logicalDecimal, precision: precision, scale: scale}
		return scale >= 0 && scale <= precision
	case *arrow.FixedSizeBinaryType:
		if e.physical, e.length = typeFixed, t.ByteWidth; extension == "arrow.uuid" {
			e.logical.kind = logicalUUID
		}
		return t.ByteWidth > 0
	default:
		if e.physical = typeByteArray; extension == "arrow.json" {
			e.logical.kind = logicalJSON
		} else if column.IsText(t) {
			e.logical.kind = logicalString
		}
		return column.IsBytes(t)
	}
	return true
}

// metadata returns the footer's keys and values: the schema's own, and then the Arrow schema itself.
func (p *Plan) metadata() (keys, values []string, err error) {
	for i, key := range p.schema.Metadata().Keys() {
		if key != arrowSchemaKey && key != StampKey {
			keys, values = append(keys, key), append(values, p.schema.Metadata().Values()[i])
		}
	}
	fields := p.schema.Fields()
	for i, field := range fields {
		if field.Type.ID() == arrow.RUN_END_ENCODED {
			fields[i].Type = column.ValueType(field.Type)
		}
	}
	message, err := ipc.EncodeSchema(arrow.NewSchema(fields, new(arrow.NewMetadata(keys, values))))
	return append(keys, arrowSchemaKey), append(values, base64.StdEncoding.EncodeToString(message)), err
}

func (e *element) encode(out *encoder, isRoot bool) {
	if e.physical != typeGroup {
		out.i32(1, int(e.physical))
	}
	if e.physical == typeFixed {
		out.i32(2, e.length)
	}
	if !isRoot {
		out.i32(3, e.repetition)
	}
	if out.string(4, e.name); e.physical == typeGroup {
		out.i32(5, e.children)
	}
	l := e.logical
	bare := l
	bare.precision, bare.scale = 0, 0
	if converted := slices.Index(convertedTypes, bare); converted >= 0 {
		out.i32(6, converted)
	}
	if l.kind == logicalDecimal {
		out.i32(7, l.scale)
		out.i32(8, l.precision)
	}
	if e.fieldID >= 0 {
		out.i32(9, e.fieldID)
	}
	if l.kind != 0 {
		out.object(10, func() { out.object(l.kind, func() { l.encode(out) }) })
	}
}

func (l logical) encode(out *encoder) {
	switch l.kind {
	case logicalDecimal:
		out.i32(1, l.scale)
		out.i32(2, l.precision)
	case logicalTime, logicalTimestamp:
		out.bool(1, l.utc)
		out.object(2, func() { out.object(l.unit, nil) })
	case logicalInteger:
		out.header(1, wireByte)
		out.buf = append(out.buf, byte(l.bits))
		out.bool(2, l.signed)
	}
}
