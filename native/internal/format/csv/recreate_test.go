package csv

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"basalticred/native/internal/format"
)

// FuzzRecreate wants any names back from the header that is written for them.
func FuzzRecreate(f *testing.F) {
	dialects := []dialect{{Quote: '"'}, {Quote: '\'', Escape: '\\'}, {Escape: '\\'}, {Quote: '"', Escape: '^'}}
	for i := range dialects {
		f.Add(`in\type`, "it's, \"so\"\n^", uint8(i))
	}
	f.Fuzz(func(t *testing.T, first, second string, pick uint8) {
		names := []string{first, second}
		if !utf8.ValidString(first) || !utf8.ValidString(second) || first == "" || second == "" {
			t.Skip("no header has such names")
		}
		d := dialects[int(pick)%len(dialects)]
		d.Delimiter, d.Newline = ',', '\n'
		inferred, _ := json.Marshal(inference{Shape: shape{dialect: d, Names: names}})

		header, _, _ := Recreate(inferred, format.Options{})
		if records, _ := scanPlainly(&d, []byte(header)); len(records) != 1 || !slices.Equal(records[0], names) {
			t.Fatalf("%+v reads %q as %q", d, header, records)
		}
	})
}
