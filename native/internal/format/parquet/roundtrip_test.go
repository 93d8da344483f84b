package parquet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

var (
	int64Type  = arrow.PrimitiveTypes.Int64
	stringType = arrow.BinaryTypes.String
	codecs     = []Codec{codecNone, codecSnappy, codecGzip, codecBrotli, codecZstd, codecLZ4}
)

// samples has values of each type in JSON, with a bar between them.
var samples = []struct {
	kind   arrow.DataType
	values string
}{
	{arrow.FixedWidthTypes.Boolean, `true|false`},
	{arrow.PrimitiveTypes.Int8, `-128|0|127`},
	{arrow.PrimitiveTypes.Uint16, `0|7|65535`},
	{arrow.PrimitiveTypes.Int32, `-2147483648|1|2147483647`},
	{arrow.PrimitiveTypes.Uint32, `0|4294967295`},
	{int64Type, `-9223372036854775808|5|9223372036854775807`},
	{arrow.PrimitiveTypes.Uint64, `1|18446744073709551615`},
	{arrow.FixedWidthTypes.Float16, `1.5|-2`},
	{arrow.PrimitiveTypes.Float32, `"NaN"|-0.0|1.25`},
	{arrow.PrimitiveTypes.Float64, `"NaN"|"-Inf"|0.0|-0.0|1e300`},
	{&arrow.Decimal128Type{Precision: 9, Scale: 2}, `"-9999999.99"|"0"|"12.5"`},
	{&arrow.Decimal256Type{Precision: 50}, `"-1"|"12345678901234567890123456789012345678901234567890"`},
	{stringType, `""|"é"|"` + strings.Repeat("long ", 60) + `"`},
	{arrow.BinaryTypes.LargeString, `""|"a"|"bc"`},
	{arrow.BinaryTypes.StringView, `""|"short"|"too long to lie inline"`},
	{arrow.BinaryTypes.Binary, `""|"/w=="`},
	{&arrow.FixedSizeBinaryType{ByteWidth: 3}, `"YWJj"|"AAD/"`},
	{arrow.FixedWidthTypes.Date32, `"1900-01-01"|"2025-03-14"`},
	{arrow.FixedWidthTypes.Time32ms, `"00:00:00"|"23:59:59.999"`},
	{arrow.FixedWidthTypes.Time64ns, `"12:00:00.000000001"`},
	{&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, `-1|1700000000000000`},
	{arrow.FixedWidthTypes.Duration_s, `-5|86400`},
	{arrow.Null, `null`},
	{arrow.ListOf(int64Type), `[]|[null]|[1,2,null,3]`},
	{arrow.ListOf(arrow.ListOf(stringType)), `[]|[[],null]|[["a",null],["b"]]`},
	{arrow.MapOf(stringType, int64Type), `[]|[{"key":"a","value":null},{"key":"b","value":2}]`},
	{
		arrow.StructOf(
			arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8, Nullable: true},
			arrow.Field{Name: "b", Type: arrow.ListOf(arrow.FixedWidthTypes.Boolean), Nullable: true}),
		`{"a":null,"b":null}|{"a":3,"b":[]}|{"a":4,"b":[true,null]}`,
	},
}

// A page of a test is some rows, of which those that are selected are written.
type testPage struct {
	vector   *column.Vector
	selected *column.Selection
}

// randomPage draws rows from a pool, as codes into dict unless that is nil. It returns the selected ones too.
func randomPage(
	rng *rand.Rand, kind arrow.DataType, pool []string, nulls float64, dict *column.Dictionary,
) (testPage, []string) {
	n := []int{1, 63, 64, 65, 300}[rng.IntN(5)]
	valid := kernel.MaskOf(n, func(int) bool { return rng.Float64() >= nulls })
	rows, codes := make([]string, n), make([]uint32, n)
	for row := range rows {
		rows[row], codes[row] = "null", uint32(len(pool))
		if valid.Has(row) {
			codes[row] = uint32(rng.IntN(len(pool)))
			rows[row] = pool[codes[row]]
		}
	}

	data := arrayOf(kind, rows...)
	p := testPage{selected: column.Select(kernel.MaskOf(n, func(row int) bool { return row == 0 || rng.IntN(4) > 0 }))}
	var want []string
	for row, text := range textOf(data) {
		if p.selected.Mask.Has(row) {
			want = append(want, text)
		}
	}
	if p.vector = column.OwnHeap(data); dict != nil {
		p.vector = column.NewCoded(kind, dict, mem.Clone(codes), valid)
	}
	return p, want
}

