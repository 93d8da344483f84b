package parquet

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/stats"
)

func TestTextBoundsByPrefixAreThoseOfWholeTexts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var all [][]byte
		var plain []byte
		shared := bytes.Repeat([]byte("m"), rng.IntN(10))
		for range 1 + rng.IntN(20) {
			text := slices.Clone(shared)
			for range rng.IntN(4) {
				text = append(text, "\x00am\xff"[rng.IntN(4)])
			}
			all, plain = append(all, text), appendText(plain, text)
		}

		var got stats.Texts
		addTexts(&got, plain, len(all))
		slices.SortFunc(all, bytes.Compare)
		if !bytes.Equal(got.Low, all[0]) || !bytes.Equal(got.High, all[len(all)-1]) {
			t.Fatalf("the bounds of %q are %q", all, got)
		}
		mem.Put(plain)
	}
}
