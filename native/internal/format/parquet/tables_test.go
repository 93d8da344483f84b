package parquet

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// The tests work on tables of one column, and compare rows by their text.

// begin returns a generator that is seeded by the test's name, and fails the test if it leaves a block unfreed.
func begin(t *testing.T) *rand.Rand {
	before := mem.Live()
	t.Cleanup(func() {
		if leaked := mem.Live() - before; leaked != 0 {
			t.Errorf("%d bytes were not freed", leaked)
		}
	})
	name := fnv.New64a()
	_, _ = name.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(name.Sum64(), 0))
}

// arrayOf returns an array on the Go heap, given its rows in JSON.
func arrayOf(kind arrow.DataType, rows ...string) arrow.ArrayData {
	list := strings.NewReader("[" + strings.Join(rows, ",") + "]")
	values, _, err := array.FromJSON(memory.DefaultAllocator, kind, list)
	return must(values, err).Data()
}

func textOf(data arrow.ArrayData) (rows []string) {
	values := array.MakeFromData(data)
	defer values.Release()
	for row := range values.Len() {
		rows = append(rows, strings.Clone(values.ValueStr(row)))
	}
	return rows
}

func schemaOf(kind arrow.DataType) *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: "v", Type: kind, Nullable: true}}, nil)
}

// writeRows returns a file of one row group for each array, with a dictionary where that pays.
func writeRows(t *testing.T, codec Codec, arrays ...arrow.ArrayData) []byte {
	config := must(NewWriterConfig(schemaOf(arrays[0].DataType()), nil, codec, true))
	var groups []*Group
	for _, data := range arrays {
		group := config.NewGroup()
		defer group.Release()
		group.Add(0, &column.Vector{Type: data.DataType(), Data: data}, column.All(data.Len()))
		group.Seal()
		groups = append(groups, group)
	}
	return writeGroups(t, config, groups, "")
}

// readRows scans a file, and returns the rows that the request names and how many chunks came as codes.
func readRows(file format.File, request format.Request) (rows []string, coded int, err error) {
	type part struct {
		rows  []string
		coded int
	}
	read := func(chunks format.Chunks) (p part, err error) {
		err = chunks(func(chunk *format.Chunk, at format.Position) error {
			v := chunk.Borrow(0)
			if v.Data == nil {
				p.coded++
			}
			data := v.Decode()
			defer data.Release()
			for i, text := range textOf(data) {
				if row := at.Row() + int64(i); request.To == 0 || request.From <= row && row < request.To {
					p.rows = append(p.rows, text)
				}
			}
			return nil
		})
		return p, err
	}

	request.Columns = []int{0}
	err = fault.Guard(func() error {
		source, err := Open(file)
		if err != nil {
			file.Close()
			return err
		}
		defer source.Close()
		return format.Gather(file.Env.Run, source, request, read, func(p part) {
			rows = append(rows, p.rows...)
			coded += p.coded
		})
	})
	return rows, coded, err
}

func wantRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
	for row := range want {
		if got[row] != want[row] {
			t.Fatalf("%s: row %d is %s, want %s", what, row, got[row], want[row])
		}
	}
}

// numbers returns n rows that count up in steps that are not quite even.
func numbers(rng *rand.Rand, n int) (rows []string) {
	for i := range n {
		rows = append(rows, fmt.Sprint(1000*i+rng.IntN(900)))
	}
	return rows
}
