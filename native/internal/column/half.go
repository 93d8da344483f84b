package column

import "math"

// arrow-go's float16 truncates where it should round, and loses subnormal values.

const maxHalf = 65504

// RoundToHalf returns the half-precision float that is nearest to value.
func RoundToHalf(value float64) float64 {
	_, exponent := math.Frexp(value)
	step := math.Ldexp(1, max(exponent-11, -24))
	if rounded := math.RoundToEven(value/step) * step; !(math.Abs(rounded) > maxHalf) {
		return rounded
	}
	return math.Copysign(math.Inf(1), value)
}

// fromHalf returns the value of a half-precision float's bits.
func fromHalf(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	value := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction != 0:
		return math.NaN()
	case exponent == 31:
		value = math.Inf(1)
	}
	if bits>>15 != 0 {
		return -value
	}
	return value
}
