package text

import (
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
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
	// Plain is as in kernel.Survey, but may be unset because of the text that follows.
	Plain bool
	Last  bool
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

// A Cut returns the length of the whole records at the start of data, which may be 0. plain is as in a Block.
type Cut func(data []byte, plain bool) int

// A Cursor says where reading starts, and how to tell records and lines apart.
type Cursor struct {
	Offset, Lines int64
	Newline       byte
	Size          int
	Cut           Cut
	// Remedy ends the message for a record that never ends.
	Remedy string
}

// Blocks divides a stream. Only this is sequential: it looks for where records end, and no further.
type Blocks struct {
	Cursor
	stream    *Stream
	stretches *stretches
	carry     []byte // the start of the next block
	// newlines and plain tell of all that has been read and not yet handed on.
	newlines int
	plain    bool
	consumed int64
	done     bool
}

// Blocks starts reading at the cursor.
func (s *Stream) Blocks(at Cursor) (*Blocks, error) {
	stretches, err := s.stretches(at)
	if err != nil {
		return nil, err
	}
	return &Blocks{Cursor: at, stream: s, stretches: stretches, plain: true}, nil
}

// Close frees the reader. It does nothing to a nil one.
func (b *Blocks) Close() {
	if b != nil {
		b.stretches.close()
	}
}

// Next returns the next block, or nil at the end. The last block may be empty.
func (b *Blocks) Next() (*Block, error) {
	if b.done {
		return nil, nil
	}
	consumed := b.consumed
	data, cut, err := b.readRecords()
	if err != nil {
		mem.Put(data)
		return nil, err
	}

	b.carry = append(b.carry[:0], data[cut:]...)
	carried, plainCarry := kernel.Survey(b.carry, b.Newline)
	block := &Block{
		Data:     data[:cut],
		Offset:   b.Offset,
		Lines:    b.Lines,
		Newlines: b.newlines - carried,
		Bytes:    b.consumed - consumed,
		Plain:    b.plain,
		Last:     b.done,
	}
	b.newlines, b.plain = carried, plainCarry
	b.Offset += int64(cut)
	b.Lines += int64(block.Newlines)
	return block, nil
}

// readRecords returns a block with the carry and what follows, and the length of the whole records in it.
func (b *Blocks) readRecords() (data []byte, cut int, err error) {
	first := b.read(len(b.carry))
	if first.err != nil {
		return first.block, 0, first.err
	}
	for data = first.after(b.carry); !b.done; {
		if cut = b.Cut(data, b.plain); cut > 0 {
			return data, cut, nil
		}
		// The length doubles between looks, so that a long record takes linear time.
		err = b.checkLength(len(data))
		for enough := 2 * len(data); err == nil && !b.done && len(data)+b.Size <= enough; {
			more := b.read(0)
			if err = more.err; err == nil {
				data = mem.Append(data, more.block[more.room:]...)
			}
			mem.Put(more.block)
		}
		if err != nil {
			return data, 0, err
		}
	}
	if b.stream.Encoding != "" {
		return data, len(TrimEndMark(data)), nil
	}
	return data, len(data), nil
}

func (b *Blocks) read(room int) *stretch {
	next := b.stretches.next(room)
	b.newlines, b.plain = b.newlines+next.newlines, b.plain && next.plain
	b.consumed, b.done = next.consumed, next.atEnd
	return next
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
