// Package ipc reads Arrow IPC, in file and in stream form. arrow-go decodes whole
// batches. Flat uncompressed ones are instead read in place, a column and a
// stretch of rows at a time, so they may be larger than the RAM budget.
package ipc

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
)

const magic = "ARROW1"

// Sniff reports whether a file that starts with head is Arrow IPC or Feather.
func Sniff(head string) bool {
	return len(head) >= 8 && (head[:6] == magic || head[:4] == "FEA1" || head[:4] == "\xff\xff\xff\xff")
}

// A batch is the place of a stored record batch.
type batch struct {
	offset     int64 // of its message
	rows       int64
	size       int64 // of its body
	compressed bool
}

type source struct {
	format.File
	schema    *arrow.Schema
	batches   []batch
	bigEndian bool
	random    *ipc.FileReader // nil for the stream form
}

// Open opens an IPC or Feather file.
func Open(file format.File) (format.Source, error) {
	s := &source{File: file}
	head := string(file.MustRead(make([]byte, 8), 0))
	if head[:4] == "FEA1" {
		return hosted.OpenFile(file, hosted.Feather)
	}
	if head[:6] != magic {
		s.walkStream()
		reader, err := s.stream()
		if err != nil {
			return nil, err
		}
		defer reader.Release()
		s.schema = reader.Schema()
		return s, nil
	}
	s.readFooter()
	var err error
	if s.random, err = ipc.NewFileReader(file.From(0), s.options()...); err != nil {
		return nil, err
	}
	s.schema = s.random.Schema()
	return s, nil
}

func (s *source) options() []ipc.Option {
	return []ipc.Option{ipc.WithAllocator(s.Env.Heap()), ipc.WithBodySizeLimit(s.Size), ipc.WithMetadataSizeLimit(s.Size), ipc.WithEnsureNativeEndian(true)}
}

func (s *source) stream() (*ipc.Reader, error) {
	return ipc.NewReader(bufio.NewReader(s.From(0)), s.options()...)
}

func (s *source) u32(offset int64) int64 {
	return int64(binary.LittleEndian.Uint32(s.MustRead(make([]byte, 4), offset)))
}

func (s *source) metadata(offset, size int64) table {
	if offset < 0 || offset+size > s.Size {
		panic(fault.Damaged("the metadata at offset %d runs past the end", offset))
	}
	s.Env.MustFit("its metadata", size)
	return root(s.MustRead(make([]byte, size), offset))
}

// message reads the metadata at offset, and returns where its body starts. The table is absent at the end of a stream.
func (s *source) message(offset int64) (message table, body int64) {
	size := s.u32(offset)
	if size == continuation {
		offset += 4
		size = s.u32(offset)
	}
	if body = offset + 4 + size; size == 0 {
		return table{}, body
	}
	message = s.metadata(offset+4, size)
	if length := message.longField(messageBodyLength); length < 0 || length > s.Size-body {
		panic(fault.Damaged("the batch at offset %d is cut off", offset))
	}
	return message, body
}

// inspect checks the message at offset and records it, and returns where the next one starts, or -1.
func (s *source) inspect(offset int64) int64 {
	message, body := s.message(offset)
	if message.pos == 0 {
		return -1
	}
	checkMessage(message)
	header, size := message.child(messageHeader), message.longField(messageBodyLength)
	switch message.byteField(messageKind) {
	case kindSchema:
		s.bigEndian = header.byteField(schemaEndianness) != 0
	case kindBatch:
		rows := header.longField(batchRows)
		if rows < 0 || rows > 1<<32 {
			panic(fault.Damaged("the batch at offset %d declares %d rows", offset, rows))
		}
		s.batches = append(s.batches, batch{offset, rows, size, header.field(batchCodec) != 0})
	}
	return body + size
}

func (s *source) walkStream() {
	for offset := int64(0); offset >= 0 && offset < s.Size; {
		offset = s.inspect(offset)
	}
}

// footer returns the footer of the file form, with its schema checked.
func (s *source) footer() table {
	const tail = 4 + int64(len(magic))
	if string(s.MustRead(make([]byte, len(magic)), s.Size-tail+4)) != magic {
		panic(fault.Damaged("it does not end as an Arrow file does"))
	}
	size := s.u32(s.Size - tail)
	footer := s.metadata(s.Size-tail-size, size)
	checkSchema(footer.child(footerSchema))
	return footer
}

