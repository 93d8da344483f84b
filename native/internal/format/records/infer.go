package records

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/task"
)

type findings struct {
	root *shape
	rows int64
	last bool
}

// Size implements task.Result. Findings for many keys must not pile up while they wait to be merged.
func (f findings) Size() int64 { return 16<<10 + f.root.size() }

// Release implements task.Result.
func (findings) Release() {}

// infer decides the types from pieces of the given size, until it has seen so many rows, or all if that is 0.
func (s *source) infer(size int, rows int64) error {
	total := findings{root: &shape{}}
	for _, name := range s.Names {
		total.root.field([]byte(name), 0)
	}
	next, err := s.Start(-1, size)
	if err != nil {
		return err
	}
	nextPiece := func() (*task.Piece[findings], bool, error) {
		piece, err := next()
		if piece == nil {
			return nil, true, err
		}
		return s.examination(piece), piece.Last || rows == 1, err
	}
	err = task.Pipeline(s.file.Env.Run, nextPiece, func(found findings) error {
		total.root.merge(found.root)
		total.rows += found.rows
		total.last = found.last
		if rows > 0 && total.rows >= rows {
			return task.ErrEnough
		}
		return nil
	})
	if errors.Is(err, text.ErrEncodingDoubt) {
		if err = s.Stream().Reconsider(); err == nil {
			return s.infer(size, rows)
		}
	}
	if err != nil {
		return err
	}
	if total.rows > 0 && len(total.root.Names) == 0 { // Rows need a column to exist in.
		total.root.field([]byte("column_1"), 0)
	}
	s.decide(total.root, total.last || size != text.SampleSize)
	return nil
}

// examination returns the work on one piece. The sample has shown how many keys to expect.
func (s *source) examination(piece *Piece) *task.Piece[findings] {
	keys := 0
	if s.root != nil {
		keys = len(s.root.Names)
	}
	unclaim := s.file.Env.Run.ClaimColumns(keys)
	return &task.Piece[findings]{Work: func(emit func(findings) error) error {
		defer unclaim()
		found, err := s.examine(piece)
		if err != nil {
			return err
		}
		return emit(found)
	}}
}

func (s *source) examine(piece *Piece) (findings, error) {
	tape := newTape()
	defer tape.release()
	err := piece.Parse(tape)
	found := findings{&shape{}, int64(len(tape.Rows)), piece.Last}
	for _, object := range tape.Rows {
		if object >= 0 && err == nil {
			found.root.see(s.style, tape, object)
		}
	}
	return found, err
}

func (s *source) decide(root *shape, inferred bool) {
	s.root, s.inferred = root.decideFields(s.style), inferred
	for i, t := range s.root.Children {
		if s.file.Typed(s.root.Names[i]) && t.Token.isText() {
			t.Scalar.AsText()
		}
		if inferred {
			t.warn(s.file, s.root.Names[i])
		}
	}
	s.schema = arrow.NewSchema(s.root.fields(), nil)
}

// Infer implements format.Inferrer. It infers every column, as parsing is most of the cost.
func (s *source) Infer(_ []int, rows int64) error {
	if s.inferred {
		return nil
	}
	if rows == 0 {
		return s.infer(s.widen(text.CachedSize), 0)
	}
	return s.infer(text.CachedSize, rows)
}

func (s *source) NeedsInference(columns []int) bool {
	return !s.inferred && slices.ContainsFunc(columns, func(col int) bool {
		return s.root.Children[col].needsInference()
	})
}

func (s *source) NamesInferred() bool { return s.inferred }

func (s *source) Spelling(col int) cell.Spelling { return s.root.Children[col].spelling(!s.inferred) }
