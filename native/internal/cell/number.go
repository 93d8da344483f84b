// Package cell reads and writes the text of single values: numbers, booleans,
// dates, times and durations. Rules and text formats share it, so a literal in a
// rule and a cell in a file always mean the same.
package cell

import (
	"bytes"
	"math/big"
	"strconv"
	"strings"

	"basalticred/native/internal/mem"
)

// Trim drops the spaces, tabs and no-break spaces that pad a cell.
func Trim(text []byte) []byte {
	if n := len(text); n == 0 || text[0]-'!' < 0x5e && text[n-1]-'!' < 0x5e {
		return text
	}
	return bytes.Trim(text, " \t\u00a0")
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func unsigned(text []byte) []byte {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

// IsInteger reports whether text is a run of digits, with or without a sign.
func IsInteger(text []byte) bool {
	digits := unsigned(text)
	for _, c := range digits {
		if !isDigit(c) {
			return false
		}
	}
	return len(digits) > 0
}

// IsCode reports whether text would lose something if it were read as a number:
// the leading zero of 08028, or the plus of a telephone number.
func IsCode(text []byte) bool {
	digits := unsigned(text)
	return len(digits) > 1 && digits[0] == '0' && isDigit(digits[1]) ||
		len(text) > 8 && text[0] == '+' && IsInteger(text)
}

// Int reads an integer that fits in 64 bits.
func Int(text []byte) (int64, bool) {
	digits := unsigned(text)
	if len(digits) == 0 || len(digits) > 18 {
		if !IsInteger(text) {
			return 0, false
		}
		n, err := strconv.ParseInt(mem.String(text), 10, 64)
		return n, err == nil
	}
	var n int64
	for _, c := range digits {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if text[0] == '-' {
		n = -n
	}
	return n, true
}

// PowersOfTen holds the powers that a float64 and an int64 both hold exactly.
var PowersOfTen = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// Float reads a decimal number, NaN or an infinity, rounded to the nearest float64.
func Float(text []byte) (float64, bool) {
	digits := unsigned(text)
	var mantissa int64
	point := -1
	for i, c := range digits {
		switch {
		case isDigit(c) && i < 15:
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.' && point < 0 && len(digits) > 1:
			point = i
		default:
			return anyFloat(text)
		}
	}
	// Both operands are exact, so the division rounds correctly.
	value := float64(mantissa)
	if point >= 0 {
		value /= PowersOfTen[len(digits)-1-point]
	}
	if len(digits) > 0 && text[0] == '-' {
		value = -value
	}
	return value, len(digits) > 0
}

func anyFloat(text []byte) (float64, bool) {
	// strconv also reads hexadecimal, and allocates for each word that it refuses.
	first := unsigned(text)[0] | 0x20
	if first > '9' && first != 'n' && first != 'i' || bytes.ContainsAny(text, "xX_ ") {
		return 0, false
	}
	value, err := strconv.ParseFloat(mem.String(text), 64)
	return value, err == nil
}

// Exponents past this are refused, as their exact value would take long to work out.
const maxExponent = 5000

// Exact reads a decimal number without rounding.
func Exact(text string) (*big.Rat, bool) {
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(text), "e")
	if power, ok := Int([]byte(exponent)); scientific && (!ok || power > maxExponent || power < -maxExponent) {
		return nil, false
	}
	if len(text) > maxExponent || !IsInteger([]byte(strings.Replace(mantissa, ".", "", 1))) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// Pow10 returns ten to the power n, which must not be negative.
func Pow10(n int) *big.Int {
	if n < len(PowersOfTen) {
		return big.NewInt(int64(PowersOfTen[n]))
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// Shift returns value times ten to the power n.
func Shift(value *big.Rat, n int) *big.Rat {
	if n < 0 {
		return new(big.Rat).Quo(value, new(big.Rat).SetInt(Pow10(-n)))
	}
	return new(big.Rat).Mul(value, new(big.Rat).SetInt(Pow10(n)))
}

// Bool reads true or false, in any letter case.
func Bool(text []byte) (value, ok bool) {
	value = strings.EqualFold(mem.String(text), "true")
	return value, value || strings.EqualFold(mem.String(text), "false")
}

// FloatHolds reports whether value, the nearest float to n, is exactly n.
func FloatHolds(value float64, n int64) bool { return value < 1<<63 && int64(value) == n }
