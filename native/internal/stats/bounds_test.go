package stats

import (
	"bytes"
	"math"
	"testing"
)

func TestNumbersLeaveOutNaNWhereverItIs(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		runs [][]float64
		want Numbers[float64]
	}{
		{[][]float64{{2}, nil, {3, -1}}, Numbers[float64]{Low: -1, High: 3, Any: true}},
		{[][]float64{{nan, nan, 2, 5}}, Numbers[float64]{Low: 2, High: 5, Any: true, NaN: true}},
		{[][]float64{{2}, {nan, math.Inf(-1)}}, Numbers[float64]{Low: math.Inf(-1), High: 2, Any: true, NaN: true}},
		{nil, Numbers[float64]{}},
	} {
		var got Numbers[float64]
		for _, run := range c.runs {
			got.Add(run)
		}
		if got != c.want {
			t.Errorf("%v has the bounds %v", c.runs, got)
		}
	}
}

func TestEmptyTextIsABound(t *testing.T) {
	var got Texts
	for _, text := range [][]byte{[]byte("b"), nil, []byte("a")} {
		got.Add(text, bytes.Compare)
	}
	if got.Low == nil || len(got.Low) != 0 || string(got.High) != "b" {
		t.Errorf("the bounds are %q", got)
	}
}
