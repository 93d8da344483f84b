package keys

import (
	"bytes"
	"context"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/task"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newArea spills nearly everything, and checks that no memory is left in the end.
func newArea(t *testing.T) *spill.Area {
	t.Helper()
	before, area := mem.Live(), spill.NewArea(t.TempDir(), 100<<10)
	t.Cleanup(func() {
		if area.Close(); mem.Live() != before {
			t.Errorf("%d bytes were not freed", mem.Live()-before)
		}
	})
	return area
}

func pileOf(area *spill.Area, values Values, plain bool) Pile {
	scatterer := NewScatterer(area, 0, plain)
	defer scatterer.Release()
	if err := scatterer.Add(values, kernel.Filled(values.Rows, true), 0); err != nil {
		panic(err)
	}
	return must(scatterer.Finish())
}

func integers(numbers []int64) Values {
	return Values{Rows: len(numbers), Parts: []Part{{Small: numbers}}}
}

func texts(numbers []int64) Values {
	text := func(row int) []byte { return strconv.AppendInt(nil, numbers[row], 10) }
	return Values{Rows: len(numbers), Parts: []Part{{Text: text}}}
}

func TestMixLosesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		if x := rng.Uint64() >> rng.IntN(65); unmix(mix(x)) != x {
			t.Fatal(x)
		}
	}
}

func TestDecimalsAreWrittenAsTheirFractions(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		n, scale := int64(rng.Uint64())>>rng.IntN(64), rng.IntN(40)-12
		if rng.IntN(3) == 0 {
			n -= n % 1000
		}
		quick, plain := appendDecimal(nil, n, scale), appendFraction(nil, cell.Shift(big.NewRat(n, 1), -scale))
		if !bytes.Equal(quick, plain) {
			t.Fatalf("%d at scale %d is %v, not %v", n, scale, quick, plain)
		}
	}
}

func TestPackingLosesNothing(t *testing.T) {
	rng, packed := rand.New(rand.NewPCG(5, 5)), 0
	for range 20_000 {
		var key []byte
		columns := make([][]int64, 1+rng.IntN(4))
		for i := range columns {
			columns[i] = []int64{int64(rng.Uint64()) >> rng.IntN(64)}
			key = appendInteger(key, columns[i][0])
		}
		word, fits := pack(columns, 0)
		if plain, plainFits := packEncoded(key, len(columns)); fits != plainFits || plain != word {
			t.Fatalf("%v is packed in two ways", columns)
		}
		if fits && !bytes.Equal(unpack(word, len(columns)), key) {
			t.Fatalf("%v does not come back", columns)
		}
		if fits && len(columns) > 1 {
			packed++
		}
	}
	if packed < 1000 {
		t.Errorf("only %d keys of several integers fit", packed)
	}
}

func TestOrdersGoByValue(t *testing.T) {
	ascending := [][]byte{
		appendFloat(nil, math.Inf(-1)), appendFloat(nil, -1e30), appendInteger(nil, -1), appendFloat(nil, 0.1),
		appendDecimal(nil, 100000000000000001, 18), appendInteger(nil, 1<<53+1), appendFloat(nil, 1<<63),
		appendFloat(nil, math.Inf(1)),
	}
	for i, x := range ascending {
		for j, y := range ascending {
			if got := compareOrders(x, y, 1); got < 0 != (i < j) || got > 0 != (i > j) {
				t.Errorf("%d against %d is %d", i, j, got)
			}
		}
		if compareOrders(x, []byte{tagNull}, -1) <= 0 || compareOrders(x, []byte{tagNaN}, 1) <= 0 {
			t.Errorf("%d loses to no value", i)
		}
	}
}

