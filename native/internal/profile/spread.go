package profile

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// A point is a value, by its key, and the rows that have it.
type point struct {
	coding     *coding
	word       int64
	text       string
	near, rows float64
}

func (c *coding) point(word int64, text string, rows float64) point {
	p := point{coding: c, word: word, text: text, rows: rows}
	p.near = c.near(p)
	return p
}

// comparePoints orders the values of a family. Against a float, a number is rounded, as it is in rules.
func comparePoints(a, b point) int {
	switch {
	case a.coding == b.coding || a.coding.layout == texts:
		return cmp.Or(cmp.Compare(a.word, b.word), strings.Compare(a.text, b.text))
	case a.coding.layout == floats || b.coding.layout == floats || a.coding.layout == booleans:
		return cmp.Compare(a.near, b.near)
	case math.Abs(a.near-b.near) > 1e-12*math.Abs(a.near):
		return cmp.Compare(a.near, b.near)
	}
	return a.coding.exact(a).Cmp(b.coding.exact(b))
}

func (p point) whole() string { return p.coding.render(p) }

// excerpt is whole for a key that may have been shortened.
func (p point) excerpt() string {
	if len(p.text) <= longestText {
		return p.whole()
	}
	if p.text = p.text[:longestText]; p.coding.family == Texts {
		p.text = strings.ToValidUTF8(p.text, "")
	}
	return p.whole() + "…"
}

// A spread holds different values in order.
type spread struct {
	points []point
	// upTo holds the rows of each point and all before it.
	upTo []float64
}

func spreadOf(points []point) (s spread) {
	slices.SortStableFunc(points, comparePoints) // Of equal values, that of the first variant is shown.
	var rows float64
	s.points = points[:0]
	for _, p := range points {
		rows += p.rows
		if last := len(s.points) - 1; last >= 0 && comparePoints(s.points[last], p) == 0 {
			s.points[last].rows, s.upTo[last] = s.points[last].rows+p.rows, rows
		} else {
			s.points, s.upTo = append(s.points, p), append(s.upTo, rows)
		}
	}
	return s
}

func (s spread) rows() float64 { return s.upTo[len(s.upTo)-1] }

// at returns the least value that has at least this share of the rows at or below it.
func (s spread) at(share float64) point {
	return s.points[sort.SearchFloat64s(s.upTo, share*s.rows()*(1-1e-14))]
}

// share returns the part of the rows whose text passes a test.
func (s spread) share(test func([]byte) bool) *float64 {
	var rows float64
	for _, p := range s.points {
		if len(p.text) <= longestText && test([]byte(p.text)) {
			rows += p.rows
		}
	}
	return new(min(rows/s.rows(), 1))
}

// A ValueCount is a value, and the rows that have it.
type ValueCount struct {
	Value string `json:"value"`
	Rows  int64  `json:"rows"`
}

const (
	mostCommonest = 30
	// A sample says little about a value that fewer rows than this share have.
	leastCommonShare = 0.002
)

func (s spread) commonest(isExact bool) (values []ValueCount) {
	common := slices.DeleteFunc(slices.Clone(s.points), func(p point) bool {
		return !isExact && (p.rows < leastCommonShare*s.rows() || p.rows < 2)
	})
	slices.SortStableFunc(common, func(a, b point) int { return cmp.Compare(b.rows, a.rows) })
	for _, p := range common[:min(len(common), mostCommonest)] {
		values = append(values, ValueCount{p.excerpt(), int64(math.Round(p.rows))})
	}
	return values
}

// lengths returns the spread of the texts' lengths in characters. Those that were shortened are not all there.
func (s spread) lengths() spread {
	counts := codingOf(arrow.PrimitiveTypes.Int64, false)
	byLength := map[int]float64{}
	for _, p := range s.points {
		length := min(len(p.text), longestText)
		if p.coding.family == Texts && len(p.text) <= longestText {
			length = utf8.RuneCountInString(p.text)
		}
		byLength[length] += p.rows
	}
	var points []point
	for length, rows := range byLength {
		points = append(points, counts.point(int64(length), "", rows))
	}
	return spreadOf(points)
}

// A Histogram divides the stretch from Low to High into bins of one width. That stretch runs from the first
// percentile to the last, as a few strays would squeeze all else into one bin.
type Histogram struct {
	Low   string  `json:"low"`
	High  string  `json:"high"`
	Rows  []int64 `json:"rows"`
	Below int64   `json:"below"`
	Above int64   `json:"above"`
}

const mostBins = 32

// histogram returns nil if no value is finite.
func (s spread) histogram() *Histogram {
	low, high := s.at(0.01), s.at(0.99)
	inside := slices.DeleteFunc(slices.Clone(s.points), func(p point) bool {
		return p.near < low.near || p.near > high.near || math.IsInf(p.near, 0)
	})
	if len(inside) == 0 {
		return nil
	}
	low, high = inside[0], inside[len(inside)-1]

	// Halves cannot overflow. Whole numbers and days get bins that each span equally many of them.
	span := high.near/2 - low.near/2
	width, bins := span/mostBins, mostBins
	if span == 0 || width == 0 {
		width, bins = 1, 1
	} else if span < 1e15 && !slices.ContainsFunc(inside, func(p point) bool { return p.near != math.Trunc(p.near) }) {
		step := float64(low.coding.factor) / 2
		width = step * math.Ceil((span/step+1)/mostBins)
		bins = int(span/width) + 1
	}

	rows := make([]float64, bins)
	var below, above float64
	for _, p := range s.points {
		switch {
		case p.near < low.near:
			below += p.rows
		case p.near > high.near:
			above += p.rows
		default:
			rows[min(int((p.near/2-low.near/2)/width), bins-1)] += p.rows
		}
	}
	h := &Histogram{Low: low.whole(), High: high.whole(), Below: int64(below + 0.5), Above: int64(above + 0.5)}
	for _, n := range rows {
		h.Rows = append(h.Rows, int64(n+0.5))
	}
	return h
}
