// Package avro reads Avro container files, a block per worker, straight into Arrow builders.
package avro

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// Magic starts every Avro file.
const Magic = "Obj\x01"

const syncSize = 16

type source struct {
	format.File
	schema  *arrow.Schema
	columns []datum
	codec   string
	sync    []byte
	start   int64 // of the first block
}

// Open opens an Avro file.
func Open(file format.File) (format.Source, error) {
	s := &source{File: file}
	if string(file.MustRead(make([]byte, len(Magic)), 0)) != Magic {
		return nil, fault.Damaged("it does not start as an Avro file does")
	}
	s.start = int64(len(Magic))
	metadata := s.readMetadata()
	s.codec, s.sync = metadata["avro.codec"], s.bytes(&s.start, syncSize)
	var err error
	s.schema, s.columns, err = parseSchema(metadata["avro.schema"])
	return s, err
}

// readMetadata reads the map in the header. It comes in runs, and one with a negative count also states its size.
func (s *source) readMetadata() map[string]string {
	metadata := map[string]string{}
	for n := s.long(&s.start); n != 0; n = s.long(&s.start) {
		if n < 0 {
			n = -n
			s.long(&s.start)
		}
		for range n {
			key := s.bytes(&s.start, s.long(&s.start))
			metadata[string(key)] = string(s.bytes(&s.start, s.long(&s.start)))
		}
	}
	return metadata
}

// long reads a number at *offset, and advances it.
func (s *source) long(offset *int64) int64 {
	room := max(0, min(binary.MaxVarintLen64, s.Size-*offset))
	value, n := binary.Varint(s.MustRead(make([]byte, room), *offset))
	if n <= 0 {
		panic(fault.Damaged("it is cut off at offset %d", *offset))
	}
	*offset += int64(n)
	return value
}

func (s *source) bytes(offset *int64, size int64) []byte {
	if size < 0 || size > s.Size-*offset {
		panic(fault.Damaged("the block at offset %d is cut off", *offset))
	}
	s.Env.Run.MustFit("one block", size)
	*offset += size
	return s.MustRead(make([]byte, size), *offset-size)
}

func (s *source) Schema() *arrow.Schema { return s.schema }

func (s *source) Close() { s.File.Close() }

type block struct {
	offset, rows int64
	data         []byte
}

// Writers make blocks of some 64 kB, so several go into a part, up to this many bytes.
const partBytes = 512 << 10

func (s *source) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	offset, firstRow := s.start, int64(0)
	if near := request.Near; near != nil && near.FirstByte != nil {
		offset, firstRow = *near.FirstByte, near.FirstRow
	}
	ordinal := 0
	return func() (*format.Part, error) {
		if offset == s.Size {
			return nil, nil
		}
		var blocks []block
		part, start := &format.Part{}, offset
		for offset < s.Size && (blocks == nil || offset-start < partBytes && !request.Locate) {
			b := block{offset: offset}
			b.rows = s.long(&offset)
			b.data = s.bytes(&offset, s.long(&offset))
			if b.rows < 0 || b.rows > 1<<31 || !bytes.Equal(s.bytes(&offset, syncSize), s.sync) {
				return nil, fault.Damaged("the block at offset %d does not end in the file's marker", b.offset)
			}
			blocks, part.Rows = append(blocks, b), part.Rows+b.rows
		}
		part.Bytes = offset - start
		part.Size = 8 * (offset - start)
		part.Last = offset == s.Size
		part.Block = &format.Locator{
			Ordinal:        ordinal,
			FirstByte:      &start,
			TotalByteSize:  part.Bytes,
			CompressedSize: part.Bytes,
		}
		ordinal++
		part.Read = func(yield func(*format.Chunk) error) error { return s.read(blocks, request, yield) }
		return part, nil
	}, firstRow, nil
}

func (s *source) read(blocks []block, request format.Request, yield func(*format.Chunk) error) error {
	builder := array.NewRecordBuilder(s.Env.Run.Heap(), s.schema)
	fields := builder.Fields()
	step := s.Env.ChunkRows(request, 16*int64(len(s.columns)))
	rows, size := 0, 0
	flush := func() error {
		batch := builder.NewRecordBatch()
		defer batch.Release()
		n := rows
		rows, size = 0, 0
		return format.YieldBatch(batch, 0, n, step, column.OwnHeap, yield)
	}
	for _, b := range blocks {
		data, err := s.unpack(b)
		if err != nil {
			return err
		}
		d := newDecoder(data)
		for range b.rows {
			before := len(d.data)
			if err := fault.Guard(func() error { return d.row(s.columns, fields) }); err != nil {
				return b.blame(err)
			}
			rows, size = rows+1, size+before-len(d.data)
			if rows == step || int64(size) > s.Env.ChunkBytes()/4 {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if len(d.data) > 0 {
			return fault.Damaged("the block at offset %d holds more than its %d records", b.offset, b.rows)
		}
	}
	return flush()
}

// unpack returns the records of a block, decompressed.
func (s *source) unpack(b block) (data []byte, err error) {
	err = fault.InLibrary(func() (err error) {
		if data, err = s.decompress(b.data); fault.Is(err, fault.Internal) { // It is the decompressor's own.
			return b.blame(badValue(err.Error()))
		}
		return err
	})
	return data, err
}

// blame says in which block a bad value lies. It leaves any other error as it is.
func (b block) blame(err error) error {
	if _, isBad := errors.AsType[badValue](err); isBad {
		return fault.Damaged("the block at offset %d cannot be read (%v)", b.offset, err)
	}
	return err
}
