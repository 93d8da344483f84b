package kernel

import (
	"math/rand/v2"
	"testing"
)

// randomTexts returns the bounds of so many texts, each after gap other bytes, and a block that holds them.
func randomTexts[O int32 | int64](t *testing.T, rng *rand.Rand, n, gap int) ([]O, []byte) {
	bounds, longest := []O{O(rng.IntN(3))}, []int{1, 17, 34, 200}[rng.IntN(4)]
	for i := range n {
		bounds = append(bounds, bounds[i]+O(gap+rng.IntN(longest)))
	}
	return bounds, block(t, int(bounds[n]), func() byte { return byte(rng.Uint32()) })
}

func TestJoinSpans(t *testing.T) {
	everySet(t, func(t *testing.T, rng *rand.Rand, rows int) {
		gap := 4 * rng.IntN(2)
		bounds, src := randomTexts[int32](t, rng, rows, gap)
		want, wantEnds := []byte("***"), []int32{}
		for i := range rows {
			want = append(want, src[int(bounds[i])+gap:bounds[i+1]]...)
			wantEnds = append(wantEnds, int32(len(want)))
		}

		text, ends := block(t, len(want), func() byte { return '*' }), make([]int32, rows)
		if rng.IntN(4) == 0 {
			text = text[:len(text):len(text)]
		}
		expectSame(t, JoinSpans(text[:3], ends, src, bounds, gap), want)
		expectSame(t, ends, wantEnds)
	})
}

func TestGatherTexts(t *testing.T) {
	everySet(t, checkGatherTexts[int32])
	everySet(t, checkGatherTexts[int64])
}

func checkGatherTexts[O int32 | int64](t *testing.T, rng *rand.Rand, rows int) {
	entries := 1 + rng.IntN(80)
	offsets, src := randomTexts[O](t, rng, entries, 0)
	codes := block(t, rows, func() uint32 { return rng.Uint32N(uint32(entries)) })
	var want []byte
	var wantEnds []O
	for _, code := range codes {
		want = append(want, src[offsets[code]:offsets[code+1]]...)
		wantEnds = append(wantEnds, O(len(want)))
	}

	text, ends := block(t, TextSize(offsets, codes), func() byte { return 0 }), make([]O, rows)
	GatherTexts(text, ends, src, offsets, codes)
	expectSame(t, text, want)
	expectSame(t, ends, wantEnds)
}

func TestIsASCII(t *testing.T) {
	text := make([]byte, 70)
	Fill(text, 0x7f)
	for size := range len(text) {
		if !IsASCII(text[:size]) {
			t.Fatalf("%d bytes of ASCII were refused", size)
		}
		for at := range size {
			if text[at] = 0x80; IsASCII(text[:size]) {
				t.Fatalf("byte %d of %d was missed", at, size)
			}
			text[at] = 0x7f
		}
	}
}
