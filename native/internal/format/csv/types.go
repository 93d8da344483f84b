package csv

import (
	"slices"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/task"
)

// findings are the evidence of some rows.
type findings struct {
	columns []text.Evidence
	rows    int64
}

func (s *source) examine(block *text.Block, columns []int) (findings, error) {
	found := findings{columns: make([]text.Evidence, len(columns))}
	err := s.eachGrid(block, func(g *grid) error {
		found.rows += int64(g.rows)
		for i, col := range columns {
			cells, e := s.cells(g, col), &found.columns[i]
			for row := 0; row < g.rows && !e.PlainlyText(); row++ {
				e.See(s.style, cells.At(row))
			}
		}
		return nil
	})
	return found, err
}

func (s *source) guessTypes() error {
	s.style = text.NewStyle(s.Env.Options)
	s.style.Delimiter = s.Delimiter
	if err := s.startBlocks(s.Start, text.SampleSize); err != nil {
		return err
	}
	block, err := s.blocks.Next()
	if err != nil {
		return err
	}
	all := format.All(len(s.Names))
	found, err := s.examine(block, all)
	if err != nil {
		return err
	}
	for i := range found.columns {
		s.style.Leaning += found.columns[i].Leaning()
	}
	s.types = make([]text.Type, len(all))
	s.inferred = make([]bool, len(all))
	s.decide(all, found, block.Last)
	return nil
}

func (s *source) decide(columns []int, found findings, inferred bool) {
	for i, col := range columns {
		t := found.columns[i].Decide(s.style)
		if s.Typed(s.Names[col]) {
			t.AsText()
		} else {
			t.WarnOfNullMarks(s.File, s.Names[col])
		}
		s.types[col], s.inferred[col] = t, inferred
		if inferred {
			t.Warn(s.File, s.Names[col])
		}
	}
	s.makeSchema()
}

// Infer implements format.Inferrer.
func (s *source) Infer(columns []int, rows int64) error {
	return s.recovering(func() error {
		if !slices.Contains(s.inferred, false) {
			return nil
		}
		// The pass is made even for no column, as it also decides the encoding and the shape.
		open := slices.DeleteFunc(format.All(len(s.Names)), func(col int) bool {
			_, wanted := slices.BinarySearch(columns, col)
			return s.inferred[col] || columns != nil && !wanted
		})
		found, err := s.infer(open, rows)
		if err == nil {
			s.decide(open, found, true)
		}
		return err
	})
}

// infer examines the columns in so many rows at least, or in all if that is 0.
func (s *source) infer(columns []int, rows int64) (findings, error) {
	total := findings{columns: make([]text.Evidence, len(columns))}
	if err := s.startBlocks(s.Start, text.CachedSize); err != nil {
		return total, err
	}
	next := func() (*text.Block, bool, error) {
		block, err := s.blocks.Next()
		return block, block == nil || block.Last, err
	}
	examine := func(block *text.Block) (findings, error) { return s.examine(block, columns) }
	err := task.Map(s.Env.Run, next, examine, func(found findings) error {
		for i := range total.columns {
			total.columns[i].Merge(&found.columns[i])
		}
		total.rows += found.rows
		if rows > 0 && total.rows >= rows {
			return task.ErrEnough
		}
		return nil
	})
	return total, err
}

func (s *source) NeedsInference(columns []int) bool {
	return slices.ContainsFunc(columns, func(col int) bool { return !s.inferred[col] && s.types[col].NeedsInference() })
}

func (s *source) NamesInferred() bool { return true }

func (s *source) Spelling(col int) cell.Spelling {
	spelling := s.types[col].Spelling
	spelling.Guessed = !s.inferred[col]
	return spelling
}
