package avro

import (
	"encoding/binary"
	"math"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

func binaryOrDecimal(o object, plain arrow.DataType, read func(*decoder) []byte) datum {
	precision := int32(member[float64](o, "precision"))
	scale := int32(member[float64](o, "scale"))
	switch {
	case o["logicalType"] != "decimal" || precision < 1 || precision > 76 || scale < 0 || scale > precision:
		return scalar(plain, read)
	case precision > 38:
		return scalar(&arrow.Decimal256Type{Precision: precision, Scale: scale}, func(d *decoder) decimal256.Num {
			return decimal256.FromBigInt(signedBigEndian(read(d), precision))
		})
	}
	return scalar(&arrow.Decimal128Type{Precision: precision, Scale: scale}, func(d *decoder) decimal128.Num {
		return decimal128.FromBigInt(signedBigEndian(read(d), precision))
	})
}

var timeUnits = map[string]arrow.TimeUnit{
	"millis": arrow.Millisecond,
	"micros": arrow.Microsecond,
	"nanos":  arrow.Nanosecond,
}

var primitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}

// primitive ignores a logical type that it does not know, as the specification asks.
func primitive(o object) datum {
	name := member[string](o, "type")
	logical := member[string](o, "logicalType")
	prefix, unitName, _ := strings.Cut(logical, "timestamp-")
	switch unit, isTimestamp := timeUnits[unitName]; {
	case name == "null":
		return datum{kind: arrow.Null, nullable: true, read: func(_ *decoder, b array.Builder) { b.AppendNull() }}
	case name == "boolean":
		return scalar(arrow.FixedWidthTypes.Boolean, func(d *decoder) bool { return d.take(1)[0] != 0 })
	case name == "int" && logical == "date":
		return scalar(arrow.FixedWidthTypes.Date32, func(d *decoder) arrow.Date32 { return arrow.Date32(d.int()) })
	case name == "int" && logical == "time-millis":
		return scalar(arrow.FixedWidthTypes.Time32ms, func(d *decoder) arrow.Time32 { return arrow.Time32(d.int()) })
	case name == "int":
		return scalar(arrow.PrimitiveTypes.Int32, (*decoder).int)
	case name == "long" && logical == "time-micros":
		return scalar(arrow.FixedWidthTypes.Time64us, func(d *decoder) arrow.Time64 { return arrow.Time64(d.long()) })
	case name == "long" && isTimestamp:
		kind := &arrow.TimestampType{Unit: unit}
		if prefix != "local-" {
			kind.TimeZone = "UTC"
		}
		return scalar(kind, func(d *decoder) arrow.Timestamp { return arrow.Timestamp(d.long()) })
	case name == "long":
		return scalar(arrow.PrimitiveTypes.Int64, (*decoder).long)
	case name == "float":
		return scalar(arrow.PrimitiveTypes.Float32, func(d *decoder) float32 {
			return math.Float32frombits(binary.LittleEndian.Uint32(d.take(4)))
		})
	case name == "double":
		return scalar(arrow.PrimitiveTypes.Float64, func(d *decoder) float64 {
			return math.Float64frombits(binary.LittleEndian.Uint64(d.take(8)))
		})
	case name == "bytes":
		return binaryOrDecimal(o, arrow.BinaryTypes.Binary, (*decoder).bytes)
	case name == "string":
		return scalar(arrow.BinaryTypes.String, func(d *decoder) string { return mem.String(d.text()) })
	}
	panic(fault.Damaged("its schema has the unknown type %q", name))
}

// scalar makes the datum for a builder that appends values of type T.
func scalar[T any](kind arrow.DataType, read func(*decoder) T) datum {
	return datum{kind: kind, read: func(d *decoder, b array.Builder) { b.(interface{ Append(T) }).Append(read(d)) }}
}

func signedBigEndian(raw []byte, precision int32) *big.Int {
	n := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	check(n.CmpAbs(cell.Pow10(int(precision))) < 0, "a decimal has more digits than its type")
	return n
}
