package aggregate

import (
	"math"
	"math/big"
	"math/bits"

	"basalticred/native/internal/mem"
)

// A finite float is an integer of 53 bits times a power of two. The integers of floats that share their
// sign and exponent add up without rounding, so each such pair has a bucket, and a value costs one addition.
const (
	fractionBits = 52
	exponents    = 1 << 11
	// The last exponent is that of NaN and infinity.
	notFinite = exponents - 1
	// The least float above zero is 2 to the minus this.
	leastPower = 1074
)

// buckets are indexed by a float's bits above the fraction.
type buckets = [2 * exponents]uint192

func split(x float64) (bucket, integer uint64) {
	word := math.Float64bits(x)
	bucket = word >> fractionBits
	leading := (bucket&notFinite + notFinite) / exponents // It is 0 for zero and the subnormals.
	return bucket, word&(1<<fractionBits-1) | leading<<fractionBits
}

// OfFloats returns the state of floats.
func OfFloats(f Function, values []float64, weights Weights) State {
	s := State{Count: weights.total(len(values))}
	if len(values) == 0 {
		return s
	}
	var allFinite bool
	if f.Selects() {
		s.Extreme, allFinite = extremeFloat(f, values)
	} else {
		s.Sum, allFinite = sumFloats(values, weights)
	}
	if f == Stddev {
		s.Squares = sumSquares(values, weights)
	}

	if !allFinite {
		for _, x := range values {
			s.NaN = s.NaN || x != x
			s.PlusInfinity = s.PlusInfinity || math.IsInf(x, 1)
			s.MinusInfinity = s.MinusInfinity || math.IsInf(x, -1)
		}
	}
	return s
}

// extremeFloat returns the least or greatest finite value, or nil.
func extremeFloat(f Function, values []float64) (extreme *big.Rat, allFinite bool) {
	least, greatest := math.MaxFloat64, -math.MaxFloat64
	allFinite = true
	for _, x := range values {
		switch {
		case x >= least && x <= greatest:
		case x-x != 0:
			allFinite = false
		default:
			least, greatest = min(least, x), max(greatest, x)
		}
	}
	switch {
	case least > greatest:
		return nil, false
	case f == Min:
		return new(big.Rat).SetFloat64(least), allFinite
	}
	return new(big.Rat).SetFloat64(greatest), allFinite
}

func sumFloats(values []float64, weights Weights) (sum *big.Rat, allFinite bool) {
	block := mem.Zeroed[uint192](len(buckets{}))
	defer mem.Put(block)
	sums := (*buckets)(block)
	if weights == nil {
		for _, x := range values {
			bucket, integer := split(x)
			var carry uint64
			if sums[bucket].low, carry = bits.Add64(sums[bucket].low, integer, 0); carry != 0 {
				sums[bucket].middle++
			}
		}
	}
	for i, weight := range weights {
		bucket, integer := split(values[i])
		sums[bucket].add(bits.Mul64(integer, uint64(weight)))
	}
	return total(sums, 1), sums[notFinite] == uint192{} && sums[exponents+notFinite] == uint192{}
}

func sumSquares(values []float64, weights Weights) *big.Rat {
	block := mem.Zeroed[uint192](len(buckets{}))
	defer mem.Put(block)
	sums := (*buckets)(block)
	if weights == nil {
		for _, x := range values {
			bucket, integer := split(x)
			sums[bucket%exponents].add(bits.Mul64(integer, integer))
		}
	}
	for i, weight := range weights {
		bucket, integer := split(values[i])
		sums[bucket%exponents].addSquare(integer, uint64(weight))
	}
	return total(sums, 2)
}

// total adds up the finite buckets, which hold integers raised to the given power.
func total(sums *buckets, power int) *big.Rat {
	sum := new(big.Int)
	for bucket := range sums {
		n, exponent := &sums[bucket], bucket%exponents
		if n.low|n.middle|n.high == 0 || exponent == notFinite {
			continue
		}
		term := n.big()
		if bucket >= exponents {
			term.Neg(term)
		}
		sum.Add(sum, term.Lsh(term, uint(power*max(exponent-1, 0))))
	}
	return new(big.Rat).SetFrac(sum, new(big.Int).Lsh(big.NewInt(1), uint(power*leastPower)))
}
