package parquet

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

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
	case (l.kind == logicalString || l.kind == logicalEnum || l.kind == logicalJSON) && p == typeByteArray:
		return arrow.BinaryTypes.String
	case l.kind == logicalFloat16 && p == typeFixed && e.length == 2:
		return arrow.FixedWidthTypes.Float16
	}
	return []arrow.DataType{
		typeBoolean:   arrow.FixedWidthTypes.Boolean,
		typeInt32:     arrow.PrimitiveTypes.Int32,
		typeInt64:     arrow.PrimitiveTypes.Int64,
		typeInt96:     &arrow.TimestampType{Unit: arrow.Microsecond}, // Spark's precision, which reaches the year 9999.
		typeFloat:     arrow.PrimitiveTypes.Float32,
		typeDouble:    arrow.PrimitiveTypes.Float64,
		typeByteArray: arrow.BinaryTypes.Binary,
		typeFixed:     &arrow.FixedSizeBinaryType{ByteWidth: e.length},
	}[p]
}

// store sets how values of type t are stored, as pyarrow does, and reports whether they can be.
func (e *element) store(t arrow.DataType, extension string) bool {
	e.physical = typeInt32
	if column.Width(t) == 8 {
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
		e.physical = typeFixed
		e.length = 2
		e.logical.kind = logicalFloat16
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
		precision := int(t.GetPrecision())
		scale := int(t.GetScale())
		e.physical = typeFixed
		e.length = new(big.Int).Sub(cell.Pow10(precision), big.NewInt(1)).BitLen()/8 + 1
		e.logical = logical{kind: logicalDecimal, precision: precision, scale: scale}
		return scale >= 0 && scale <= precision
	case *arrow.FixedSizeBinaryType:
		e.physical, e.length = typeFixed, t.ByteWidth
		if extension == "arrow.uuid" {
			e.logical.kind = logicalUUID
		}
		return t.ByteWidth > 0
	default:
		e.physical = typeByteArray
		if extension == "arrow.json" {
			e.logical.kind = logicalJSON
		} else if column.IsText(t) {
			e.logical.kind = logicalString
		}
		return column.IsBytes(t)
	}
	return true
}
