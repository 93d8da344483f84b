// Package ipc reads Arrow IPC, in file and in stream form. arrow-go decodes whole
// batches. Flat uncompressed ones are instead read in place, a column and a
// stretch of rows at a time, so they may be larger than the RAM budget.
package ipc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
	"basalticred/native/internal/store"
)

const magic = "ARROW1"

// Sniff reports whether a file that starts with head is Arrow IPC or Feather.
func Sniff(head string) bool {
	return len(head) >= 8 && (head[:6] == magic || head[:4] == "FEA1" || head[:4] == "\xff\xff\xff\xff")
}

// A batch is the place of a stored record batch.
type batch struct {
	offset     int64 // of its message
	body       int64
	rows       int64
	size       int64 // of its body
	compressed bool
	// header is absent unless it is kept to save a request.
	header table
}

type source struct {
	format.File
	loan      *format.Loan // to arrow-go
	schema    *arrow.Schema
	batches   []batch
	bigEndian bool
	views     *viewCounts     // nil until the schema has been checked
	random    *ipc.FileReader // nil for the stream form
	whole     *store.Fetched  // nil unless all of a remote file is kept
	// listBatches must be called before batches is used.
	listBatches func()
}

func newSource(file format.File) *source {
	return &source{File: file, loan: format.Lend(file, file.Size)}
}

// Open opens an IPC or Feather file.
func Open(file format.File) (format.Source, error) {
	s := newSource(file)
	switch head := string(file.MustRead(make([]byte, 8), 0)); {
	case head[:4] == "FEA1":
		return hosted.OpenFile(file, hosted.Feather)
	case head[:6] == magic:
		defer s.fetchTail().Release()
		footer := s.footer()
		s.inspectBlocks(footer, footerDictionaries)
		s.whenNeeded(func() { s.readBatches(footer) })
		if err := s.openFileForm(); err != nil {
			return nil, err
		}
		return s, nil
	}
	second, ended := s.inspect(0)
	s.whenNeeded(func() { s.walkStream(second, ended) })
	reader, err := s.stream()
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	s.schema = reader.Schema()
	return s, nil
}

// whenNeeded puts off listing the batches of a remote file, as a call may open it only for its schema.
func (s *source) whenNeeded(list func()) {
	if s.listBatches = sync.OnceFunc(list); !s.IsFar() {
		s.listBatches()
	}
}

// openFileForm has arrow-go read the footer and the dictionaries, which must have been checked.
func (s *source) openFileForm() error {
	return s.loan.Decode(func() (err error) {
		if s.random, err = ipc.NewFileReader(s.loan.Reader(), s.options()...); err == nil {
			s.schema = s.random.Schema()
		}
		return err
	})
}

func (s *source) options() []ipc.Option {
	return []ipc.Option{
		ipc.WithAllocator(s.Env.Run.Heap()),
		ipc.WithBodySizeLimit(s.Size),
		ipc.WithMetadataSizeLimit(s.Size),
		ipc.WithEnsureNativeEndian(true),
	}
}

// stream returns arrow-go's reader of the stream form, which has read the schema.
func (s *source) stream() (reader *ipc.Reader, err error) {
	err = s.loan.Decode(func() (err error) {
		reader, err = ipc.NewReader(bufio.NewReader(s.loan.Reader()), s.options()...)
		return err
	})
	return reader, err
}

func (s *source) u32(offset int64) int64 {
	return int64(binary.LittleEndian.Uint32(s.MustRead(make([]byte, 4), offset)))
}

func (s *source) metadata(offset, size int64) table {
	if offset < 0 || offset+size > s.Size {
		panic(fault.Damaged("the metadata at offset %d runs past the end", offset))
	}
	s.Env.Run.MustFit("its metadata", size)
	return root(s.MustRead(make([]byte, size), offset))
}

// message reads the metadata at offset, and returns where its body starts. The table is absent at the end of a stream.
func (s *source) message(offset int64) (message table, body int64) {
	size := s.u32(offset)
	if size == continuation {
		offset += 4
		size = s.u32(offset)
	}
	body = offset + 4 + size
	if size == 0 {
		return table{}, body
	}
	message = s.metadata(offset+4, size)
	if length := message.longField(messageBodyLength); length < 0 || length > s.Size-body {
		panic(fault.Damaged("the batch at offset %d is cut off", offset))
	}
	return message, body
}

