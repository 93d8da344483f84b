package csv

import (
	"math"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/mem"
)

// beforeStart is the bound before a cell at position 0.
const beforeStart = math.MaxUint32

// A grid indexes rows of a block. Cell c of row r lies between bounds[r*stride+c] and the next bound.
type grid struct {
	data         []byte
	bounds       []uint32
	stride, rows int
	// needsCleaning is set if cells may still have quotes, escapes, padding or a CR.
	needsCleaning bool

	// The plain scanner copies cleaned cells to a block of its own, and so has to note where rows were.
	copied []byte
	starts []int
	flaws  map[int]format.Flaw
}

func (g *grid) release() {
	mem.Put(g.bounds)
	mem.Put(g.copied)
}

// start returns the position in the block at which a row starts.
func (g *grid) start(row int) int {
	if g.starts != nil {
		return g.starts[row]
	}
	return int(g.bounds[row*g.stride] + 1)
}

func (s *source) cells(g *grid, col int) text.Cells {
	cells := text.Cells{
		Data:   g.data,
		Bounds: g.bounds[min(col, len(g.bounds)):],
		Stride: g.stride,
		Rows:   g.rows,
		Plain:  s.Env.Plain,
	}
	if g.needsCleaning {
		var scratch []byte
		cells.Clean = func(raw []byte) []byte { return s.clean(withoutCR(raw), &scratch) }
	}
	return cells
}

// withoutCR drops the CR of a CRLF, which the vector scanner leaves on a row's last cell.
func withoutCR(raw []byte) []byte {
	if n := len(raw); n > 0 && raw[n-1] == '\r' {
		return raw[:n-1]
	}
	return raw
}

// errSpareColumn ends a pass that found a value under an unnamed header that was taken for a trailing separator.
var errSpareColumn = fault.New(fault.Unreadable, "it changed while its columns were being counted")

var scanners = sync.Pool{New: func() any { return new(vectorScanner) }}

// eachGrid indexes a block, and frees it.
func (s *source) eachGrid(block *text.Block, visit func(*grid) error) error {
	defer mem.Put(block.Data)
	var garbled bool
	var err error
	if !block.Plain {
		garbled, err = s.CheckEncoding(block.Data)
	}
	if err != nil || len(s.Names) == 0 {
		return err
	}
	g := &grid{stride: s.Stride}
	defer func() { g.release() }()
	if !garbled && !s.Env.Plain {
		v := scanners.Get().(*vectorScanner)
		v.dialect = &s.dialect
		regular := v.index(g, block.Data, len(s.Names), block.Newlines, block.Plain)
		scanners.Put(v)
		if regular {
			s.checkGrid(g, block)
			return visit(g)
		}
	}
	p := plainIndexer{
		source:  s,
		grid:    g,
		block:   block,
		garbled: garbled,
		counter: text.LineCounter{Block: block, Newline: s.Newline},
	}
	for pos := 0; pos < len(block.Data); {
		if pos, err = p.index(pos); err == nil {
			err = visit(g)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
