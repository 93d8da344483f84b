package csv

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// compareScanners holds the vector scanner to the plain one, for where blocks end and for the cells in them.
// The bits of shape pick the stride and the dialect. It reports whether the vector scanner took the text.
func compareScanners(t *testing.T, content []byte, shape uint8) bool {
	data := mem.Clone(content)
	defer mem.Put(data)
	d := &dialect{
		Delimiter: ',',
		Newline:   "\n\r"[shape>>2&1],
		Padded:    shape>>3&1 == 1,
		Quote:     []byte{'"', '\'', none, '"'}[shape>>4&3],
		Escape:    []byte{none, '\\', '\\', '^'}[shape>>6],
		CRLF:      shape>>6 == 2,
	}
	records, ends := scanPlainly(d, data)

	v := &vectorScanner{dialect: d}
	for size := len(data); size > 0; size = size * 2 / 3 { // What follows a cut must not move it.
		_, plain := kernel.Survey(data[:size], d.Newline)
		if cut := v.cut(data[:size], plain); !slices.Contains(ends, cut) {
			t.Fatalf("%+v cuts %d bytes of %q at %d, but records end at %v", d, size, data, cut, ends)
		}
	}

	g := &grid{stride: 1 + int(shape&3)}
	defer g.release()
	if lines, plain := kernel.Survey(data, d.Newline); !v.index(g, data, g.stride, lines, plain) {
		return false
	}
	got := make([][]string, g.rows)
	for i := range g.rows * g.stride {
		cell := data[g.bounds[i]+1 : g.bounds[i+1]]
		if g.needsCleaning {
			cell = d.clean(withoutCR(cell), new([]byte))
		}
		got[i/g.stride] = append(got[i/g.stride], string(cell))
	}
	if !slices.EqualFunc(got, records, slices.Equal) {
		t.Fatalf("%+v on %q: vector %q, plain %q", d, data, got, records)
	}
	return true
}

// scanPlainly returns the cells of each record, or none for a blank or malformed one, and where records end.
func scanPlainly(d *dialect, data []byte) (records [][]string, ends []int) {
	ends = []int{0}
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
	return records, ends
}

func TestScannersAgreeInEveryDialect(t *testing.T) {
	pieces := []string{
		"a", "bc", " ", "\x00", ",", "\n", "\r", "\r\n", `"`, `'`, `\`, "^", `\N`, `\n`, `\\`, `\,`, "\\\n", "^,",
		`"x,y"`, `'x,y'`, `"x\"y"`, `"x""y"`, "\"x\ny\"", `"x\\"`,
	}
	rng := rand.New(rand.NewPCG(1, 2))
	taken := map[uint8]bool{}
	for round := range 256 * 400 {
		shape := uint8(round)
		few := []string{"a", pieces[rng.IntN(len(pieces))], pieces[rng.IntN(len(pieces))]}
		newline := []string{"\n", "\r\n", "\r"}[rng.IntN(3)]
		var content []byte
		for range 1 + rng.IntN(12) {
			for range 1 + shape&3 {
				for range 1 + rng.IntN(2)*rng.IntN(3) {
					content = append(content, few[rng.IntN(3)]...)
				}
				content = append(content, ',')
			}
			content = append(content[:len(content)-1], newline...)
		}
		taken[shape] = compareScanners(t, content, shape) || taken[shape]
	}
	for shape, ok := range taken {
		if !ok {
			t.Errorf("the vector scanner took no text of shape %08b", shape)
		}
	}
}

func FuzzScanners(f *testing.F) {
	f.Add([]byte("1,\"a,\"\"\nb\"\n2,c\n"), uint8(1))
	f.Add(bytes.Repeat([]byte("10, x ,\"y\"\r\n"), 13), uint8(2))
	f.Add(bytes.Repeat([]byte("a,\"b\"\r"), 12), uint8(5))
	f.Add(bytes.Repeat([]byte("\\N,\"a\\\"b\\\\\"\nc\\,d,e\\\nf\n"), 4), uint8(1|1<<6))
	f.Add(bytes.Repeat([]byte("'a,''b',c\\\r\nd\r\n"), 6), uint8(1|1<<4|2<<6))
	f.Add(bytes.Repeat([]byte("\"a,b^,c\n"), 9), uint8(1|2<<4|3<<6))
	f.Fuzz(func(t *testing.T, content []byte, shape uint8) { compareScanners(t, content, shape) })
}
