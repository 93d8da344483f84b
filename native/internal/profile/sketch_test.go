package profile

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func TestDistinctIsWithinTwoPercent(t *testing.T) {
	r := make(registers, registerCount)
	for n, next := 1, 100; n <= 3_000_000; n++ {
		if r.add(mix(uint64(n) * 1_000_000)); n == next {
			if got := r.estimate(); math.Abs(float64(got)/float64(n)-1) > 0.02 {
				t.Errorf("%d values are taken for %d", n, got)
			}
			next += next / 4
		}
	}
}

func TestSketchesMergeInAnyOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, different := range []int64{10, 16, 17, 100_000} {
		values, ranks := make([]int64, 20_000), rankRows(7, 0, 20_000)
		for i := range values {
			values[i] = rng.Int64N(different)
		}

		// inPieces deals the rows out at random, and merges random pairs until one is left.
		inPieces := func(n int) (map[int64]float64, int64) {
			var pieces []*variant
			for range n {
				pieces = append(pieces, newVariant(arrow.Field{Type: arrow.PrimitiveTypes.Int64}, leastRoom))
			}
			for _, row := range rng.Perm(len(values)) {
				s, k := &pieces[rng.IntN(n)].Words, values[row]
				s.widen(1, k, k)
				if s.count(k, 1); ranks[row] >= s.Level {
					s.sample(k, ranks[row])
				}
			}
			for ; n > 1; n-- {
				pieces[rng.IntN(n-1)].merge(pieces[n-1])
			}
			rows := map[int64]float64{}
			pieces[0].Words.each(func(k int64, n float64) { rows[k] = n })
			return rows, (&group{variants: pieces[:1]}).estimateDistinct()
		}

		want, wantDistinct := inPieces(1)
		for _, n := range []int{2, 7, 3000} {
			if got, distinct := inPieces(n); !maps.Equal(got, want) || distinct != wantDistinct {
				t.Errorf("%d different values in %d pieces give another sketch", different, n)
			}
		}
	}
}