// inspect checks the message at offset and records it. It returns where the next one starts, and
// whether this is instead the mark that ends a stream.
func (s *source) inspect(offset int64) (next int64, ended bool) {
	message, body := s.message(offset)
	if message.pos == 0 {
		return body, true
	}
	message.vector(messageMetadata, 4)
	header := message.child(messageHeader)
	size := message.longField(messageBodyLength)
	switch kind := message.byteField(messageKind); {
	case kind == kindSchema && s.views == nil:
		s.adopt(header)
	case kind == kindDictionary && s.views != nil:
		s.checkBatch(header.child(dictionaryData), s.views.dictionaries[header.longField(dictionaryID)])
	case kind == kindBatch && s.views != nil:
		s.checkBatch(header, s.views.batch)
		b := batch{offset: offset, body: body, rows: header.longField(batchRows), size: size}
		if b.compressed = header.field(batchCodec) != 0; s.IsFar() && size >= largeBatch {
			b.header = header
		}
		s.batches = append(s.batches, b)
	default:
		panic(fault.Damaged("the message at offset %d is out of place", offset))
	}
	return body + size, false
}

func (s *source) headerOf(b batch) table {
	if b.header.pos != 0 {
		return b.header
	}
	message, _ := s.message(b.offset)
	return message.child(messageHeader)
}

// inspectNext is inspect for a stream.
func (s *source) inspectNext(offset int64) (next int64, ended bool) {
	defer s.fetchNextHeader(offset).Release()
	return s.inspect(offset)
}

func (s *source) adopt(schema table) {
	s.views = checkSchema(schema)
	s.bigEndian = schema.byteField(schemaEndianness) != 0
}

// walkStream inspects the messages from offset on, and checks that nothing follows the last.
func (s *source) walkStream(offset int64, ended bool) {
	for !ended && offset < s.Size {
		offset, ended = s.inspectNext(offset)
	}
	// Zeros are padding. Anything else is a second stream, or what followed a length that was wiped.
	const sample = 4096
	rest := s.MustRead(make([]byte, min(s.Size-offset, sample+1)), offset)
	if len(rest) > sample || len(bytes.Trim(rest, "\x00")) > 0 {
		panic(fault.Damaged("its stream ends at offset %d, but more follows", offset))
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
	s.adopt(footer.child(footerSchema))
	return footer
}

// A footer has a block for each batch: the offset of its message, the length of its header, and that of its body.
const blockSize = 24

// inspectBlocks inspects those of one of the footer's lists, and returns their number.
func (s *source) inspectBlocks(footer table, list int) int {
	start, n := footer.vector(list, blockSize)
	for i := range n {
		if _, ended := s.inspect(footer.i64(start + i*blockSize)); ended {
			panic(fault.Damaged("its footer lists a batch that is not there"))
		}
	}
	return n
}

func (s *source) readBatches(footer table) {
	defer s.fetchHeaders(footer).Release()
	if n := s.inspectBlocks(footer, footerBatches); len(s.batches) != n {
		panic(fault.Damaged("its footer lists %d batches, but it has %d", n, len(s.batches)))
	}
}

func (s *source) Schema() *arrow.Schema { return s.schema }

// Rows returns the number of rows.
func (s *source) Rows() (rows int64) {
	s.listBatches()
	for _, b := range s.batches {
		rows += b.rows
	}
	return rows
}

func (s *source) Close() {
	s.whole.Release()
	s.File.Close()
}

func (s *source) Locators() []format.Locator {
	s.listBatches()
	locators, row := []format.Locator{}, int64(0)
	for i, b := range s.batches {
		locators = append(locators, format.Locator{Ordinal: i, FirstRow: row, RowCount: b.rows})
		row += b.rows
	}
	return locators
}

func (s *source) Extremes(int) (arrow.ArrayData, int64) { return nil, 0 }
