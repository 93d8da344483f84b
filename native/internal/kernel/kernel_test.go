package kernel

import (
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// everySet runs check under each instruction set of this CPU, at lengths around the vector boundaries.
func everySet(t *testing.T, check func(t *testing.T, rng *rand.Rand, rows int)) {
	defer func() { _ = Use("") }()
	for _, name := range Available() {
		t.Run(name, func(t *testing.T) {
			if err := Use(name); err != nil {
				t.Fatal(err)
			}
			rng := rand.New(rand.NewPCG(1, 2))
			for _, rows := range []int{0, 1, 7, 8, 63, 64, 65, 127, 128, 129, 1000, 4096, 5001} {
				for range 12 {
					check(t, rng, rows)
				}
			}
		})
	}
}

func block[T any](t testing.TB, rows int, value func() T) []T {
	values := mem.Get[T](rows)
	t.Cleanup(func() { mem.Put(values) })
	for i := range values {
		values[i] = value()
	}
	return values
}

func randomMask(rng *rand.Rand, rows int) Mask {
	density := []float64{0, 0.02, 0.5, 0.98, 1}[rng.IntN(5)]
	return MaskOf(rows, func(int) bool { return rng.Float64() < density })
}

func expectMask(t *testing.T, got Mask, rows int, want func(row int) bool) {
	t.Helper()
	if expected := MaskOf(rows, want); got.rows != rows || !slices.Equal(got.words, expected.words) {
		t.Fatalf("%d rows: got %x, want %x", rows, got.words, expected.words)
	}
}

func expectSame[T comparable](t *testing.T, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func checkWithin[T Unsigned](t *testing.T, rng *rand.Rand, rows int) {
	edge := func() T { return []T{0, ^T(0) / 2, T(rng.Uint64())}[rng.IntN(3)] + T(rng.IntN(5)) - 2 }
	values := block(t, rows, edge)
	low := edge()
	span := edge()
	expectMask(t, Within(values, low, span), rows, func(i int) bool { return values[i]-low <= span })
}

func checkBetween[T float32 | float64](t *testing.T, rng *rand.Rand, rows int) {
	edges := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 2.5, -2.5, 1e-40}
	edge := func() T { return T(edges[rng.IntN(len(edges))]) }
	values := block(t, rows, edge)
	low := edge()
	high := edge()
	expectMask(t, Between(values, low, high), rows, func(i int) bool { return low <= values[i] && values[i] <= high })
}

func TestComparisons(t *testing.T) {
	everySet(t, func(t *testing.T, rng *rand.Rand, rows int) {
		checkWithin[uint8](t, rng, rows)
		checkWithin[uint16](t, rng, rows)
		checkWithin[uint32](t, rng, rows)
		checkWithin[uint64](t, rng, rows)
		checkBetween[float32](t, rng, rows)
		checkBetween[float64](t, rng, rows)

		table := randomMask(rng, []int{1, 33, 256, 257, 5000}[rng.IntN(5)])
		table.Set(0)
		codes := block(t, rows, func() uint32 { return rng.Uint32N(uint32(table.rows)) })
		expectMask(t, NewTable(table).Lookup(codes), rows, func(i int) bool { return table.Has(int(codes[i])) })
		expectSame(t, []uint32{Largest(codes)}, []uint32{slices.Max(append([]uint32{0}, codes...))})

		text := block(t, rows, func() byte { return "\x00,\n\xac-x"[rng.IntN(6)] })
		expectMask(t, Match(Mask{}, text, ',', 0), rows, func(i int) bool { return text[i] == ',' || text[i] == 0 })
	})
}

func checkMoves[T Unsigned](t *testing.T, rng *rand.Rand, rows int) {
	random := func() T { return T(rng.Uint64()) }
	keep := randomMask(rng, rows)
	values := block(t, rows, random)
	var kept []T
	var positions []uint32
	spread := make([]T, rows)
	for row, value := range values {
		spread[row] = 7
		if keep.Has(row) {
			kept = append(kept, value)
			positions = append(positions, uint32(row))
			spread[row] = value
		}
	}
	packed := block(t, len(kept), random)
	expanded := block(t, rows, random)
	gathered := block(t, len(kept), random)
	Compress(packed, values, keep)
	expectSame(t, packed, kept)
	Expand(expanded, packed, keep, 7)
	expectSame(t, expanded, spread)
	found := block(t, len(kept), rng.Uint32)
	Positions(found, keep)
	expectSame(t, found, positions)
	Gather(gathered, values, found)
	expectSame(t, gathered, kept)
	for size := 1; size <= min(9, rows); size++ {
		codes := block(t, rows, func() uint32 { return rng.Uint32N(uint32(size)) })
		Gather(expanded, values[:size], codes)
		gather(spread, values, codes)
		expectSame(t, expanded, spread)
	}
}

func TestSelection(t *testing.T) {
	everySet(t, func(t *testing.T, rng *rand.Rand, rows int) {
		checkMoves[uint16](t, rng, rows)
		checkMoves[uint32](t, rng, rows)
		checkMoves[uint64](t, rng, rows)
	})
}

func TestMasks(t *testing.T) {
	everySet(t, func(t *testing.T, rng *rand.Rand, rows int) {
		m, keep := randomMask(rng, rows), randomMask(rng, rows)
		kept := slices.Collect(keep.Ones())
		expectMask(t, m.Extract(keep), len(kept), func(i int) bool { return m.Has(kept[i]) })

		rebuilt := NewMask(rows)
		for from, to := range m.Runs() {
			rebuilt.SetRange(from, to)
		}
		expectMask(t, rebuilt, rows, m.Has)

		from := rng.IntN(rows + 1)
		from &^= 7 * rng.IntN(2) // Whole bytes are copied.
		n := rng.IntN(rows - from + 1)
		part := FromBitmap(m.Bytes(), from, n)
		expectMask(t, part, n, func(i int) bool { return m.Has(from + i) })
		expectSame(t, []int{m.CountRange(from, from+n)}, []int{part.Count()})

		encoded := AppendMask(nil, m)
		defer mem.Put(encoded)
		expectMask(t, DecodeMask(encoded, rows), rows, m.Has)
	})
}

func TestRunsRoundTrip(t *testing.T) {
	everySet(t, func(t *testing.T, rng *rand.Rand, rows int) {
		for width := rng.IntN(3); width <= 32; width += 3 {
			code := uint32(0)
			change := []float64{0.002, 0.05, 1}[rng.IntN(3)]
			codes := block(t, rows, func() uint32 {
				if rng.Float64() < change {
					code = uint32(rng.Uint64() & (1<<width - 1))
				}
				return code
			})
			encoded := AppendRuns(nil, codes, width)
			skip := rng.IntN(rows/4 + 1)
			cut := skip + rng.IntN(rows-skip+1)
			got := block(t, rows, rng.Uint32)
			runs := NewRuns(encoded, width)
			runs.Skip(skip)
			runs.Read(got[skip:cut])
			runs.Read(got[cut:])
			mem.Put(encoded)
			expectSame(t, got[skip:], codes[skip:])
		}
	})
}

func TestShortNumbers(t *testing.T) {
	integer := regexp.MustCompile(`^-?(0|[1-9]\d*)$`)
	decimal := regexp.MustCompile(`^-?(0|[1-9]\d*|((0|[1-9]\d*)?\.\d+))$`)
	everySet(t, func(t *testing.T, rng *rand.Rand, rows int) {
		cells := make([]string, min(rows, 64))
		bounds := []uint32{math.MaxUint32}
		for i := range cells {
			for range rng.IntN(11) {
				cells[i] += "00123456789123456789123456789...---+:/\"\r\xff"[rng.IntN(41):][:1]
			}
			bounds = append(bounds, bounds[i]+1+uint32(len(cells[i])))
		}
		text := strings.Join(cells, "7")
		data := mem.Clone([]byte(text))
		defer mem.Put(data)
		ints := make([]int64, len(cells))
		floats := make([]float64, len(cells))
		notInts := ParseInts(ints, data, bounds, 1)
		notFloats := ParseFloats(floats, data, bounds, 1)
		for i, cell := range cells {
			want, _ := strconv.ParseFloat(cell, 64)
			isInt := len(cell) <= 8 && integer.MatchString(cell)
			isFloat := len(cell) <= 8 && decimal.MatchString(cell)
			if isInt != (notInts>>i&1 == 0) || isInt && float64(ints[i]) != want ||
				isFloat != (notFloats>>i&1 == 0) || isFloat && math.Float64bits(floats[i]) != math.Float64bits(want) {
				t.Fatalf("%q gives %d and %v, refused: %d and %d", cell, ints[i], floats[i], notInts>>i&1,
					notFloats>>i&1)
			}
			line := []byte(strings.Repeat("x", rng.IntN(200)) + cell + strings.Repeat("x", rng.IntN(99)))
			newlines, plain := Survey(line, '-')
			if plain == (strings.ContainsAny(cell, "\"\r") || strings.IndexByte(cell, 0xff) >= 0) ||
				newlines != strings.Count(cell, "-") {
				t.Fatalf("Survey is wrong about %q", line)
			}
		}
	})
}

// These take hundreds of cycles on AMD before Zen 3 and on Hygon, where no other test would notice.
func TestNoKernelUsesPEXTOrPDEP(t *testing.T) {
	assembly, err := os.ReadFile("kernels_amd64.s")
	if found := regexp.MustCompile(`\b(PEXT|PDEP)[LQ]\b`).Find(assembly); err != nil || found != nil {
		t.Errorf("found %q, with the error %v", found, err)
	}
}

// FuzzRuns decodes the codes of a Parquet page, which the assembly does without bounds checks.
func FuzzRuns(f *testing.F) {
	f.Add([]byte("\x03\x88\xc6\xfa\x90\x03\x05\x05\x01\x02\x03\x04\x05\x06"), uint8(3), uint16(200))
	f.Add(append([]byte{0x41}, make([]byte, 32*17)...), uint8(17), uint16(255))
	defer func() { _ = Use("") }()
	f.Fuzz(func(t *testing.T, page []byte, width uint8, n uint16) {
		const guard = 0xdeadbeef
		var outcomes []string
		for _, name := range Available() {
			_ = Use(name)
			src := append(make([]byte, 0, len(page)+mem.Slack), page...)
			room := slices.Repeat([]uint32{guard}, int(n%2048)+mem.Slack/4+64)
			dst := room[: n%2048 : len(room)-64]
			err := fault.Guard(func() error {
				runs := NewRuns(src, int(width%33))
				runs.Read(dst[:len(dst)/3])
				runs.Read(dst[len(dst)/3:])
				return nil
			})
			if slices.ContainsFunc(room[cap(dst):], func(word uint32) bool { return word != guard }) {
				t.Fatalf("%s wrote past its slack", name)
			}
			if err != nil {
				dst = nil
			}
			outcomes = append(outcomes, string(mem.Cast[byte](dst)))
		}
		if len(slices.Compact(outcomes)) > 1 {
			t.Fatalf("%v decode to %x", Available(), outcomes)
		}
	})
}
