package input

import (
	"encoding/json"
	"slices"
	"testing"

	"basalticred/native/internal/format"
)

// FuzzPandasTypes wants pandas' description of a frame to stay JSON, if it was that.
func FuzzPandasTypes(f *testing.F) {
	f.Add(`{"columns": [{"name": NaN, "field_name": "id", "pandas_type": "int8"}, 3], "x": -Infinity}`)
	f.Fuzz(func(t *testing.T, text string) {
		rewritten := withoutPandasTypes(text, map[string]bool{"id": true})
		if json.Valid(format.StrictJSON(text)) && !json.Valid(format.StrictJSON(rewritten)) {
			t.Fatalf("%q becomes %q", text, rewritten)
		}
	})
}

// FuzzFlawedColumns reads any reason, and wants any names back from those of two cells.
func FuzzFlawedColumns(f *testing.F) {
	f.Add("fare", `a; column "b": \`)
	f.Fuzz(func(t *testing.T, first, second string) {
		FlawedColumns(second)
		var chunk format.Chunk
		for _, name := range []string{first, second} {
			chunk.AddFlaw(0, format.Flaw{Reason: cellReason(name, "it is odd")})
		}
		if got := FlawedColumns(chunk.Flaws[0].Reason); !slices.Equal(got, []string{first, second}) {
			t.Fatalf("%q names %q", chunk.Flaws[0].Reason, got)
		}
	})
}
