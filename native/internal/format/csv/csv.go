// Package csv reads delimited text.
//
// One worker at a time cuts the file into blocks of whole records, following the
// quotes. Any worker then indexes a block's cells, and converts only the columns
// that are asked for. Types are guessed from the first rows and checked at every cell.
package csv

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
)

// An inference is what a map keeps of a file.
type inference struct {
	Encoding string      `json:"encoding"`
	Shape    shape       `json:"shape"`
	Types    []text.Type `json:"types"`
}

type source struct {
	*text.Stream
	shape
	style    *text.Style
	types    []text.Type
	inferred []bool
	schema   *arrow.Schema
	blocks   *text.Blocks
	// spareUsed is set once a value has been found under an unnamed header.
	spareUsed bool
	// linesCounted is set unless the pass has jumped to a place that a map gave.
	linesCounted bool
	misreadings
	// guess decides the shape and types from the first rows.
	guess func() error
}

// Open opens a delimited file. usual holds its extension's dialect. Unless fixed is set, the file may show another.
func Open(file format.File, usual format.Registration, fixed bool) (format.Source, error) {
	var known inference
	mapped := json.Unmarshal(file.Inferred, &known) == nil && len(known.Types) == len(known.Shape.Names) &&
		known.Shape.Stride >= len(known.Types)
	if !mapped {
		known = inference{}
	}
	stream, err := text.OpenText(file, known.Encoding)
	if err != nil {
		return nil, err
	}
	s := &source{Stream: stream, shape: known.Shape, types: known.Types}
	if mapped {
		s.inferred = slices.Repeat([]bool{true}, len(s.types))
		s.makeSchema()
		s.warnOfShape()
		return s, nil
	}
	s.guess = func() error {
		if err := s.sniff(usual, fixed); err != nil {
			return err
		}
		return s.guessTypes()
	}
	return s, s.recovering(s.guess)
}

// recovering runs pass, and again after correcting each wrong guess about the file's shape.
func (s *source) recovering(pass func() error) error {
	err := pass()
	switch {
	case s.guess == nil:
		return err
	case errors.Is(err, text.ErrEncodingDoubt):
		if err = s.Reconsider(); err == nil {
			err = s.recovering(s.guess)
		}
	case errors.Is(err, errSpareColumn):
		s.Names = text.UniqueNames(append(s.Names, make([]string, s.Spare)...))
		s.Spare = 0
		s.Stride, s.spareUsed = max(s.Stride, len(s.Names)), true
		err = s.recovering(s.guessTypes)
	default:
		return err
	}
	if err != nil {
		return err
	}
	return s.recovering(pass)
}

func (s *source) Close() {
	s.blocks.Close()
	s.File.Close()
}

func (s *source) Schema() *arrow.Schema { return s.schema }

func (s *source) makeSchema() {
	fields := make([]arrow.Field, len(s.Names))
	for i, name := range s.Names {
		fields[i] = arrow.Field{Name: name, Type: s.types[i].Arrow(), Nullable: true}
	}
	s.schema = arrow.NewSchema(fields, nil)
}

func (s *source) startBlocks(offset int64, size int) (err error) {
	cut := (&vectorScanner{dialect: &s.dialect}).cut
	if s.Env.Plain {
		cut = func(data []byte, _ bool) int { return s.cutPlain(data) }
	}
	if s.Env.Options.Escape == "" {
		cut = keepingContinuations(cut)
	}

	s.linesCounted = offset == s.Start
	s.blocks.Close()
	s.blocks, err = s.Blocks(text.Cursor{
		Offset: offset, Lines: s.Lines, Newline: s.Newline, Size: size, Cut: cut, Remedy: ". " + useNoQuote,
	})
	return err
}

func (s *source) Inferred() json.RawMessage {
	raw, _ := json.Marshal(inference{s.Encoding, s.shape, s.types})
	return raw
}

func (s *source) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	offset, firstRow := s.Start, int64(0)
	if near := request.Near; near != nil && near.FirstByte != nil && s.Seekable() {
		offset, firstRow = *near.FirstByte, near.FirstRow
	}
	err := s.startBlocks(offset, text.BlockSizeFor(s.Env, request))
	return func() (*format.Part, error) {
		block, err := s.blocks.Next()
		if block == nil {
			return nil, err
		}
		return &format.Part{Rows: -1, Bytes: block.Bytes, Size: 2*int64(len(block.Data)) + 1, Last: block.Last,
			Read: func(yield func(*format.Chunk) error) error {
				err := s.eachGrid(block, func(g *grid) error { return s.yieldGrid(g, block, request, yield) })
				if errors.Is(err, text.ErrEncodingDoubt) || errors.Is(err, errSpareColumn) {
					return format.ErrGuessedWrong
				}
				return err
			}}, nil
	}, firstRow, err
}

func (s *source) yieldGrid(g *grid, block *text.Block, request format.Request, yield func(*format.Chunk) error) error {
	var columns []arrow.ArrayData
	defer func() { column.ReleaseAll(columns) }()
	chunk := &format.Chunk{Len: g.rows, Flaws: g.flaws, Load: func(col int) *column.Vector {
		if columns == nil { // Converting them together reads the block once.
			types := make([]*text.Type, len(request.Columns))
			cells := make([]text.Cells, len(request.Columns))
			for i, col := range request.Columns {
				types[i], cells[i] = &s.types[col], s.cells(g, col)
			}
			columns = text.ConvertAll(types, cells)
		}
		i, _ := slices.BinarySearch(request.Columns, col)
		columns[i].Retain()
		return column.Own(columns[i])
	}}
	for row := 0; request.Locate && s.Seekable() && row < g.rows; row++ {
		chunk.Offsets = append(chunk.Offsets, block.Offset+int64(g.start(row)))
	}
	return chunk.Yield(yield)
}
