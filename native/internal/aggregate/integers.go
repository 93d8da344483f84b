package aggregate

import (
	"math/big"
	"math/bits"
	"slices"

	"basalticred/native/internal/cell"
)

// Weights say how often each value occurs, which is at least once. If nil, each occurs once.
// They add up to less than 2^31, as they count the rows of one chunk.
type Weights []uint32

func (w Weights) at(i int) uint64 {
	if w == nil {
		return 1
	}
	return uint64(w[i])
}

func (w Weights) total(values int) (total int64) {
	if w == nil {
		return int64(values)
	}
	for _, weight := range w {
		total += int64(weight)
	}
	return total
}

// A uint192 has room for the squares of a chunk's 64-bit integers.
type uint192 struct{ low, middle, high uint64 }

func (n *uint192) add(middle, low uint64) {
	var carry uint64
	n.low, carry = bits.Add64(n.low, low, 0)
	n.middle, carry = bits.Add64(n.middle, middle, carry)
	n.high += carry
}

func (n *uint192) addSquare(x, weight uint64) {
	high, low := bits.Mul64(x, x)
	if weight == 1 {
		n.add(high, low)
		return
	}
	top, middle := bits.Mul64(high, weight)
	n.add(bits.Mul64(low, weight))
	n.add(middle, 0)
	n.high += top
}

func (n uint192) big() *big.Int {
	return new(big.Int).SetBits([]big.Word{big.Word(n.low), big.Word(n.middle), big.Word(n.high)})
}

func scaled(n *big.Int, scale int) *big.Rat { return cell.Shift(new(big.Rat).SetInt(n), -scale) }

// OfIntegers returns the state of integers that have so many decimal places.
func OfIntegers(f Function, values []int64, weights Weights, scale int) State {
	s := State{Count: weights.total(len(values))}
	switch {
	case len(values) == 0:
	case f == Min:
		s.Extreme = scaled(big.NewInt(slices.Min(values)), scale)
	case f == Max:
		s.Extreme = scaled(big.NewInt(slices.Max(values)), scale)
	case f == Stddev:
		var squares uint192
		for i, x := range values {
			squares.addSquare(uint64(max(x, -x)), weights.at(i))
		}
		s.Squares = scaled(squares.big(), 2*scale)
		fallthrough
	default:
		s.Sum = scaled(sumIntegers(values, weights), scale)
	}
	return s
}

// sumIntegers adds the upper and lower halves apart, so that neither sum can overflow.
func sumIntegers(values []int64, weights Weights) *big.Int {
	var upper, lower int64
	if weights == nil {
		for _, x := range values {
			upper += x >> 32
			lower += int64(uint32(x))
		}
	}
	for i, weight := range weights {
		upper += values[i] >> 32 * int64(weight)
		lower += int64(uint32(values[i])) * int64(weight)
	}
	sum := big.NewInt(upper)
	return sum.Add(sum.Lsh(sum, 32), big.NewInt(lower))
}

// OfBigIntegers is OfIntegers for those that do not fit in 64 bits.
func OfBigIntegers(f Function, values []*big.Int, weights Weights, scale int) State {
	s := State{Count: weights.total(len(values))}
	switch {
	case len(values) == 0:
	case f == Min:
		s.Extreme = scaled(slices.MinFunc(values, (*big.Int).Cmp), scale)
	case f == Max:
		s.Extreme = scaled(slices.MaxFunc(values, (*big.Int).Cmp), scale)
	default:
		var sum, squares, weight, term, square big.Int
		for i, x := range values {
			sum.Add(&sum, term.Mul(x, weight.SetUint64(weights.at(i))))
			if f == Stddev {
				squares.Add(&squares, square.Mul(&term, x))
			}
		}
		s.Sum, s.Squares = scaled(&sum, scale), scaled(&squares, 2*scale)
	}
	return s
}
