package text

import (
	"encoding/binary"
	"math"
	"math/bits"

	"basalticred/native/internal/cell"
)

// The quick parsers take up to eight characters as one word. They have no branch
// that depends on a number's length, which a processor could not predict.

const (
	eachByte = 0x0101010101010101
	zeros    = '0' * eachByte
)

// digitsAt returns the size characters at start, less their sign, as digit values in the high bytes of a word.
// It refuses an empty or long cell, and a leading zero.
func digitsAt(data []byte, start, size int) (word, negative uint64, ok bool) {
	word = binary.LittleEndian.Uint64(data[start : start+8 : cap(data)])
	if byte(word) == '-' {
		negative = 1
	}
	word, size = word>>(8*negative)^zeros, size-int(negative)
	leadingZero := word&0xf0ff == 0 && size > 1
	return word << (uint(64-8*size) & 63), negative, uint(size-1) < 8-uint(negative) && !leadingZero
}

func allDigits(word uint64) bool { return (word|(word+6*eachByte))&(0xf0*eachByte) == 0 }

// valueOf joins eight digits, of which the lowest byte is the first.
func valueOf(word uint64) uint64 {
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

func quickInts(c *Cells, out []int64, row int) int {
	data, bounds, stride := c.Data, c.Bounds, c.Stride
	for at := row * stride; row < len(out); row, at = row+1, at+stride {
		start := bounds[at] + 1
		word, negative, ok := digitsAt(data, int(start), int(bounds[at+1]-start))
		if !ok || !allDigits(word) {
			break
		}
		out[row] = int64(valueOf(word) ^ -negative + negative)
	}
	return row
}

// divisors holds ten to the number of digits after a point in byte i of a word, and then 1 for no point.
var divisors = [16]float64{1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1, 1}

func quickFloats(c *Cells, out []float64, row int) int {
	data, bounds, stride := c.Data, c.Bounds, c.Stride
	for at := row * stride; row < len(out); row, at = row+1, at+stride {
		start := bounds[at] + 1
		word, negative, ok := digitsAt(data, int(start), int(bounds[at+1]-start))
		points := word ^ ('.'^'0')*eachByte
		point := (points - eachByte) &^ points & (0x80 * eachByte)
		point &= -point
		// The digits before the point move up over it. One at the very end is left, and so refused.
		before := point>>7 - 1
		if point<<1 == 0 {
			before = 0
		}
		word = word&before<<8 | word&^(before<<8|before)
		if point == 0x80 {
			word &^= 0xff
		}
		if !ok || !allDigits(word) {
			break
		}
		value := float64(int64(valueOf(word))) / divisors[bits.TrailingZeros64(point)>>3&15]
		out[row] = math.Float64frombits(math.Float64bits(value) | negative<<63)
	}
	return row
}

// quickTimestamps reads YYYY-MM-DD HH:MM:SS with up to six decimals, and works a date out only when it changes.
func quickTimestamps(c *Cells, out []int64, row int) int {
	var date [10]byte
	midnight := int64(math.MinInt64)
	for ; row < len(out); row++ {
		start, size := c.span(row)
		if size != 19 && uint(size-21) > 5 {
			break
		}
		text := (*[32]byte)(c.Data[start : start+32 : cap(c.Data)])
		if [10]byte(text[:10]) != date || midnight == math.MinInt64 {
			day, ok := cell.ISO(text[:10])
			if date, midnight = [10]byte(text[:10]), day.Seconds; !ok {
				break
			}
		}
		const colons = 0xff<<40 | 0xff<<16
		clock := binary.LittleEndian.Uint64(text[11:]) ^ 0x30303a30303a3030
		pairs := clock*10 + clock>>8
		hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
		var fraction uint64
		if size > 19 {
			fraction = (binary.LittleEndian.Uint64(text[20:]) ^ zeros) & (1<<(8*uint(size-20)) - 1) << 16
		}
		if text[10] != ' ' && text[10] != 'T' || size > 19 && text[19] != '.' ||
			clock&colons != 0 || !allDigits(clock) || !allDigits(fraction) || hour > 23 || minute > 59 || second > 59 {
			break
		}
		out[row] = (midnight+int64(hour*3600+minute*60+second))*1e6 + int64(valueOf(fraction))
	}
	return row
}
