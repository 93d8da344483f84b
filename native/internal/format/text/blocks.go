package text

import (
	"bytes"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// A Block is a run of whole records, which one worker parses on its own.
type Block struct {
	// Data is a block of package mem, which the receiver frees.
	Data     []byte
	Offset   int64 // in the stream
	Lines    int64 // before it
	Newlines int   // in it
	Bytes    int64 // of the file, for progress
	Last     bool
}

// Block sizes.
const (
	// batchSize makes batches large enough to be handed on cheaply.
	batchSize = 2 << 20
	// CachedSize keeps more of a block in the cache. With less, workers queue for their turn to
	// read (the benchmark's CSV count).
	CachedSize = 512 << 10
	// SampleSize is how much of a file its dialect and types are first guessed from.
	SampleSize = 64 << 10
)

// BlockSizeFor returns the block size for a scan.
func BlockSizeFor(env *format.Env, request format.Request) int {
	if request.Near != nil && request.To-request.From < 1000 && request.To > 0 {
		return SampleSize
	}
	// A slice must get the blocks that inferring its types has seen, or it might convert rows past them.
	if request.Transient || request.To > 0 {
		return CachedSize
	}
	return int(max(CachedSize, min(batchSize, env.ChunkBytes()/8))) // One-digit cells grow that much with their index.
}

// A Cursor says where reading starts, and how to tell records and lines apart.
type Cursor struct {
	Offset, Lines int64
	Newline       byte
	Size          int
	// Cut returns the length of the whole records at the start of data, which may be 0.
	Cut func(data []byte) int
	// Remedy ends the message for a record that never ends.
	Remedy string
}

// Blocks divides a stream. Only this is sequential: it looks for where records end, and no further.
type Blocks struct {
	Cursor
	stream   *Stream
	reader   *reader
	carry    []byte // the start of the next block
	consumed int64
	done     bool
}

// Blocks starts reading at the cursor.
func (s *Stream) Blocks(at Cursor) (*Blocks, error) {
	r, err := s.open(at.Offset)
	if err != nil {
		return nil, err
	}
	return &Blocks{Cursor: at, stream: s, reader: r}, nil
}

// Close frees the reader. It does nothing to a nil one.
func (b *Blocks) Close() {
	if b != nil {
		b.reader.close()
	}
}

// Next returns the next block, or nil at the end. The last block may be empty.
func (b *Blocks) Next() (*Block, error) {
	if b.done {
		return nil, nil
	}
	data := mem.Append(mem.Get[byte](len(b.carry) + b.Size)[:0], b.carry...)
	cut := 0
	for step := b.Size; cut == 0 && !b.done; step = len(data) {
		data = mem.Grow(data, step)
		n, atEnd, err := fill(b.reader, data[len(data):][:step])
		data, b.done = data[:len(data)+n], atEnd
		if atEnd && b.stream.Encoding != "" {
			data = TrimEndMark(data)
		}
		if atEnd {
			cut = len(data)
		} else if err == nil {
			cut = b.Cut(data)
		}
		if err == nil && cut == 0 {
			err = b.checkLength(len(data))
		}
		if err != nil {
			mem.Put(data)
			return nil, err
		}
	}
	block := &Block{
		Data:   data[:cut],
		Offset: b.Offset,
		Lines:  b.Lines,
		Bytes:  b.reader.consumed() - b.consumed,
		Last:   b.done,
	}
	b.carry = append(b.carry[:0], data[cut:]...)
	b.consumed = b.reader.consumed()
	block.Newlines = bytes.Count(block.Data, []byte{b.Newline})
	b.Offset += int64(cut)
	b.Lines += int64(block.Newlines)
	return block, nil
}

func (b *Blocks) checkLength(size int) error {
	where := b.stream.where(b.Lines+1, b.Offset)
	if size >= format.MaxRecordBytes {
		return fault.New(fault.Unreadable,
			"the record at %s is longer than the limit of %d MB. It may open a quote or bracket that never closes%s",
			where, format.MaxRecordBytes>>20, b.Remedy)
	}
	if int64(size) > b.stream.Env.Run.Limit()/4 {
		err := fault.TooBig("the record at "+where+", which may open a quote that never closes,", 4*int64(size))
		err.Message += b.Remedy
		return err
	}
	return b.stream.Env.Run.Err()
}
