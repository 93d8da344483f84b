// Package stats finds the least and greatest values of columns, for the footers that we write and for the map.
package stats

// MaxTextBound is the length past which a bound is not stored, to keep footers and maps small.
const MaxTextBound = 4096

// A Number is a type that Numbers can bound.
type Number interface {
	int32 | uint32 | int64 | uint64 | float32 | float64
}

// Numbers holds the bounds of the numbers that it has been given. They leave out NaN.
type Numbers[T Number] struct {
	Low, High T
	// Any is set once there are bounds, and NaN once there has been one.
	Any, NaN bool
}

// Add widens the bounds to cover more values.
func (n *Numbers[T]) Add(values []T) {
	for ; len(values) > 0 && !n.Any; values = values[1:] {
		n.Low, n.High, n.Any = values[0], values[0], values[0] == values[0]
		n.NaN = n.NaN || !n.Any
	}

	// Most values lie within the bounds already, so the one test in the loop is well predicted.
	low, high := n.Low, n.High
	for _, value := range values {
		if !(value >= low && value <= high) {
			if value != value {
				n.NaN = true
			} else {
				low, high = min(low, value), max(high, value)
			}
		}
	}
	n.Low, n.High = low, high
}

// Texts holds the bounds of byte strings. They point into the values, and are nil until there has been one.
type Texts struct{ Low, High []byte }

// Add widens the bounds to cover a value, in the order of compare.
func (t *Texts) Add(value []byte, compare func(a, b []byte) int) {
	if value == nil {
		value = []byte{}
	}
	if t.Low == nil || compare(value, t.Low) < 0 {
		t.Low = value
	}
	if t.High == nil || compare(value, t.High) > 0 {
		t.High = value
	}
}
