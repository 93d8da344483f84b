package format

import (
	"sync"

	"basalticred/native/internal/task"
)

// A Position is where a chunk lies in its file.
type Position struct {
	// Block is the part's Block, for its first chunk only.
	Block  *Locator
	part   *ticket
	offset int64
}

// Row returns the number of the chunk's first row. In a text file it waits for
// the parts before to be read, so ask as late as possible.
func (p Position) Row() int64 { return p.part.firstRow() + p.offset }

// A ticket passes a part's row count on to the parts after it. rows is set once counted is closed.
type ticket struct {
	rows    int64
	counted chan struct{}

	mu    sync.Mutex
	prev  *ticket // nil once first is known
	first int64
}

func (t *ticket) firstRow() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.prev != nil {
		t.first, t.prev = t.prev.end(), nil
	}
	return t.first
}

// end returns the row after the part's last.
func (t *ticket) end() int64 {
	<-t.counted
	return t.firstRow() + t.rows
}

// Chunks calls visit for each chunk of one part.
type Chunks func(visit func(*Chunk, Position) error) error

// A Scan is one parallel pass over a source.
type Scan[R task.Result] struct {
	Request
	// JoinBelow, unless zero, joins parts until they hold about that many bytes.
	JoinBelow int64
	// Work handles one part, on any worker. It must call chunks exactly once.
	Work func(chunks Chunks, emit func(R) error) error
	// Take receives what Work emits, in the file's order. It may return task.ErrEnough.
	Take func(R) error
}

// PerChunk makes a Work function out of one that handles a chunk.
func PerChunk[R any](work func(*Chunk, Position, func(R) error) error) func(Chunks, func(R) error) error {
	return func(chunks Chunks, emit func(R) error) error {
		return chunks(func(chunk *Chunk, at Position) error { return work(chunk, at, emit) })
	}
}

// Run makes the pass.
func (s Scan[R]) Run(run *task.Run, source Source) error {
	next, err := s.Pieces(run, source)
	if err != nil {
		return err
	}
	return task.Pipeline(run, next, s.Take)
}

// Pieces starts the pass, for a caller that runs the pipeline itself.
func (s Scan[R]) Pieces(run *task.Run, source Source) (task.Next[R], error) {
	next, firstRow, err := source.Scan(s.Request)
	if err != nil {
		return nil, err
	}
	if s.JoinBelow > 0 {
		next = joined(next, s.JoinBelow)
	}
	maxRows := int(max(1, StretchBytes(run)/max(1, s.RowBytes)))
	var latest *ticket
	return func() (*task.Piece[R], bool, error) {
		// A scan for some rows only does not read ahead: what follows them must not matter.
		if s.To > 0 && latest != nil && latest.end() >= s.To {
			return nil, true, nil
		}
		part, err := next()
		if part == nil {
			return nil, true, err
		}

		t := &ticket{counted: make(chan struct{}), prev: latest, first: firstRow}
		latest = t
		if part.Rows >= 0 {
			t.rows = part.Rows
			close(t.counted)
		}
		unclaim := run.ClaimColumns(len(s.Columns))
		work := func(emit func(R) error) error {
			defer unclaim()
			return s.Work(chunksOf(run, part, t, maxRows), emit)
		}
		return &task.Piece[R]{Fetch: part.Fetch, FetchBytes: part.FetchBytes, Work: work}, part.Last, nil
	}, nil
}

// Gather is a Scan whose work gives one small value per part, which take receives in order.
func Gather[T any](run *task.Run, source Source, request Request, work func(Chunks) (T, error), take func(T)) error {
	return Scan[task.Small[T]]{
		Request: request,
		Work: func(chunks Chunks, emit func(task.Small[T]) error) error {
			return task.Yielding(func() (T, error) { return work(chunks) }).Work(emit)
		},
		Take: func(result task.Small[T]) error {
			take(result.Value)
			return nil
		},
	}.Run(run, source)
}

// chunksOf gives the chunks of a part their positions, and cuts those with more than maxRows rows.
func chunksOf(run *task.Run, part *Part, t *ticket, maxRows int) Chunks {
	return func(visit func(*Chunk, Position) error) error {
		at := Position{Block: part.Block, part: t}
		defer func() {
			run.BytesDone.Add(part.Bytes)
			if part.Rows < 0 {
				t.rows = at.offset
				close(t.counted)
			}
		}()
		place := func(chunk *Chunk) error {
			if err := run.Err(); err != nil || chunk.Len == 0 {
				return err
			}
			err := visit(chunk, at)
			at.Block, at.offset = nil, at.offset+int64(chunk.Len)
			return err
		}
		return part.Read(func(chunk *Chunk) (err error) {
			if chunk.Len <= maxRows {
				return place(chunk)
			}
			for from := 0; from < chunk.Len && err == nil; from += maxRows {
				err = chunk.slice(from, min(from+maxRows, chunk.Len)).Yield(place)
			}
			return err
		})
	}
}
