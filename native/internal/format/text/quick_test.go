package text

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// converted returns one cell as t reads it, or the error.
func converted(t Type, cell []byte, plain bool) (result string) {
	data := mem.Append(mem.Clone(cell), []byte("9.9-9.9-9")...)
	defer mem.Put(data)
	err := fault.Guard(func() error {
		// The assembly takes four cells at a time, so the one cell stands for four.
		values := t.Convert(Cells{Data: data, Bounds: []uint32{1<<32 - 1, uint32(len(cell))}, Rows: 4, Plain: plain})
		defer values.Release()
		made := array.MakeFromData(values)
		defer made.Release()
		result = fmt.Sprint(made.NullN(), column.Raw(values))
		return nil
	})
	if err != nil {
		return err.Error()
	}
	return result
}

// checkCell takes a column whose type was guessed from its first cell. The next is read the same by the
// quick parser and the plain one, and only if it leaves the type as it is. The inferred type reads both.
func checkCell(t *testing.T, style *Style, first, next []byte) {
	var evidence Evidence
	evidence.See(style, first)
	guessed := evidence.Decide(style)
	quick, plain := converted(guessed, next, false), converted(guessed, next, true)
	if quick != plain {
		t.Fatalf("%q as %s: quick %s, plain %s", next, guessed.Kind, quick, plain)
	}
	evidence.See(style, next)
	inferred := evidence.Decide(style)
	refused := format.ErrGuessedWrong.Error()
	if converted(inferred, first, false) == refused || converted(inferred, next, false) == refused {
		t.Fatalf("%q and %q do not fit %+v", first, next, inferred)
	}
	if plain == refused || guessed.NeedsInference() {
		return
	}
	for _, cell := range [][]byte{first, next} {
		if !arrow.TypeEqual(guessed.Arrow(), inferred.Arrow()) ||
			converted(guessed, cell, false) != converted(inferred, cell, false) || inferred.Suspicion != "" {
			t.Fatalf("%q and %q fit %+v, but the evidence says %+v", first, next, guessed, inferred)
		}
	}
}

func TestQuickParsersAgreeWithPlainOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	style := NewStyle(format.Options{})
	for _, usual := range []string{"12", "-123.45", "2025-02-28 23:59:59", "2025-02-28T10:10:10.123456"} {
		for range 10_000 {
			cell := []byte(usual + "0123456")[:max(0, len(usual)+rng.IntN(14)-7)]
			for range min(len(cell), rng.IntN(4)) {
				cell[rng.IntN(len(cell))] = "0123456789012..--+:/ e\x00\xff"[rng.IntN(24)]
			}
			checkCell(t, style, []byte(usual), cell)
		}
	}
}

func FuzzCells(f *testing.F) {
	for i, pair := range [][2]string{
		{"12", "-1.5e3"}, {"1,234.5", "(7.25)"}, {"1.234,5", "1 000"}, {"true", "NA"}, {"1.5", "9007199254740993"},
		{"2025-01-31", "13/02/2025"}, {"2025-01-31T08:00:00.123+01:00", "3 Apr 2025 1:05 PM"}, {"1.234", "2,5"},
		{"1.5", "12E3"}, {"10,10", "10,1"}, {"1.5", "0.12345678901234567890"}, {"101", "101,102"},
	} {
		f.Add([]byte(pair[0]), []byte(pair[1]), uint8(i))
	}
	f.Fuzz(func(t *testing.T, first, next []byte, file uint8) {
		options := []format.Options{{}, {}, {Decimal: ",", DateOrder: "dmy"}, {Decimal: "."},
			{Percent: "fraction", TrueValues: []string{"1"}, DateFormats: []string{"%y%m%d"}}}
		style := NewStyle(options[int(file)/6%len(options)])
		style.Leaning, style.Delimiter = int(file%3)-1, ";,"[file%6/3]
		checkCell(t, style, first, next)
	})
}
