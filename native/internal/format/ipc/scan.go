package ipc

import (
	"cmp"
	"encoding/binary"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

func (s *source) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	s.listBatches()
	flat := s.newFlatReader(request.Columns)
	index, done := 0, request.From // the current batch, and its rows that are passed over or in a part
	for ; index < len(s.batches) && done >= s.batches[index].rows && request.From > 0; index++ {
		done -= s.batches[index].rows
	}

	fetch := s.fetcher()
	return func() (_ *format.Part, err error) {
		if index == len(s.batches) {
			return nil, nil
		}
		b, from := s.batches[index], done
		var part *format.Part
		if flat != nil && !b.compressed {
			rowSize := b.size / max(1, b.rows)
			part = flat.part(b, from, min(b.rows-from, int64(s.Env.ChunkRows(request, rowSize))), request)
			part.Size = part.Rows*rowSize + 1
		} else if part, err = s.wholePart(index, from, request, fetch); err != nil {
			return nil, err
		}

		done += part.Rows
		if done == b.rows {
			index, done = index+1, 0
		}
		part.Bytes = part.Rows * (b.size / max(1, b.rows))
		part.Last = index == len(s.batches)
		return part, nil
	}, request.From, nil
}

// wholePart returns the part for a batch that arrow-go decodes.
func (s *source) wholePart(
	index int, from int64, request format.Request, fetch func(int) (loader, error),
) (part *format.Part, err error) {
	b := s.batches[index]
	s.Env.Run.MustFit("one record batch", b.size)
	held, unclaim := s.hold(b), func() {}
	release := func() {
		unclaim()
		held.Release()
	}
	defer func() {
		if part == nil {
			release()
		}
	}()

	unpacked := s.unpackedSize(b)
	unclaim = s.Env.Run.Claim(unpacked)
	load, err := fetch(index)
	if err != nil {
		return nil, err
	}
	part = &format.Part{Rows: b.rows - from, Size: (b.rows-from)*(unpacked/max(1, b.rows)) + 1}
	if held != nil {
		part.FetchBytes = b.size
	}
	part.Read = func(yield func(*format.Chunk) error) error {
		defer release()
		return s.readWhole(load, b, from, request, yield)
	}
	return part, nil
}

// unpackedSize returns the bytes of a batch's buffers once they are decompressed.
func (s *source) unpackedSize(b batch) (size int64) {
	if !b.compressed {
		return b.size
	}
	header := s.headerOf(b)
	list, n := header.vector(batchBuffers, 16)
	for i := range n {
		offset, length := header.i64(list+16*i), header.i64(list+16*i+8)
		if length < 8 {
			continue
		}
		// Each starts with its size, or with -1 if it is stored as it is.
		declared := int64(binary.LittleEndian.Uint64(s.MustRead(make([]byte, 8), b.body+offset)))
		size += min(max(declared, length), 1<<40)
	}
	if size > format.MostExpanded(b.size) {
		s.Env.Run.MustFit("one record batch", size)
	}
	return size
}

type loader func() (arrow.RecordBatch, error)

// fetcher returns a function that prepares to load batches, in ascending order. Only the file form loads in parallel.
func (s *source) fetcher() func(index int) (loader, error) {
	var reader *ipc.Reader
	position := 0
	return func(index int) (_ loader, err error) {
		if s.random != nil {
			return func() (arrow.RecordBatch, error) { return s.batchAt(index) }, nil
		}
		if reader == nil {
			if reader, err = s.stream(); err != nil {
				return nil, err
			}
		}
		for ; position <= index; position++ {
			if err := s.advance(reader); err != nil {
				return nil, err
			}
		}
		stored := reader.RecordBatch()
		stored.Retain()
		return func() (arrow.RecordBatch, error) { return stored, nil }, nil
	}
}

// batchAt decodes a batch of the file form.
func (s *source) batchAt(index int) (stored arrow.RecordBatch, err error) {
	err = s.loan.Decode(func() (err error) {
		stored, err = s.random.RecordBatchAt(index)
		return err
	})
	return stored, err
}

// advance decodes the next batch of the stream form, which is known to have one.
func (s *source) advance(reader *ipc.Reader) error {
	return s.loan.Decode(func() error {
		if reader.Next() {
			return nil
		}
		return cmp.Or(reader.Err(), io.ErrUnexpectedEOF)
	})
}

func (s *source) readWhole(
	load loader,
	b batch,
	from int64,
	request format.Request,
	yield func(*format.Chunk) error,
) error {
	stored, err := load()
	if err != nil {
		return err
	}
	defer stored.Release()
	for i, values := range stored.Columns() {
		if int64(values.Len()) != b.rows {
			return fault.Damaged("column %q has %d rows in a batch of %d", stored.ColumnName(i), values.Len(), b.rows)
		}
	}
	checked, err := validated(stored, request.Columns)
	if err != nil {
		return err
	}
	var size int64 // Only a column that has been checked is safe to measure.
	for _, i := range request.Columns {
		size += column.Footprint(checked.Column(i).Data())
	}
	step := s.Env.ChunkRows(request, size/max(1, b.rows))
	return format.YieldBatch(checked, int(from), int(b.rows), step, column.OwnHeap, yield)
}
