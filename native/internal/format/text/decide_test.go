package text

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"basalticred/native/internal/format"
)

// decided returns the type of cells, which must be the same wherever they are cut into two blocks.
func decided(t *testing.T, style *Style, cells []string) (whole Type) {
	for cut := range len(cells) + 1 {
		var blocks [2]Evidence
		for i, text := range cells {
			blocks[min(1, max(0, i-cut+1))].See(style, []byte(text))
		}
		blocks[0].Merge(&blocks[1])
		if got := blocks[0].Decide(style); cut == 0 {
			whole = got
		} else if got.Kind != whole.Kind || got.Suspicion != whole.Suspicion || got.Holds != whole.Holds {
			t.Errorf("%q is %+v whole, and %+v when cut at %d", cells, whole, got, cut)
		}
	}
	return whole
}

func TestDecide(t *testing.T) {
	flags := format.Options{TrueValues: []string{"1", "Y"}, FalseValues: []string{"0", "N"}}
	compact := format.Options{DateFormats: []string{"%d%m%Y"}}
	for _, c := range []struct {
		cells     string
		delimiter byte
		options   format.Options
		want      string // the kind, then what it holds, then the cell that it is suspected for
	}{
		{cells: "41E0207 77E0015", want: "text"},
		{cells: "12E3 7", want: `float "12E3"`},
		{cells: "1e6 1.5E05 2E+05 1e-07", want: "float"},
		{cells: "12.345E3 1.234E05", delimiter: ';', want: "float"},
		{cells: "1.5 1e-400", want: "text"},
		{cells: "1.5 0.12345678901234567890", want: "text"},
		{cells: "0.30000000000000004 1.000000000000000056e-01 2.500000000000000000000", want: "float"},
		{cells: "1.5 99999999999999.99", want: `float "99999999999999.99"`},

		{cells: "101,102 103 104,105,106,107,108", want: "text"},
		{cells: "101,102 103", want: `int "101,102"`},
		{cells: "101,102 103", options: format.Options{Decimal: "."}, want: "int"},
		{cells: "101,102 1,500", want: "int"},
		{cells: "250,000 125,500", want: "int"},
		{cells: "10,10 10,1 4,0", delimiter: '\t', want: `float "10,10"`},
		{cells: "10,10 4,00 7", delimiter: '\t', want: "float"},
		{cells: "10,25 10,1 4,0", delimiter: '\t', want: "float"},
		{cells: "4.210 980", delimiter: ';', want: `float "4.210"`},
		{cells: "4.210 0.125", delimiter: ';', want: "float"},
		{cells: "4.210 980", want: "float"},

		{cells: "1 2 oops", want: "text numbers"},
		{cells: "true false ?", want: "text booleans"},
		{cells: "03/04/2025 05/04/2025", want: "text dates"},
		{cells: "a b 1", want: "text words"},
		{cells: "t f", want: "text words"},
		{cells: "$4.20 12%", want: "text words"},
		{cells: "20250314 20250315 0", want: "int dates"},

		{cells: "1 0 Y true", options: flags, want: "bool"},
		{cells: "1 0 2", options: flags, want: "int"},
		{cells: "01022025 14032025", options: compact, want: "date"},
		{cells: "14032025 77", options: compact, want: "int"},
		{cells: "12% 0.5", options: format.Options{Percent: "fraction"}, want: "float"},
		{cells: "12% 7%", options: format.Options{Percent: "points"}, want: "int"},
	} {
		style := NewStyle(c.options)
		style.Delimiter = cmp.Or(c.delimiter, ',')
		got := decided(t, style, strings.Fields(c.cells))
		suspect, _ := strconv.QuotedPrefix(strings.TrimPrefix(got.Suspicion, "the point in "))
		shown := strings.Join(strings.Fields(string(got.Kind)+" "+string(got.Holds)+" "+suspect), " ")
		if shown != c.want {
			t.Errorf("%s is %s, want %s", c.cells, shown, c.want)
		}
	}
}

func TestDoublesAreOrdinaryHoweverTheyArePrinted(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		value := rng.NormFloat64() * math.Pow10(rng.IntN(24)-10)
		for _, text := range []string{
			strconv.FormatFloat(value, 'g', -1, 64), strconv.FormatFloat(value, 'f', -1, 64),
			strconv.FormatFloat(value, 'g', 17, 64), strconv.FormatFloat(value, 'E', 18, 64),
			strconv.FormatFloat(value, 'f', 20, 64), strconv.FormatFloat(value, 'f', 6, 64),
		} {
			read, _ := strconv.ParseFloat(text, 64)
			if risk := riskOf([]byte(text), []byte(text), read, false); risk != noRisk {
				t.Fatalf("%s has risk %d", text, risk)
			}
		}
	}
}
