package csv

import (
	"bytes"
	"slices"
	"testing"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// FuzzScanners holds the vector scanner to the plain one, for where blocks end and for the cells in them.
func FuzzScanners(f *testing.F) {
	f.Add([]byte("1,\"a,\"\"\nb\"\n2,c\n"), uint8(1))
	f.Add(bytes.Repeat([]byte("10, x ,\"y\"\r\n"), 13), uint8(2))
	f.Add(bytes.Repeat([]byte("a,\"b\"\r"), 12), uint8(5))
	f.Fuzz(func(t *testing.T, content []byte, shape uint8) {
		data := mem.Clone(content)
		defer mem.Put(data)
		d := &dialect{Delimiter: ',', Newline: "\n\r"[shape/4%2], Padded: shape/8%2 == 1}
		var records [][]string
		ends := []int{0}
		var r record
		for pos := 0; pos < len(data); pos = r.end {
			d.scan(&r, data, pos)
			var cells []string
			for i := 0; i < len(r.cells) && r.problem == "" && !r.blank(); i++ {
				cells = append(cells, string(d.clean(r.cells[i], new([]byte))))
			}
			records = append(records, cells)
			ends = append(ends, r.end)
		}
		v := &vectorScanner{dialect: d}
		if len(data) > 0 && !slices.Contains(ends, v.cut(data)) {
			t.Fatalf("cut at %d, but records end at %v", v.cut(data), ends)
		}
		g := &grid{stride: 1 + int(shape%4)}
		defer g.release()
		if !v.index(g, data, g.stride, bytes.Count(data, []byte{d.Newline}), kernel.IsPlain(data)) {
			return
		}
		got := make([][]string, g.rows)
		for i := range g.rows * g.stride {
			cell := data[g.bounds[i]+1 : g.bounds[i+1]]
			if g.needsCleaning {
				cell = d.clean(cell, new([]byte))
			}
			got[i/g.stride] = append(got[i/g.stride], string(cell))
		}
		if !slices.EqualFunc(got, records, slices.Equal) {
			t.Fatalf("vector %q, plain %q", got, records)
		}
	})
}
