package profile

import (
	"math"
	"math/bits"
)

// With so many registers the standard error is 0.4%, a fifth of the 2% that is promised.
const (
	registerBits  = 16
	registerCount = 1 << registerBits
)

// registers are a HyperLogLog: for the hashes that start with each prefix, one more than the most zeros after it.
type registers []uint8

func (r registers) add(hash uint64) {
	i := hash >> (64 - registerBits)
	if zeros := uint8(bits.LeadingZeros64(hash<<registerBits|1<<(registerBits-1))) + 1; zeros > r[i] {
		r[i] = zeros
	}
}

// estimate counts the different hashes. It weighs empty registers as Ertl's estimator does, which needs no
// table of biases. That of full ones is left out, as it takes 2^60 values to matter.
func (r registers) estimate() int64 {
	var byZeros [65]int
	for _, zeros := range r {
		byZeros[zeros]++
	}
	if byZeros[0] == registerCount {
		return 0
	}

	var sum float64
	for zeros := len(byZeros) - 1; zeros > 0; zeros-- {
		sum = (sum + float64(byZeros[zeros])) / 2
	}
	empty := float64(byZeros[0]) / registerCount
	sum += registerCount * empty
	for weight := 1.0; empty > 0; weight *= 2 {
		empty *= empty
		sum += registerCount * empty * weight
	}
	return int64(math.Round(registerCount * registerCount / (2 * math.Ln2) / sum))
}