func (s *source) readFooter() {
	footer := s.footer()
	s.bigEndian = footer.child(footerSchema).byteField(schemaEndianness) != 0
	const blockSize = 24
	for _, list := range []int{footerDictionaries, footerBatches} {
		start, n := footer.vector(list, blockSize)
		for i := range n {
			s.inspect(footer.i64(start + i*blockSize))
		}
		if list == footerBatches && len(s.batches) != n {
			panic(fault.Damaged("its footer lists %d batches, but it has %d", n, len(s.batches)))
		}
	}
}

func (s *source) Schema() *arrow.Schema { return s.schema }

func (s *source) Close() { s.File.Close() }

func (s *source) Locators() []format.Locator {
	locators, row := []format.Locator{}, int64(0)
	for i, b := range s.batches {
		locators = append(locators, format.Locator{Ordinal: i, FirstRow: row, RowCount: b.rows})
		row += b.rows
	}
	return locators
}

func (s *source) Extremes(int) (arrow.ArrayData, int64) { return nil, 0 }

func (s *source) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	flat, index, done := s.flatLayout(request.Columns), 0, request.From
	for ; index < len(s.batches) && done >= s.batches[index].rows && request.From > 0; index++ {
		done -= s.batches[index].rows
	}
	fetch := s.fetcher()
	return func() (*format.Part, error) {
		if index == len(s.batches) {
			return nil, nil
		}
		b, from := s.batches[index], done
		rowSize := b.size / max(1, b.rows)
		part := &format.Part{Rows: b.rows - from}
		if flat != nil && !b.compressed {
			part.Rows = min(part.Rows, int64(s.Env.ChunkRows(request, rowSize)))
			part.Read = func(yield func(*format.Chunk) error) error { return flat.read(b, from, from+part.Rows, yield) }
		} else {
			s.Env.MustFit("one record batch", b.size)
			load, err := fetch(index)
			if err != nil {
				return nil, err
			}
			part.Read = func(yield func(*format.Chunk) error) error { return s.readWhole(load, b, from, request, yield) }
		}
		if done += part.Rows; done == b.rows {
			index, done = index+1, 0
		}
		part.Bytes, part.Size, part.Last = part.Rows*rowSize, part.Rows*rowSize+1, index == len(s.batches)
		if b.compressed {
			part.Size *= 8
		}
		return part, nil
	}, request.From, nil
}

type loader func() (arrow.RecordBatch, error)

// fetcher returns a function that prepares to load batches, in ascending order. Only the file form loads in parallel.
func (s *source) fetcher() func(index int) (loader, error) {
	var reader *ipc.Reader
	position := 0
	return func(index int) (_ loader, err error) {
		if s.random != nil {
			return func() (arrow.RecordBatch, error) { return s.random.RecordBatchAt(index) }, nil
		}
		if reader == nil {
			if reader, err = s.stream(); err != nil {
				return nil, err
			}
		}
		for ; position <= index; position++ {
			if !reader.Next() {
				if reader.Err() == nil {
					return nil, io.ErrUnexpectedEOF
				}
				return nil, reader.Err()
			}
		}
		stored := reader.RecordBatch()
		stored.Retain()
		return func() (arrow.RecordBatch, error) { return stored, nil }, nil
	}
}

func (s *source) readWhole(load loader, b batch, from int64, request format.Request, yield func(*format.Chunk) error) error {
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
	for _, i := range request.Columns {
		if err := validate(stored.Column(i).Data()); err != nil {
			return err
		}
	}
	return format.YieldBatch(stored, int(from), int(b.rows), s.Env.ChunkRows(request, format.BatchRowSize(stored)), column.OwnHeap, yield)
}

// validate checks an array in full. arrow-go's reader gives a null array no
// buffers, which its validation refuses, so those are given the one that it expects.
func validate(data arrow.ArrayData) error {
	var mend func(data arrow.ArrayData)
	mend = func(data arrow.ArrayData) {
		if data.DataType().ID() == arrow.NULL && len(data.Buffers()) == 0 {
			data.Reset(arrow.Null, data.Len(), []*memory.Buffer{nil}, nil, data.Len(), 0)
		}
		for _, child := range data.Children() {
			mend(child)
		}
	}
	mend(data)
	values := array.MakeFromData(data)
	defer values.Release()
	return array.ValidateFull(values)
}
