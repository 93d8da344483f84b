package publish

import (
	"encoding/binary"
	"slices"
	"testing"

	"basalticred/native/internal/format"
	"basalticred/native/internal/input/inputtest"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
)

// FuzzNumbers compares a search from the marks with reading all runs from the start.
func FuzzNumbers(f *testing.F) {
	f.Add([]byte{0, 6, 4, 2, 9, 2}, uint16(5), uint16(2))
	f.Add(slices.Repeat([]byte{2, 2}, 600), uint16(600), uint16(512))
	f.Fuzz(func(t *testing.T, encoded []byte, rows, first uint16) {
		n := &Numbers{encoded: encoded}
		if n.index(int64(rows)) != nil || first >= rows {
			return
		}
		var want []int64
		for number := int64(0); len(encoded) > 0; {
			distance, size := binary.Varint(encoded)
			length, more := binary.Varint(encoded[size:])
			for number += distance; length > 0; length-- {
				want, number = append(want, number), number+1
			}
			encoded = encoded[size+more:]
		}
		if got := n.Of(int64(first), int(rows-first)); !slices.Equal(got, want[first:]) || slices.Min(got) < 0 {
			t.Fatalf("got %v, want %v", got, want[first:])
		}
	})
}

// FuzzLabel wants a label that makes no sense to be none, and one that does to survive being written again.
func FuzzLabel(f *testing.F) {
	f.Add(origin{Source: "/a.csv", Linked: "/b.csv"}.label())
	f.Add(`{"source": "/a.csv", "linked": 1}`)
	f.Fuzz(func(t *testing.T, label string) {
		read := func(label string) origin {
			files := memory.New()
			draft := inputtest.Must(files.Create(t.Context(), "/copy.csv", store.Precondition{}))
			draft.Label(label)
			if err := draft.Commit(t.Context()); err != nil {
				t.Fatal(err)
			}
			return inputtest.Must(readOrigin(inputtest.Opener(t, files, format.Options{}), "/copy.csv", true))
		}
		if found := read(label); found.Source != "" && read(found.label()) != found {
			t.Fatalf("%q is read as %v", label, found)
		}
	})
}
