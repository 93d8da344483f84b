package input_test

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/input/inputtest"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
	"basalticred/native/internal/target"
)

const storedRows = 1000

var i32, i64, text = arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func named(name string, parts ...target.Column) target.Column {
	return target.Column{Names: []string{name}, Parts: parts}
}

// tableFile writes a file of several row groups. Its table has since renamed, widened and added columns.
func tableFile(t testing.TB, widened arrow.DataType) (*input.Opener, target.File) {
	stored := arrow.NewSchema([]arrow.Field{
		field("c1", i32), field("c2", text), field("c3", arrow.ListOf(arrow.StructOf(field("c4", i32)))),
	}, nil)
	var rows []string
	for i := range storedRows {
		rows = append(rows, fmt.Sprintf(`{"c1": %d, "c2": "s%d", "c3": [{"c4": %d}]}`, i, i%3, i))
	}
	data := inputtest.Must(array.TableFromJSON(arrowmemory.DefaultAllocator, stored,
		[]string{"[" + strings.Join(rows, ",") + "]"}))
	defer data.Release()
	files := memory.New()
	err := store.WriteFile(t.Context(), files, "/t/a", func(w io.Writer) error {
		return pqarrow.WriteTable(data, w, 150, nil, pqarrow.DefaultWriterProps())
	})
	if err != nil {
		t.Fatal(err)
	}

	schema := arrow.NewSchema([]arrow.Field{
		field("key", i32), field("s", text), field("id", i64),
		field("l", arrow.ListOf(arrow.StructOf(field("new", text), field("n", widened)))),
	}, nil)
	table := &target.Table{Schema: inputtest.Must(ipc.EncodeSchema(schema)), Columns: []target.Column{
		{}, named("c2"), named("c1"), named("c3", target.Column{Parts: []target.Column{named("c5"), named("c4")}}),
	}}
	file := target.File{Path: "/t/a", Table: table, Constants: map[string][]byte{"key": {7, 0, 0, 0}}}
	return inputtest.Opener(t, files, format.Options{}), file
}

func compressed(deleted kernel.Mask) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	inputtest.Must(w.Write(deleted.Bytes()))
	_ = w.Close() // A buffer accepts any write.
	return out.Bytes()
}

func read(o *input.Opener, file target.File, request format.Request) (rows []string, err error) {
	err = o.With(file, func(table *input.Table) error {
		return table.Read(request, format.All(4), func(b *input.Batch) error {
			batch := b.Record()
			defer batch.Release()
			for row := range int(batch.NumRows()) {
				var cells []any
				for _, values := range batch.Columns() {
					cells = append(cells, values.GetOneForMarshal(row))
				}
				rows = append(rows, string(inputtest.Must(json.Marshal(cells))))
			}
			return nil
		})
	})
	return rows, err
}

func TestAnyRunOfLiveRows(t *testing.T) {
	opener, file := tableFile(t, i64)
	rng := rand.New(rand.NewPCG(1, 2))
	for _, share := range []float64{0, 0.01, 0.5, 0.99, 1} {
		deleted := kernel.MaskOf(storedRows, func(int) bool { return rng.Float64() < share })
		file.Deleted = compressed(deleted)
		var live []string
		for i := range deleted.Clone().Not().Ones() {
			live = append(live, fmt.Sprintf(`[7,"s%d",%d,[{"n":%d,"new":null}]]`, i%3, i, i))
		}

		for round := range 20 {
			request, want := format.Request{BatchRows: 1 + rng.IntN(200)}, live
			if round > 0 {
				from := rng.IntN(len(live) + 2)
				to := from + 1 + rng.IntN(400)
				request.From, request.To, want = int64(from), int64(to), live[min(from, len(live)):min(to, len(live))]
			}
			if got, err := read(opener, file, request); err != nil || !slices.Equal(got, want) {
				t.Fatalf("with %v deleted, %+v gave %v, %v\nand not %v", share, request, got, err, want)
			}
		}
	}
}

func TestAValueThatDoesNotFitIsTheFilesFault(t *testing.T) {
	opener, file := tableFile(t, arrow.PrimitiveTypes.Int8)
	if _, err := read(opener, file, format.Request{}); !fault.Skippable(err, file.Path) {
		t.Errorf("it gave %v", err)
	}
}
