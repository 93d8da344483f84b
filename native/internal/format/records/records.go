// Package records reads the formats whose rows are objects with named values:
// JSON, MessagePack and XLSX. Each of those only turns its bytes into a Tape.
// Types are guessed from the first records, and checked at every value.
package records

import (
	"encoding/json"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
)

// A Decoder is one of the formats.
type Decoder interface {
	// Start begins a pass at the first record, or at the given offset if it is not
	// negative. The function gives pieces of about size bytes, and then nil.
	Start(offset int64, size int) (func() (*Piece, error), error)
	// Stream returns the underlying text, or nil if there is none.
	Stream() *text.Stream
	Close()
}

// A Piece is a run of whole records.
type Piece struct {
	Bytes, Size int64
	Last        bool
	// Parse must be called exactly once. The caller releases the tape, whatever the error.
	Parse func(*Tape) error
}

// A Format describes a file to Open.
type Format struct {
	Decoder
	// Names lists columns that exist even if no record has them.
	Names []string
}

type inference struct {
	Encoding string `json:"encoding"`
	Root     *Type  `json:"root"`
}

// InferredEncoding returns the encoding that a map has for the file, if any.
func InferredEncoding(file format.File) string {
	var known struct {
		Encoding string `json:"encoding"`
	}
	_ = json.Unmarshal(file.Inferred, &known) // Without a map the encoding is worked out.
	return known.Encoding
}

type source struct {
	Format
	file     format.File
	style    styles
	root     *Type
	schema   *arrow.Schema
	inferred bool
}

// Open reads the first records of a file. It takes over the decoder if it succeeds.
func Open(file format.File, f Format) (format.Source, error) {
	options := file.Env.Options
	s := &source{Format: f, file: file, style: styles{text.NewBareStyle(options), text.NewStyle(options)}}
	var known inference
	if json.Unmarshal(file.Inferred, &known) == nil && known.Root != nil {
		known.Root.reindex()
		s.root = known.Root
		s.schema = arrow.NewSchema(known.Root.fields(), nil)
		s.inferred = true
		return s, nil
	}
	return s, s.infer(text.SampleSize, 1)
}

func (s *source) Schema() *arrow.Schema { return s.schema }

func (s *source) Inferred() json.RawMessage {
	known := inference{Root: s.root}
	if stream := s.Stream(); stream != nil {
		known.Encoding = stream.Encoding
	}
	raw, _ := json.Marshal(known)
	return raw
}

func (s *source) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	offset, firstRow := int64(-1), int64(0)
	if near := request.Near; near != nil && near.FirstByte != nil && s.Stream() != nil && s.Stream().Seekable() {
		offset, firstRow = *near.FirstByte, near.FirstRow
	}
	size := text.BlockSizeFor(s.file.Env, request)
	if request.To == 0 {
		size = s.widen(size)
	}
	next, err := s.Start(offset, size)
	return func() (*format.Part, error) {
		piece, err := next()
		if piece == nil {
			return nil, err
		}
		return &format.Part{Rows: -1, Bytes: piece.Bytes, Size: piece.Size + 1, Last: piece.Last,
			Read: func(yield func(*format.Chunk) error) error { return s.read(piece, request, yield) }}, nil
	}, firstRow, err
}

// widen returns a size of piece that holds a score of records, however many keys they have. Each
// piece costs something for every key, which would otherwise be most of the work.
func (s *source) widen(size int) int {
	const bytesPerKey = 256
	return max(size, min(bytesPerKey*len(s.root.Names), int(s.file.Env.ChunkBytes()/2)))
}

func (s *source) read(piece *Piece, request format.Request, yield func(*format.Chunk) error) error {
	b := builder{newTape(), s.file.Env}
	defer b.release()
	if err := piece.Parse(b.Tape); errors.Is(err, text.ErrEncodingDoubt) {
		return format.ErrGuessedWrong
	} else if err != nil {
		return err
	}
	step := s.file.Env.ChunkRows(request, 16*int64(len(s.root.Names)))
	for from := 0; from < len(b.Rows); from += step {
		rows := b.Rows[from:min(from+step, len(b.Rows))]
		members := b.members(s.root, rows, b.present(rows, Object))
		chunk := &format.Chunk{Len: len(rows), Load: func(col int) *column.Vector {
			return column.Own(b.build(s.root.Children[col], members[col]))
		}}
		for row, object := range rows {
			if object < 0 {
				chunk.AddFlaw(row, b.Flaws[from+row])
			}
		}
		if request.Locate && b.Offsets != nil {
			chunk.Offsets = b.Offsets[from:][:len(rows)]
		}
		if err := chunk.Yield(yield); err != nil {
			return err
		}
	}
	return nil
}
