package pipeline

import (
	"fmt"
	"math"
	"slices"

	"basalticred/native/internal/ledger"
)

// A delivery is compared with the latest ones, once there are enough of those.
const (
	recentDeliveries = 14
	enoughDeliveries = 7
)

// warnIfUnusual compares a delivery that is published with those before it, and adds it to them.
func (t *table) warnIfUnusual(file ledger.Name, sample ledger.Sample) {
	recent := t.head.Recent
	t.head.Recent = append(slices.Clone(recent[max(0, len(recent)+1-recentDeliveries):]), sample)
	if len(recent) < enoughDeliveries {
		return
	}
	shareOf := func(s ledger.Sample) float64 { return float64(s.Trash) / float64(max(1, s.Rows)) }
	var counts, shares []float64
	for _, each := range recent {
		counts, shares = append(counts, float64(each.Rows)), append(shares, shareOf(each))
	}

	notes := &t.gate.Opener.Run.Notes
	if usual := median(counts); isUnusual(float64(sample.Rows), counts, max(0.3*usual, 3*math.Sqrt(usual))) {
		notes.Add(fmt.Sprintf("a delivery to %s has an unusual number of rows", t.Name),
			fmt.Sprintf("%s has %s, where about %s are usual", file, grouped(sample.Rows), grouped(int64(usual))))
	}
	// Chance alone moves the share of a small delivery by this much.
	usual, rows := median(shares), float64(max(1, sample.Rows))
	if isUnusual(shareOf(sample), shares, max(0.02, 2/rows, 4*math.Sqrt(usual*(1-usual)/rows))) && sample.Rows > 0 {
		notes.Add(fmt.Sprintf("a delivery to %s has an unusual share of rows that fail", t.Name),
			fmt.Sprintf("%s has %s, where %s is usual", file, percent(shareOf(sample)), percent(usual)))
	}
}

// isUnusual reports whether a value is further from the median than slack, and than six median deviations.
// One that is like two of the others is not, since a weekend is unlike the rest of its week.
func isUnusual(value float64, others []float64, slack float64) bool {
	usual, alike := median(others), 0
	deviations := make([]float64, len(others))
	for i, other := range others {
		if deviations[i] = math.Abs(other - usual); math.Abs(other-value) <= 0.2*max(other, value) {
			alike++
		}
	}
	return math.Abs(value-usual) > max(slack, 6*median(deviations)) && alike < 2
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
