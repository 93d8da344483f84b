package profile

import (
	"math/rand/v2"
	"testing"
)

func TestRecentKeysAreCountedAsAllOthers(t *testing.T) {
	const entries = 50_000
	rng := rand.New(rand.NewPCG(1, 2))
	s := &sketch[int64]{MostPlaces: entries, keep: func(k int64) int64 { return k }}
	count, flush := counterOf(s, entries)
	want := map[int64]int64{}
	for range entries {
		key, rows := rng.Int64N(1+rng.Int64N(5000))-3, 1+rng.Int64N(3)
		count(key, rows)
		want[key] += rows
	}
	flush()

	if len(s.Places) != len(want) {
		t.Errorf("%d keys are counted, of %d", len(s.Places), len(want))
	}
	for key, rows := range want {
		if got := s.Rows[s.Places[key]]; got != rows {
			t.Errorf("%d has %d rows, not %d", key, got, rows)
		}
	}
}