func TestKeysWithOneHashStayApart(t *testing.T) {
	var table table
	defer table.release()
	table.reset(3)
	tailOf := func(key string) []byte { return appendSized(appendSized(nil, []byte(key)), nil) }
	for i, tail := range [][]byte{nil, tailOf("a"), tailOf("b")} {
		if table.add(record{7, RowID(i)}, tail) != nil {
			t.Errorf("key %d was taken for another", i)
		}
	}
	if earlier := table.add(record{7, 3}, tailOf("b")); earlier == nil || earlier.id != 2 {
		t.Errorf("found %v", earlier)
	}
}

func TestSearchesHoldWhenTablesAreCrowded(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	numbers, last := make([]int64, 60_000), map[int64]int{}
	for row := range numbers {
		numbers[row] = rng.Int64N(40_000) * rng.Int64N(2) // Half of them are the hot key 0.
		last[numbers[row]] = row
	}
	isParent := map[int64]bool{}
	for _, n := range numbers[:20_000] {
		isParent[n] = true
	}

	source := Source{Rows: int64(len(numbers))}
	for _, budget := range []int64{4 << 10, 1 << 30} {
		for i, values := range []func([]int64) Values{integers, integers, texts} {
			area, run, plain := newArea(t), task.NewRun(context.Background(), budget, 3), i == 1
			search := Search{Pile: pileOf(area, values(numbers), plain), Sources: []Source{source}, Keep: KeepLast}
			check := func(isMarked func(row int) bool) (whole Found) {
				var shares []Found
				for _, share := range search.Divide() {
					shares = append(shares, must(share.Run(run, area)))
				}
				whole = must(search.Unite(area, shares))
				marks := must(source.ReadMarks(area, whole.Marks, 3, len(numbers)-3))
				for row := 3; row < len(numbers); row++ {
					if marks.Has(row-3) != isMarked(row) {
						t.Fatalf("budget %d, form %d: row %d is wrong", budget, i, row)
					}
				}
				return whole
			}

			found := check(func(row int) bool { return last[numbers[row]] != row })
			if found.Distinct != int64(len(last)) || found.Repeats[0].Row != RowID(last[0]) {
				t.Errorf("%d different keys, and %+v is the commonest", found.Distinct, found.Repeats[0])
			}
			search.Parents = new(pileOf(area, values(numbers[:20_000]), plain))
			check(func(row int) bool { return !isParent[numbers[row]] })
			area.Close()
		}
	}
}

func TestSetsAgreeWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, step := range []int64{1, 1 << 40, math.MaxInt64 / 999} {
		numbers := make([]int64, 3000)
		for i := range numbers {
			numbers[i] = (rng.Int64N(2000) - 1000) * step
		}
		for _, parents := range [][]int64{{}, {0}, {1}, numbers[:1000]} {
			want := map[int64]bool{}
			for _, n := range parents {
				want[n] = true
			}
			for _, values := range []func([]int64) Values{integers, texts} {
				area := newArea(t)
				found := must(NewSet(area, pileOf(area, values(parents), false))).Contains(values(numbers))
				for row, n := range numbers {
					if found.Has(row) != want[n] {
						t.Fatalf("step %d, %d parents: %d is wrong", step, len(parents), n)
					}
				}
				area.Close()
			}
		}
	}
}

func TestASievePassesEveryKeyOfItsPileAndFewOthers(t *testing.T) {
	const held = 2000
	numbers := make([]int64, 2*held)
	for i := range numbers {
		numbers[i] = int64(i) * 7
	}
	// Only the larger size has room for the hashes.
	for maxBytes, mostOthers := range map[int64]int{8 << 10: held / 20, 1 << 20: 0} {
		for _, values := range []func([]int64) Values{integers, texts} {
			area := newArea(t)
			sieve := must(NewSieve(area, pileOf(area, values(numbers[:held]), false), maxBytes))
			passed := sieve.Passes(values(numbers))
			own, others := passed.CountRange(0, held), passed.CountRange(held, 2*held)
			if own != held || others > mostOthers {
				t.Errorf("%d bytes pass %d of the pile's keys, and %d others", maxBytes, own, others)
			}
			area.Close()
		}
	}
}
