package ledger

import (
	"bytes"
	"encoding/json"
	"testing"

	"basalticred/native/internal/fault"
)

// FuzzReceipt wants any change to a receipt's last two lines refused. Package pipeline goes behind the checksum.
func FuzzReceipt(f *testing.F) {
	s := summary{Token: "a", Base: 1, Heads: map[string]*Head{"t": {}}}
	whole, err := encode(1, s, changes{Removals: []Place{{"t", Clean, "a.parquet"}}})
	if err != nil {
		f.Fatal(err)
	}
	_, lines, _ := bytes.Cut(whole, []byte("\n"))
	f.Add(whole)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := decode("key", 1, data)
		if err == nil && !bytes.HasSuffix(data, lines) || err != nil && fault.From(err).Kind == fault.Internal {
			t.Fatalf("%q gives %v", data, err)
		}
	})
}

// FuzzName wants any bytes back from JSON as they were.
func FuzzName(f *testing.F) {
	f.Add("\xe4.csv")
	f.Add(`"a".csv`)
	f.Fuzz(func(t *testing.T, text string) {
		var back Name
		stored, _ := json.Marshal(Name(text))
		if err := json.Unmarshal(stored, &back); err != nil || back != Name(text) {
			t.Fatalf("%q comes back as %q, with %v", text, back, err)
		}
	})
}
