package column

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// checkLeaks fails the test if it ends with more blocks than it began with.
func checkLeaks(t *testing.T) {
	live := mem.Live()
	t.Cleanup(func() {
		if leaked := mem.Live() - live; leaked != 0 {
			t.Errorf("%d bytes have leaked", leaked)
		}
	})
}

func fromJSON(t *testing.T, kind arrow.DataType, values string) arrow.ArrayData {
	t.Helper()
	made, _, err := array.FromJSON(memory.DefaultAllocator, kind, strings.NewReader(values))
	if err != nil {
		t.Fatal(kind, err)
	}
	return made.Data()
}

// shown returns the text of each row, with codes and runs followed.
func shown(data arrow.ArrayData) (rows []string) {
	plain := (&Vector{Data: data}).Decode()
	defer plain.Release()
	render, valid := Render(plain), Validity(plain)
	for row := range plain.Len() {
		text := "null"
		if valid.Allows(row) {
			text = string(render(nil, row))
		}
		rows = append(rows, text)
	}
	return rows
}

var (
	int64s, texts = arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	members       = []arrow.Field{{Name: "n", Type: int64s, Nullable: true}, {Name: "s", Type: texts, Nullable: true}}
	categories    = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: texts}
)

// samples has three rows of each layout, and how they are shown.
var samples = []struct {
	kind        arrow.DataType
	json, shown string
}{
	{arrow.FixedWidthTypes.Boolean, `true, null, false`, `true null false`},
	{arrow.PrimitiveTypes.Int16, `-7, null, 300`, `-7 null 300`},
	{arrow.PrimitiveTypes.Float32, `0.1, 2, "NaN"`, `0.1 2.0 NaN`},
	{&arrow.Decimal128Type{Precision: 30, Scale: 2}, `"-1.5", null, "1e20"`, `-1.50 null 100000000000000000000.00`},
	{arrow.FixedWidthTypes.Date32, `"1969-12-31", "2025-03-14", null`, `1969-12-31 2025-03-14 null`},
	{arrow.FixedWidthTypes.Duration_ms, `-1500, 0, null`, `-PT1.500S PT0.000S null`},
	{texts, `"a", null, "é"`, `a null é`},
	{arrow.BinaryTypes.LargeBinary, `"/w==", "YQ==", null`, `0xff a null`},
	{arrow.BinaryTypes.StringView, `"short", "longer-than-a-view", null`, `short longer-than-a-view null`},
	{categories, `"b", null, "a"`, `b null a`},
	{arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, int64s), `5, 5, null`, `5 5 null`},
	{arrow.ListOf(int64s), `[1, null], null, []`, `[1,null] null []`},
	{arrow.FixedSizeListOf(1, texts), `["a"], null, ["b"]`, `["a"] null ["b"]`},
	{arrow.MapOf(texts, int64s), `[{"key": "k", "value": 1}], [], null`, `[{"key":"k","value":1}] [] null`},
	{arrow.StructOf(members...), `{"n": 1, "s": "a"}, null, {}`, `{"n":1,"s":"a"} null {"n":null,"s":null}`},
	{arrow.DenseUnionOf(members, []int8{3, 5}), `[3, 1], [5, null], [5, "a"]`, `[3,1] null [5,"a"]`},
	{arrow.SparseUnionOf(members, []int8{3, 5}), `[3, null], [3, 1], [5, "a"]`, `null [3,1] [5,"a"]`},
}

func TestTakeKeepsTheSelectedRowsOfASlice(t *testing.T) {
	const repeats = 50
	rng := rand.New(rand.NewPCG(1, 2))
	for _, sample := range samples {
		t.Run(sample.kind.String(), func(t *testing.T) {
			checkLeaks(t)
			whole := fromJSON(t, sample.kind, "["+strings.Repeat(sample.json+",", repeats-1)+sample.json+"]")
			all := slices.Repeat(strings.Fields(sample.shown), repeats)

			for _, share := range []float64{0, 0.1, 0.9, 1} {
				from := rng.IntN(70)
				slice := Slice(whole, from, whole.Len())
				keep := kernel.MaskOf(slice.Len(), func(int) bool { return rng.Float64() < share })
				var want []string
				for row := range keep.Ones() {
					want = append(want, all[from+row])
				}

				taken := Take(slice, Select(keep))
				if got := shown(taken); !slices.Equal(got, want) {
					t.Errorf("from row %d:\n got %q\nwant %q", from, got, want)
				}
				taken.Release()
			}
		})
	}
}

