package column

import (
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// Convert returns values as another numeric type, on the Go heap.
func Convert[To, From int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](
	values []From,
) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}

// Floats returns the values of a floating-point array. The caller must not change them.
func Floats(data arrow.ArrayData) []float64 {
	switch Width(data.DataType()) {
	case 8:
		return Values[float64](data)
	case 4:
		return Convert[float64](Values[float32](data))
	}
	floats := make([]float64, data.Len())
	for i, half := range Values[uint16](data) {
		floats[i] = fromHalf(half)
	}
	return floats
}

// Ints returns the stored integers of an integer, decimal or temporal array, if
// they all fit in an int64. The caller must not change them.
func Ints(data arrow.ArrayData) ([]int64, bool) {
	unsigned := arrow.IsUnsignedInteger(Storage(data.DataType()).ID())
	switch width := Width(data.DataType()); {
	case width == 1 && unsigned:
		return Convert[int64](Values[uint8](data)), true
	case width == 1:
		return Convert[int64](Values[int8](data)), true
	case width == 2 && unsigned:
		return Convert[int64](Values[uint16](data)), true
	case width == 2:
		return Convert[int64](Values[int16](data)), true
	case width == 4 && unsigned:
		return Convert[int64](Values[uint32](data)), true
	case width == 4:
		return Convert[int64](Values[int32](data)), true
	case width == 8:
		ints := Values[int64](data)
		return ints, !unsigned || !slices.ContainsFunc(ints, func(n int64) bool { return n < 0 })
	case width == 16:
		return lowWords(Values[int128](data))
	default:
		ints := make([]int64, data.Len())
		words := mem.Cast[int64](Raw(data))
		for i := range ints {
			value := words[i*width/8:][:width/8]
			for _, high := range value[1:] {
				if high != value[0]>>63 {
					return nil, false
				}
			}
			ints[i] = value[0]
		}
		return ints, true
	}
}

// An int128 is the stored integer of a decimal128, or any other value of its width.
type int128 struct{ low, high int64 }

// lowWords is Ints for decimal128.
func lowWords(values []int128) ([]int64, bool) {
	ints := make([]int64, len(values))
	var lost int64
	for i, value := range values {
		ints[i] = value.low
		lost |= value.high ^ value.low>>63
	}
	if lost != 0 {
		return nil, false
	}
	return ints, true
}

// BigInt returns the stored integer of one row of an integer, decimal or temporal array.
func BigInt(data arrow.ArrayData, row int) *big.Int {
	width := Width(data.DataType())
	bigEndian := slices.Clone(Raw(data)[row*width:][:width])
	slices.Reverse(bigEndian)
	n := new(big.Int).SetBytes(bigEndian)
	if bigEndian[0] >= 0x80 && !arrow.IsUnsignedInteger(Storage(data.DataType()).ID()) {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*width)))
	}
	return n
}

// Narrow returns the low width bytes of each value, in a new block.
func Narrow[T uint32 | int64](values []T, width int) []byte {
	switch width {
	case 1:
		return narrow[uint8](values)
	case 2:
		return narrow[uint16](values)
	case 4:
		return narrow[uint32](values)
	}
	return narrow[uint64](values)
}

func narrow[To kernel.Unsigned, From uint32 | int64](values []From) []byte {
	out := mem.Get[To](len(values))
	for i, value := range values {
		out[i] = To(value)
	}
	return mem.Cast[byte](out)
}
