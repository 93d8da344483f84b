// Package aggregate accumulates counts, sums and extremes without rounding, so that the
// order in which values arrive and states merge cannot change a result.
package aggregate

import (
	"bytes"
	"math"
	"math/big"
)

// A Function is an aggregate of values, by its name in a rule.
type Function string

// The functions that look at values. Any other only counts them.
const (
	Sum    Function = "sum"
	Avg    Function = "avg"
	Stddev Function = "stddev"
	Min    Function = "min"
	Max    Function = "max"
)

// Selects reports whether the function's result is one of its values.
func (f Function) Selects() bool { return f == Min || f == Max }

// prefers takes the result of comparing a candidate with the extreme so far.
func (f Function) prefers(sign int) bool { return f == Min && sign < 0 || f == Max && sign > 0 }

// A State is what one function knows of the values so far. Its zero value has seen none.
//
// INVARIANT: no fraction is changed once it is stored, so states may share them.
type State struct {
	// Count is of all values, whether finite or not.
	Count int64 `json:"count"`
	// Sum, Squares and Extreme are of the finite values, and are nil until there is one.
	Sum     *big.Rat `json:"sum,omitempty"`
	Squares *big.Rat `json:"squares,omitempty"`
	Extreme *big.Rat `json:"extreme,omitempty"`
	// Text is the extreme of values that are text, or nil.
	Text []byte `json:"text"`

	NaN           bool `json:"nan,omitempty"`
	PlusInfinity  bool `json:"plus_infinity,omitempty"`
	MinusInfinity bool `json:"minus_infinity,omitempty"`
}

// Merge adds the values of another state of the same function.
func (s *State) Merge(f Function, other State) {
	s.Count += other.Count
	s.Sum, s.Squares = plus(s.Sum, other.Sum), plus(s.Squares, other.Squares)
	if other.Extreme != nil && (s.Extreme == nil || f.prefers(other.Extreme.Cmp(s.Extreme))) {
		s.Extreme = other.Extreme
	}
	if other.Text != nil && (s.Text == nil || f.prefers(bytes.Compare(other.Text, s.Text))) {
		s.Text = other.Text
	}

	s.NaN = s.NaN || other.NaN
	s.PlusInfinity = s.PlusInfinity || other.PlusInfinity
	s.MinusInfinity = s.MinusInfinity || other.MinusInfinity
}

func plus(a, b *big.Rat) *big.Rat {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return new(big.Rat).Add(a, b)
}

// IsNull reports whether there were too few values for a result.
func (s State) IsNull(f Function) bool { return s.Count == 0 || f == Stddev && s.Count == 1 }

// Number returns the result for numbers, which must not be null. It is a fraction, unless it is NaN or
// infinite. Only a standard deviation is not exact, and that has far more digits than a float keeps.
func (s State) Number(f Function) (finite *big.Rat, otherwise float64) {
	if special, found := s.nonFinite(f); found {
		return nil, special
	}
	count := big.NewRat(s.Count, 1)
	switch f {
	case Sum:
		return s.Sum, 0
	case Avg:
		return new(big.Rat).Quo(s.Sum, count), 0
	case Stddev: // The textbook's formula cancels digits, which does no harm where none has been lost.
		variance := new(big.Rat).Mul(s.Sum, s.Sum)
		variance.Sub(s.Squares, variance.Quo(variance, count)).Quo(variance, big.NewRat(s.Count-1, 1))
		root := new(big.Float).SetPrec(256).SetRat(variance)
		finite, _ = root.Sqrt(root).Rat(nil)
		return finite, 0
	}
	return s.Extreme, 0
}

// nonFinite follows IEEE 754 for sums, and ranks NaN above infinity, as DuckDB does.
func (s State) nonFinite(f Function) (value float64, found bool) {
	if f == Min {
		switch {
		case s.MinusInfinity:
			return math.Inf(-1), true
		case s.PlusInfinity:
			return math.Inf(1), s.Extreme == nil
		}
		return math.NaN(), s.Extreme == nil
	}

	infinite := s.PlusInfinity || s.MinusInfinity
	switch {
	case s.NaN || f == Stddev && infinite || f != Max && s.PlusInfinity && s.MinusInfinity:
		return math.NaN(), true
	case s.PlusInfinity:
		return math.Inf(1), true
	}
	return math.Inf(-1), s.MinusInfinity && s.Extreme == nil
}