func TestPatchAndOverlayReplaceJustTheirRows(t *testing.T) {
	const repeats, rows = 30, 80
	rng := rand.New(rand.NewPCG(1, 2))
	for _, sample := range samples {
		if _, isUnion := sample.kind.(arrow.UnionType); isUnion {
			continue
		}
		t.Run(sample.kind.String(), func(t *testing.T) {
			checkLeaks(t)
			stored := fromJSON(t, sample.kind, "["+strings.Repeat(sample.json+",", repeats-1)+sample.json+"]")
			whole, all := (&Vector{Data: stored}).Decode(), slices.Repeat(strings.Fields(sample.shown), repeats)
			data, other := Slice(whole, 1, 1+rows), Slice(whole, 5, 5+rows)
			defer ReleaseAll([]arrow.ArrayData{whole, data, other})

			for _, share := range []float64{0, 0.5, 1} {
				replaced := kernel.MaskOf(rows, func(int) bool { return rng.Float64() < share })
				want, values := slices.Clone(all[1:][:rows]), map[int]arrow.ArrayData{}
				for row := range replaced.Ones() {
					want[row], values[row] = all[5+row], Slice(other, row, row+1)
					defer values[row].Release()
				}

				for _, result := range []arrow.ArrayData{Patch(data, values), Overlay(data, other, replaced)} {
					if got := shown(result); !slices.Equal(got, want) {
						t.Errorf("\n got %q\nwant %q", got, want)
					}
					result.Release()
				}
			}
		})
	}
}

func TestCodesDecodeToTheirValues(t *testing.T) {
	checkLeaks(t)
	data := fromJSON(t, texts, `["b", null, "a", "b"]`)
	coded := Categorize(categories, data)
	defer coded.Release()
	if !slices.Equal(coded.Codes, []uint32{0, 2, 1, 0}) || !coded.Dict.Gathered {
		t.Errorf("the codes are %v, and Gathered is %v", coded.Codes, coded.Dict.Gathered)
	}

	decoded := coded.Decode()
	defer decoded.Release()
	if got := shown(decoded); !slices.Equal(got, shown(data)) {
		t.Errorf("they decode to %q", got)
	}
}

func TestHalfFloatsThatAreNotFiniteRenderInsideOtherValues(t *testing.T) {
	checkLeaks(t)
	half := arrow.FixedWidthTypes.Float16
	halves := NewFixed(half, 3, mem.Clone([]uint16{0x3e00, 0xfc00, 0x7e00}), kernel.Mask{})
	list := NewList(arrow.ListOf(half), mem.Clone([]int32{0, 3}), kernel.Mask{}, halves)
	kind := arrow.StructOf(arrow.Field{Name: "a", Type: list.DataType()})
	record := NewStruct(kind, 1, kernel.Mask{}, []arrow.ArrayData{list})
	defer record.Release()
	if got := shown(record)[0]; got != `{"a":[1.5,"-Inf","NaN"]}` {
		t.Error(got)
	}
}

func TestMatch(t *testing.T) {
	var fields []arrow.Field
	for _, name := range []string{"x", "X", " Fare ", "unit\u00a0price", "\ufeffid", "ab", "AB"} {
		fields = append(fields, arrow.Field{Name: name})
	}
	for name, want := range map[string]int{"X": 1, "fare": 2, "Unit Price": 3, "id": 4, "Ab": -1, "unitprice": -1} {
		if got := Match(fields, name); got != want {
			t.Errorf("%q is field %d, want %d", name, got, want)
		}
	}
}
