package parquet

import (
	"bytes"
	"encoding/binary"
	"math"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/stats"
)

// extremes gathers the statistics of a column chunk.
type extremes struct {
	min, max []byte
	// withheld is set once bounds would mislead. Polars and DuckDB sort NaN above
	// all numbers, so they would skip a row group with NaN that their filter wants.
	withheld bool
	nans     int64
}

// add takes n plain values into account.
func (e *extremes) add(l leaf, plain []byte, n int) {
	unsigned := l.logical.kind == logicalInteger && !l.logical.signed
	switch {
	case n == 0 || e.withheld:
	case l.physical == typeBoolean || l.logical.kind == logicalFloat16 || l.isOpaque():
		e.withheld = true
	case l.physical == typeFloat:
		addNumbers[float32](e, plain)
	case l.physical == typeDouble:
		addNumbers[float64](e, plain)
	case l.physical == typeInt32 && unsigned:
		addNumbers[uint32](e, plain)
	case l.physical == typeInt32:
		addNumbers[int32](e, plain)
	case l.physical == typeInt64 && unsigned:
		addNumbers[uint64](e, plain)
	case l.physical == typeInt64:
		addNumbers[int64](e, plain)
	default:
		e.addBytes(l, plain, n)
	}
}

// addBytes is add for values that are ordered by their bytes.
func (e *extremes) addBytes(l leaf, plain []byte, n int) {
	compare := bytes.Compare
	if l.logical.kind == logicalDecimal {
		compare = compareSigned
	}
	found := stats.Texts{Low: e.min, High: e.max}
	if l.physical == typeByteArray && l.logical.kind != logicalDecimal {
		addTexts(&found, plain, n)
	} else {
		l.eachPlain(plain, n, func(value []byte) { found.Add(value, compare) })
	}

	e.withheld = max(len(found.Low), len(found.High)) > stats.MaxTextBound
	if !e.withheld { // The copies are never nil, as empty text is a bound too.
		e.min = append([]byte{}, found.Low...)
		e.max = append([]byte{}, found.High...)
	}
}

// addTexts widens bounds by n plain texts. Their first eight bytes show nearly all of them to lie in between.
func addTexts(bounds *stats.Texts, plain []byte, n int) {
	var low, high uint64
	for ; n > 0; n-- {
		end := 4 + int(binary.LittleEndian.Uint32(plain))
		if prefix := prefixOf(plain[4:], end-4); prefix <= low || prefix >= high {
			bounds.Add(plain[4:end], bytes.Compare)
			low, high = prefixOf(bounds.Low, len(bounds.Low)), prefixOf(bounds.High, len(bounds.High))
		}
		plain = plain[end:]
	}
}

// prefixOf returns the start of a text of so many bytes, padded with zeros, as a number that sorts as texts do.
func prefixOf(data []byte, length int) uint64 {
	if len(data) < 8 {
		var padded [8]byte
		copy(padded[:], data)
		data = padded[:]
	}
	return binary.BigEndian.Uint64(data) &^ (math.MaxUint64 >> (8 * min(length, 8)))
}

// eachPlain calls visit with each of n plain values that are not booleans.
func (l leaf) eachPlain(plain []byte, n int, visit func(value []byte)) {
	for width := l.width(); n > 0; n-- {
		size := width
		if width == 0 {
			size = int(binary.LittleEndian.Uint32(plain))
			plain = plain[4:]
		}
		visit(plain[:size])
		plain = plain[size:]
	}
}

// compareSigned orders big-endian integers in two's complement. They are of one width, or each as short as it can be.
func compareSigned(a, b []byte) int {
	switch signA, signB := int(int8(a[0])>>7), int(int8(b[0])>>7); {
	case signA != signB:
		return signA - signB
	case len(a) != len(b): // The longer one is further from zero.
		return (len(a) - len(b)) * (signA | 1)
	}
	return bytes.Compare(a, b)
}

func addNumbers[T stats.Number](e *extremes, plain []byte) {
	var found stats.Numbers[T]
	found.Add(mem.Cast[T](e.min))
	found.Add(mem.Cast[T](e.max))
	found.Add(mem.Cast[T](plain))
	low, high := found.Low, found.High
	e.withheld = found.NaN

	if low == 0 { // The format wants zero bounds to cover both zeros.
		low = T(math.Copysign(0, -1))
	}
	if high == 0 { // It may be -0.
		high = 0
	}
	e.min = mem.Cast[byte]([]T{low})
	e.max = mem.Cast[byte]([]T{high})
}
