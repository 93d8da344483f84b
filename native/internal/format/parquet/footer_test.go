package parquet

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/stats"
)

// chunkOf returns what arrow-go makes of the first column chunk of a row group.
func chunkOf(content []byte, group int) *metadata.ColumnChunkMetaData {
	return must(must(arrowfile.NewParquetReader(bytes.NewReader(content))).MetaData().RowGroup(group).ColumnChunk(0))
}

func TestStatistics(t *testing.T) {
	for name, c := range map[string]struct {
		kind arrow.DataType
		rows string
		// min and max are in hex as they are stored, and bounds is what Extremes gives. All are empty if withheld.
		min, max, bounds string
	}{
		"signed":   {arrow.PrimitiveTypes.Int8, `3|null|-2`, "feffffff", "03000000", "-2 3"},
		"unsigned": {arrow.PrimitiveTypes.Uint32, `4294967295|null|1`, "01000000", "ffffffff", "1 4294967295"},
		"zeros":    {arrow.PrimitiveTypes.Float32, `0.0|null`, "00000080", "00000000", "-0 0"},
		"NaN":      {arrow.PrimitiveTypes.Float64, `1|"NaN"|null`, "", "", ""},
		"decimal":  {&arrow.Decimal128Type{Precision: 4, Scale: 1}, `"0.1"|null|"-0.1"`, "ffff", "0001", "-0.1 0.1"},
		"text":     {stringType, `"é"|"z"|null|"a"`, "61", "c3a9", "a é"},
		"too long": {stringType, `"a"|null|"` + strings.Repeat("z", stats.MaxTextBound+1) + `"`, "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			begin(t)
			content := writeRows(t, Zstd, arrayOf(c.kind, strings.Split(c.rows, "|")...))
			stats := must(chunkOf(content, 0).Statistics())
			var low, high string
			if stats.HasMinMax() {
				low, high = hex.EncodeToString(stats.EncodeMin()), hex.EncodeToString(stats.EncodeMax())
			}
			if low != c.min || high != c.max || stats.NullCount() != 1 {
				t.Errorf("arrow-go reads %q to %q, and %d nulls", low, high, stats.NullCount())
			}

			source := must(Open(fileOf(newEnv(t, 1<<30, 1), content)))
			defer source.Close()
			var bounds string
			if extremes, _ := source.(format.Summarizer).Extremes(0); extremes != nil {
				defer extremes.Release()
				bounds = strings.Join(textOf(extremes), " ")
			}
			if bounds != c.bounds {
				t.Errorf("Extremes gives %q", bounds)
			}
		})
	}
}

func TestARejectedValueLeavesNoTrace(t *testing.T) {
	begin(t)
	dict := column.NewDictionary(arrayOf(stringType, `"kept"`, `"secret"`))
	defer dict.Release()
	config := must(NewWriterConfig(schemaOf(stringType), nil, codecNone, false))
	group := config.NewGroup()
	defer group.Release()
	v := &column.Vector{Type: stringType, Dict: dict, Codes: []uint32{0, 1, 0}}
	group.Add(0, v, column.Select(kernel.MaskOf(3, func(row int) bool { return row != 1 })))
	group.Seal()
	content := writeGroups(t, config, []*Group{group}, "")
	if !bytes.Contains(content, []byte("kept")) || bytes.Contains(content, []byte("secret")) {
		t.Errorf("%q", content)
	}
}

func TestLocatorsAgreeWithArrowGo(t *testing.T) {
	rng := begin(t)
	coded, plain := arrayOf(int64Type, "1", "1", "null"), arrayOf(int64Type, numbers(rng, 6000)...)
	content := writeRows(t, codecSnappy, coded, plain)
	source := must(Open(fileOf(newEnv(t, 1<<30, 1), content)))
	defer source.Close()

	var rows []int64
	for i, l := range source.(format.Summarizer).Locators() {
		rows = append(rows, l.FirstRow, l.RowCount)
		want := chunkOf(content, i)
		start := want.DataPageOffset()
		if want.HasDictionaryPage() {
			start = want.DictionaryPageOffset()
		}
		got := l.Columns[0]
		if got.Offset != start || got.Length != want.TotalCompressedSize() ||
			l.TotalByteSize != want.TotalUncompressedSize() {
			t.Errorf("row group %d: %+v", i, l)
		}
	}
	if !slices.Equal(rows, []int64{0, 3, 3, 6000}) {
		t.Error(rows)
	}
}

func TestALongFooterKeepsItsMetadataAndHidesItsStamp(t *testing.T) {
	begin(t)
	env, note := newEnv(t, 1<<30, 1), strings.Repeat("x", 2*tailGuess)
	schema := arrow.NewSchema(schemaOf(int64Type).Fields(), new(arrow.MetadataFrom(map[string]string{"note": note})))
	file := fileOf(env, writeGroups(t, must(NewWriterConfig(schema, nil, Zstd, true)), nil, "ours"))

	if stamp, err := Stamp(file); stamp != "ours" || err != nil {
		t.Errorf("the stamp is %q, and %v", stamp, err)
	}
	source := must(Open(file)) // Stamp has left the file open.
	defer source.Close()
	if got := source.Schema(); !got.Equal(schema) || !got.Metadata().Equal(schema.Metadata()) {
		t.Errorf("it has %v, and the keys %v", got.Fields(), got.Metadata().Keys())
	}
}
