package text

import (
	"fmt"
	"math/rand/v2"
	"testing"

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
		values := t.Convert(
			Cells{Data: data, Bounds: []uint32{1<<32 - 1, uint32(len(cell))}, Stride: 1, Rows: 1, Plain: plain})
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

// A cell is read the same by the quick parser and the plain one, and only if the evidence would have allowed the type.
func TestQuickParsersAgreeWithPlainOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	style := NewStyle(format.Options{})
	for _, usual := range []string{"12", "-123.45", "2025-02-28 23:59:59", "2025-02-28T10:10:10.123456"} {
		var before Evidence
		before.See(style, []byte(usual))
		kind := before.Decide(style)
		for range 40_000 {
			cell := []byte(usual + "0123456")[:max(0, len(usual)+rng.IntN(14)-7)]
			for range min(len(cell), rng.IntN(4)) {
				cell[rng.IntN(len(cell))] = "0123456789012..--+:/ e\x00\xff"[rng.IntN(24)]
			}
			quick := converted(kind, cell, false)
			plain := converted(kind, cell, true)
			if quick != plain {
				t.Fatalf("%q as %s: quick %s, plain %s", cell, kind.Kind, quick, plain)
			}
			after := before
			after.See(style, cell)
			settled := after.Decide(style)
			fits := plain != format.ErrGuessedWrong.Error()
			if fits && settled.Arrow().String() != kind.Arrow().String() ||
				converted(settled, cell, false) == format.ErrGuessedWrong.Error() {
				t.Fatalf("%q fits %s: %v, but the evidence says %s", cell, kind.Kind, fits, settled.Kind)
			}
		}
	}
}
