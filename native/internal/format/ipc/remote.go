package ipc

import (
	"basalticred/native/internal/store"
)

// Opening a file takes the header of every batch, and these lie all over it. In an object store, a batch of this
// size is worth requests of its own: one for its header, and later those for its wanted columns. Smaller ones
// are passed through in sequence, which is once if the file can be kept in memory, and otherwise twice.
const largeBatch = 256 << 10

// A header is rarely longer than the last one by more than this.
const headerSlack = 256

func must(fetched *store.Fetched, err error) *store.Fetched {
	if err != nil {
		panic(err)
	}
	return fetched
}

// keepWhole fetches all of a remote file, if that is small beside the budget.
func (s *source) keepWhole() {
	if s.IsFar() && s.Size <= s.Env.Run.Budget/16 {
		s.whole = must(s.Fetch([]store.Range{{End: s.Size}}))
	}
}

// fetchTail prepares for reading the footer, which goes backwards.
func (s *source) fetchTail() *store.Fetched {
	if !s.IsFar() {
		return nil
	}
	return must(s.Fetch([]store.Range{{Start: s.Size - 64<<10, End: s.Size}}))
}

// fetchHeaders prepares for inspecting the blocks that a footer lists.
func (s *source) fetchHeaders(footer table) *store.Fetched {
	if !s.IsFar() {
		return nil
	}
	start, n := footer.vector(footerBatches, blockSize)
	if s.Size < int64(n)*largeBatch {
		s.keepWhole()
		return nil
	}
	headers := make([]store.Range, n)
	for i := range headers {
		offset := footer.i64(start + i*blockSize)
		headers[i] = store.Range{Start: offset, End: offset + int64(footer.u32(start+i*blockSize+8))}
	}
	return must(s.Fetch(headers))
}

// fetchNextHeader prepares for inspecting what follows the last batch of a stream so far, at offset.
func (s *source) fetchNextHeader(offset int64) *store.Fetched {
	if !s.IsFar() || len(s.batches) == 0 {
		return nil
	}
	last := s.batches[len(s.batches)-1]
	if last.size >= largeBatch {
		return must(s.Fetch([]store.Range{{Start: offset, End: offset + last.body - last.offset + headerSlack}}))
	}
	if len(s.batches) == 1 {
		s.keepWhole()
	}
	return nil
}

// hold takes a batch out of the sequence in which a remote file is read, so that its parts can be read in any order.
func (s *source) hold(b batch) *store.Fetched {
	if !s.IsFar() {
		return nil
	}
	return must(s.Hold(store.Range{Start: b.offset, End: b.body + b.size}))
}

// A columnFetch holds what some rows of a large batch have in the wanted columns.
type columnFetch struct {
	stretch
	columns []int
	// Where the text of a part of a batch lies shows only in its offsets, so it takes a second round.
	fixed, texts *store.Fetched
}

func (f *columnFetch) fetch() (err error) {
	isWhole := int64(f.rows) == f.batch.rows
	var fixed, texts []store.Range
	for _, col := range f.columns {
		for buffer := range f.firstBuffer[col+1] - f.firstBuffer[col] {
			if isWhole || buffer < 2 {
				fixed = append(fixed, f.rangeOf(col, buffer, isWhole))
			}
		}
	}
	if f.fixed, err = f.Fetch(fixed); err != nil || isWhole {
		return err
	}

	for _, col := range f.flatReader.texts {
		all := f.rangeOf(col, 2, true)
		first, last := f.offsets(col, f.from, 1)[0], f.offsets(col, f.from+int64(f.rows), 1)[0]
		texts = append(texts, store.Range{Start: all.Start + first, End: min(all.Start+last, all.End)})
	}
	f.texts, err = f.Fetch(texts)
	return err
}

// rangeOf returns where all of a buffer lies, or else the stretch's part of one whose entries have a fixed size.
func (s stretch) rangeOf(col, buffer int, isWhole bool) store.Range {
	offset, length := s.buffer(col, buffer)
	all := store.Range{Start: s.batch.body + offset, End: s.batch.body + offset + length}
	if isWhole {
		return all
	}
	bits := int64(max(1, 8*s.schema.Field(col).Type.Layout().Buffers[buffer].ByteWidth))
	end := ((s.from+int64(s.rows)+1)*bits + 7) / 8 // There is one more offset than there are rows.
	return store.Range{Start: all.Start + s.from*bits/8, End: min(all.Start+end, all.End)}
}

func (f *columnFetch) release() {
	f.fixed.Release()
	f.texts.Release()
}
