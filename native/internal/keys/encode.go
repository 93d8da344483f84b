package keys

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"

	"github.com/zeebo/xxh3"

	"basalticred/native/internal/cell"
)

// Equal values have equal bytes, whatever their type. Each starts with one of these tags.
const (
	tagNull     = iota
	tagNaN      // Only count(DISTINCT) has a use for it.
	tagText     // a length and bytes
	tagInteger  // eight bytes: any number that is whole and fits 64 bits
	tagFloat    // eight bytes: any other number whose digits are the shortest of a double
	tagFraction // a length and the text of a big.Rat: all other numbers
)

// identify returns a row's hash, and appends what else it takes to tell its key from all others.
// That is nothing for integers that fit in one word, since mix loses nothing.
func (v *Values) identify(dst []byte, row int) (hash uint64, extended []byte) {
	start := len(dst)
	for i := range v.Parts {
		dst = v.Parts[i].append(dst, row)
	}
	if word, fits := packEncoded(dst[start:], len(v.Parts)); fits {
		return mix(word), dst[:start]
	}
	return xxh3.Hash(dst[start:]), dst
}

// mix is a bijection that spreads each bit over all others, and unmix is its inverse.
func mix(x uint64) uint64 {
	x = (x ^ x>>32) * 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0x9e3779b97f4a7c15
	return x ^ x>>32
}

func unmix(x uint64) uint64 {
	x = (x ^ x>>32) * 0xf1de83e19937733d
	x = (x ^ x>>32) * 0xf1de83e19937733d
	return x ^ x>>32
}

func (p *Part) append(dst []byte, row int) []byte {
	switch {
	case !p.Valid.Allows(row):
		return append(dst, tagNull)
	case p.Small != nil && p.Scale == 0:
		return appendInteger(dst, p.Small[row])
	case p.Small != nil:
		return appendDecimal(dst, p.Small[row], p.Scale)
	case p.Floats != nil:
		return appendFloat(dst, p.Floats[row])
	case p.Wide != nil:
		return appendFraction(dst, cell.Shift(new(big.Rat).SetInt(p.Wide[row]), -p.Scale))
	}
	if p.Spelled != nil {
		if number := p.Spelled(row); number != nil {
			return appendFraction(dst, number)
		}
	}
	return appendSized(append(dst, tagText), p.Text(row))
}

func appendSized(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// cutSized reads what appendSized has written.
func cutSized(data []byte) (text, rest []byte) {
	size, at := uint64(data[0]), 1
	if size >= 0x80 {
		size, at = binary.Uvarint(data)
	}
	return data[at:][:size], data[at:][size:]
}

func appendInteger(dst []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, tagInteger), uint64(n))
}

func appendFloat(dst []byte, x float64) []byte {
	switch {
	case x != x:
		return append(dst, tagNaN)
	case x != math.Trunc(x) || math.IsInf(x, 0):
		return binary.LittleEndian.AppendUint64(append(dst, tagFloat), math.Float64bits(x))
	case -1<<63 <= x && x < 1<<63:
		return appendInteger(dst, int64(x))
	}
	return appendFraction(dst, new(big.Rat).SetFloat64(x))
}

// appendDecimal is a quick appendFraction.
func appendDecimal(dst []byte, n int64, scale int) []byte {
	const fifteenDigits = 1e15 // Each such decimal is the shortest of a double.
	for ; scale > 0 && n%10 == 0; scale-- {
		n /= 10
	}
	for ; scale < 0 && math.MinInt64/10 <= n && n <= math.MaxInt64/10; scale++ {
		n *= 10
	}

	switch {
	case scale == 0:
		return appendInteger(dst, n)
	case scale > 0 && scale < len(cell.PowersOfTen) && -fifteenDigits < n && n < fifteenDigits:
		return appendFloat(dst, float64(n)/cell.PowersOfTen[scale])
	}
	return appendFraction(dst, cell.Shift(big.NewRat(n, 1), -scale))
}

func appendFraction(dst []byte, number *big.Rat) []byte {
	if number.IsInt() && number.Num().IsInt64() {
		return appendInteger(dst, number.Num().Int64())
	}
	if !number.IsInt() {
		if x, _ := number.Float64(); !math.IsInf(x, 0) && shortest(x).Cmp(number) == 0 {
			return appendFloat(dst, x)
		}
	}
	return appendSized(append(dst, tagFraction), []byte(number.RatString()))
}

// shortest returns the shortest decimal that rounds to a finite x. That is what == finds equal to it.
func shortest(x float64) *big.Rat {
	number, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'e', -1, 64)) // It reads all that this writes.
	return number
}
