package publish

import (
	"slices"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
)

// A streak is the chunks so far of a source's row group, while all of their rows go to one file. They are judged,
// but not encoded: if the streak lasts to the end of the row group, its pages are copied.
type streak struct {
	file *parquetFile
	// columns holds the chunks' column for each of the file's.
	columns []int
	chunks  []*format.Stored
}

// take is called with each chunk before any of its rows is added to a group. whole is the file that gets all of
// them, or nil. It reports whether the streak has taken care of them.
func (s *streak) take(chunk *format.Chunk, whole *parquetFile, columns []int, into *groups) (bool, error) {
	stored := chunk.Stored
	if stored == nil || whole != s.file {
		if err := s.encode(into); err != nil {
			return false, err
		}
	}
	if s.file == nil {
		if stored == nil || !stored.IsFirst || whole == nil || !canCopyAny(whole, stored, columns) {
			return false, nil
		}
		s.file, s.columns = whole, columns
	}

	if s.chunks = append(s.chunks, stored); !stored.IsLast {
		return true, nil
	}
	return true, s.copy(into)
}

func canCopyAny(file *parquetFile, stored *format.Stored, columns []int) bool {
	for col, source := range columns {
		if file.config.CanCopy(col, stored.Pages(source)) {
			return true
		}
	}
	return false
}

// copy ends a streak that is a whole row group. The columns that cannot be copied are encoded.
func (s *streak) copy(into *groups) error {
	group := s.file.config.NewGroup()
	defer func() { group.Release() }()
	isCopied := make([]bool, len(s.columns))
	err := into.part.run.Spread(len(s.columns), func(col int) error {
		pages := s.chunks[0].Pages(s.columns[col])
		isCopied[col] = s.file.config.CanCopy(col, pages) && group.Copy(col, pages)
		return nil
	})
	if err != nil {
		return err
	}

	others := slices.DeleteFunc(format.All(len(s.columns)), func(col int) bool { return isCopied[col] })
	copied := group.Size()
	for i := 0; i < len(s.chunks) && len(others) > 0; i++ {
		if err := s.add(group, s.chunks[i], others); err != nil {
			return err
		}
		if group.Size()-copied > into.part.limit { // Copied pages cannot be cut into smaller row groups.
			group.Release()
			return s.encode(into)
		}
	}

	if err := into.emitAhead(s.file); err != nil { // Those are the rows before.
		return err
	}
	into.put(s.file, group)
	group = nil
	defer s.reset()
	return into.emitAhead(s.file)
}

// encode ends the streak, if there is one, by encoding its rows after all.
func (s *streak) encode(into *groups) error {
	defer s.reset()
	for _, stored := range s.chunks {
		group := into.of(s.file)
		err := s.add(group, stored, format.All(len(s.columns)))
		if err == nil && group.Size() >= into.part.limit {
			err = into.emitAhead(s.file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *streak) reset() { s.file, s.chunks = nil, nil }

// add reads a chunk again, and gives some of the file's columns to a group.
func (s *streak) add(group *parquet.Group, stored *format.Stored, columns []int) error {
	return stored.Again(func(chunk *format.Chunk) error {
		all := column.All(chunk.Len)
		for _, col := range columns {
			chunk.Lend(s.columns[col], func(v *column.Vector) { group.Add(col, v, all) })
		}
		return nil
	})
}
