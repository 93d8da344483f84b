package parquet

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

func isDamage(err error) bool { return err != nil && strings.Contains(err.Error(), "is damaged") }

func TestAChangedByteInAPageIsDamage(t *testing.T) {
	begin(t)
	flat, nested := arrayOf(stringType, `"value"`), arrayOf(arrow.ListOf(stringType), `["value"]`)
	for _, data := range []arrow.ArrayData{flat, nested} {
		content := writeRows(t, codecNone, data)
		content[strings.Index(string(content), "value")] = 'V'
		_, _, err := readRows(fileOf(newEnv(t, 1<<30, 1), content), format.Request{})
		if !isDamage(err) || !strings.Contains(err.Error(), "checksum") {
			t.Errorf("%s: %v", data.DataType(), err)
		}
	}
}

func TestACutOffFooterIsDamage(t *testing.T) {
	begin(t)
	f := must(openFile(fileOf(newEnv(t, 1<<30, 1), writeRows(t, Zstd, arrayOf(int64Type, "1")))))
	defer f.Close()
	raw := must(f.footerBytes())
	for size := range raw {
		err := fault.Guard(func() error {
			new(footer).decode(&decoder{buf: raw[:size], wire: wireStruct})
			return nil
		})
		if !isDamage(err) {
			t.Fatalf("cut to %d bytes: %v", size, err)
		}
	}
}

// Files without checksums let any bytes reach the decoders, whose failures must all have a kind.
func TestNoBytesInAPageAreOurFault(t *testing.T) {
	rng := begin(t)
	env := newEnv(t, 1<<30, 1)
	leaves := []leaf{
		{&element{physical: typeBoolean}, arrow.FixedWidthTypes.Boolean},
		{&element{physical: typeInt32}, arrow.PrimitiveTypes.Int8},
		{&element{physical: typeByteArray}, stringType},
		{&element{physical: typeFixed, length: 2}, &arrow.Decimal128Type{Precision: 4}},
	}
	failures := 0
	for range 20_000 {
		data := make([]byte, rng.IntN(24))
		for i := range data {
			data[i] = []byte{0, 0, 1, 2, 3, 4, 8, 0x80, 0xff}[rng.IntN(9)]
		}
		p := page{kind: pageData, values: 1 + rng.IntN(8), levelEncoding: encodingRLE + rng.IntN(2)}
		var decoded values
		err := fault.Guard(func() error {
			if rng.IntN(2) == 0 {
				_, data = p.decodeValidity(nil, slices.Clip(data))
			}
			leaves[rng.IntN(len(leaves))].decode(env.Run, &decoded, data, rng.IntN(encodingStreamSplit+1), p.values)
			return nil
		})
		decoded.release()
		if fault.Is(err, fault.Internal) {
			t.Fatalf("%x: %v", data, err)
		}
		if isDamage(err) {
			failures++
		}
	}
	if failures == 0 {
		t.Error("no page was found damaged")
	}
}