// randomFile encodes row groups on several goroutines. It returns the file and its rows.
func randomFile(t *testing.T, rng *rand.Rand, kind arrow.DataType, pool []string, codec Codec) ([]byte, []string) {
	_, isNested := kind.(arrow.NestedType)
	pages := make([][]testPage, 4)
	var want []string
	for i := range pages {
		dict := column.NewDictionary(arrayOf(kind, pool...))
		nulls := []float64{0, 0.02, 0.5, 1}[rng.IntN(4)]
		for range 3 {
			source := dict
			if isNested || kind.ID() == arrow.NULL || rng.IntN(2) == 0 {
				source = nil
			}
			p, rows := randomPage(rng, kind, pool, nulls, source)
			pages[i], want = append(pages[i], p), append(want, rows...)
		}
		dict.Release()
	}

	env, config := newEnv(t, 1<<30, 4), must(NewWriterConfig(schemaOf(kind), nil, codec, rng.IntN(2) == 0))
	groups := make([]*Group, len(pages))
	err := env.Run.Each(len(groups), func(i int) error {
		groups[i] = config.NewGroup()
		t.Cleanup(groups[i].Release)
		for _, p := range pages[i] {
			groups[i].Add(0, p.vector, p.selected)
			p.vector.Release()
		}
		groups[i].Seal()
		return nil
	})
	return writeGroups(t, config, must(groups, err), ""), want
}

// checkReaders reads a file whole and in part, by our own reader and by pqarrow.
func checkReaders(t *testing.T, rng *rand.Rand, content []byte, want []string) {
	t.Helper()
	from := rng.IntN(len(want))
	to := from + 1 + rng.IntN(len(want)-from)
	for _, plain := range []bool{false, true} {
		env := newEnv(t, 1<<30, 4)
		env.Plain = plain
		for _, request := range []format.Request{{}, {From: int64(from), To: int64(to), BatchRows: 50}} {
			got, _, err := readRows(fileOf(env, content), request)
			if err != nil {
				t.Fatal(err)
			}
			rows := want
			if request.To > 0 {
				rows = want[from:to]
			}
			wantRows(t, fmt.Sprintf("pqarrow=%v, %+v", plain, request), got, rows)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	for i, sample := range samples {
		for _, codec := range []Codec{codecs[i%len(codecs)], Zstd} {
			t.Run(fmt.Sprint(sample.kind.Name(), "/", codec), func(t *testing.T) {
				rng := begin(t)
				content, want := randomFile(t, rng, sample.kind, strings.Split(sample.values, "|"), codec)
				checkReaders(t, rng, content, want)
			})
		}
	}
}

func TestOnlyValuesThatRepeatComeBackAsCodes(t *testing.T) {
	rng := begin(t)
	for repeats, rows := range map[bool][]string{
		true:  slices.Repeat([]string{"1", "2", "null"}, 2000),
		false: numbers(rng, 6000),
	} {
		data := arrayOf(int64Type, rows...)
		got, coded, err := readRows(fileOf(newEnv(t, 1<<30, 1), writeRows(t, Zstd, data)), format.Request{})
		if err != nil || coded > 0 != repeats {
			t.Fatalf("repeats=%v gave %d coded chunks, and %v", repeats, coded, err)
		}
		wantRows(t, "rows", got, textOf(data))
	}
}

// A row group that is divided has one list of pages, which its parts share.
func TestWorkersShareALargeRowGroup(t *testing.T) {
	begin(t)
	const pageRows, pages = maxPartRows / 4, 9
	env, config := newEnv(t, 1<<30, 4), must(NewWriterConfig(schemaOf(int64Type), nil, Zstd, false))
	group := config.NewGroup()
	defer group.Release()
	for page := range pages {
		values := mem.Get[int64](pageRows)
		for i := range values {
			values[i] = int64(page*pageRows + i)
		}
		v := column.Own(column.NewFixed(int64Type, pageRows, values, kernel.Mask{}))
		group.Add(0, v, column.All(pageRows))
		v.Release()
	}
	group.Seal()
	source := must(Open(fileOf(env, writeGroups(t, config, []*Group{group}, ""))))
	defer source.Close()

	countInPlace := func(chunks format.Chunks) (n int, err error) {
		err = chunks(func(chunk *format.Chunk, at format.Position) error {
			first := at.Row()
			for i, value := range column.Values[int64](chunk.Borrow(0).Data) {
				if value == first+int64(i) {
					n++
				}
			}
			return nil
		})
		return n, err
	}
	var parts []int
	err := format.Gather(env.Run, source, format.Request{Columns: []int{0}}, countInPlace, func(n int) {
		parts = append(parts, n)
	})
	if third := pages * pageRows / 3; err != nil || !slices.Equal(parts, []int{third, third, third}) {
		t.Fatal(parts, err)
	}
}
