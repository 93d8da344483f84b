package input

import (
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// A Link is the work on one file of a chain.
type Link[R task.Result] struct {
	// Pieces starts it, once the files before have no more.
	Pieces func() (task.Next[R], error)
	// Before is called when all results before the file's have been taken, and After when its own have too.
	Before, After func()
}

// Chain runs the pieces of all files as one pipeline, so that small files keep every worker busy too. Results and
// the first error come in the order of the files. prepare may be called ahead of a file's turn, for several at once.
// It may run pipelines of its own, and so the run must have more than one worker.
func Chain[R task.Result](
	o *Opener, files []target.File, prepare func(i int, t *Table) (Link[R], error), take func(R) error,
) error {
	c := &chain[R]{opener: o, files: files, prepare: prepare, size: o.Run.Budget / 4}
	c.room = semaphore.NewWeighted(c.size)
	defer c.abandon()
	return task.Pipeline(o.Run, c.next, func(result task.Result) error {
		if edge, isEdge := result.(edge); isEdge {
			edge.reached()
			return nil
		}
		return take(result.(R))
	})
}

// An edge stands among the results where a file's start or end.
type edge struct {
	reached func()
	size    int64 // of what that keeps alive
}

func (e edge) Size() int64 { return e.size }
func (edge) Release()      {}

// INVARIANT: files get their room in order, so the next one waits only for those before it.
type chain[R task.Result] struct {
	opener  *Opener
	files   []target.File
	prepare func(i int, t *Table) (Link[R], error)
	// room counts the weight of files from their opening to their last piece's end.
	room *semaphore.Weighted
	size int64

	started int // the files whose turn has come
	columns int // of the latest of them
	current *chained[R]
	ahead   []*chained[R]
}

// A chained is an open file, which the last of its users closes.
type chained[R task.Result] struct {
	Link[R]
	table *Table
	err   error
	ready chan struct{} // closed once the fields above are set

	next    task.Next[R] // nil until its first piece is asked for
	drained bool
	weight  int64
	users   atomic.Int64
}

func (c *chain[R]) next() (_ *task.Piece[task.Result], last bool, err error) {
	file := c.current
	if file == nil {
		if c.started == len(c.files) {
			return nil, true, nil
		}
		if err := c.advance(); err != nil {
			return nil, true, err
		}
		return c.edge(c.current.Before), false, nil
	}

	piece, err := file.nextPiece()
	switch {
	case err != nil:
		return nil, true, err
	case piece != nil:
		return c.using(file, piece), false, nil
	}
	c.current = nil
	c.leave(file)
	return c.edge(file.After), c.started == len(c.files), nil
}

func (f *chained[R]) nextPiece() (piece *task.Piece[R], err error) {
	err = f.table.Guard(func() (err error) {
		if f.next == nil {
			f.next, err = f.Pieces()
		}
		if err == nil && !f.drained {
			piece, f.drained, err = f.next()
		}
		return err
	})
	return piece, err
}

func (c *chain[R]) edge(reached func()) *task.Piece[task.Result] {
	// Its size also keeps the chain from being more than a few files for each worker ahead of a slow taker.
	e := edge{reached, max(int64(c.columns)*task.BytesPerColumn, c.opener.Run.Share()/32)}
	return &task.Piece[task.Result]{Work: func(emit func(task.Result) error) error { return emit(e) }}
}

// advance makes the next file the current one.
func (c *chain[R]) advance() error {
	run := c.opener.Run
	if len(c.ahead) == 0 {
		if err := c.room.Acquire(run.Context, c.nextWeight()); err != nil {
			return err
		}
		c.openNext()
	}
	// Looking ahead starts slowly, as the caller may want no more. Remote files are prefetched, and opened in order.
	for !run.IsWide() && len(c.ahead) <= c.started && c.started+len(c.ahead) < len(c.files) &&
		c.room.TryAcquire(c.nextWeight()) {
		c.openNext()
	}

	file := c.ahead[0]
	c.current, c.ahead, c.started = file, c.ahead[1:], c.started+1
	if <-file.ready; file.err == nil {
		c.columns = file.table.Schema().NumFields()
	}
	return file.err
}

// nextWeight lets no more files be open than there are workers, and a large or wide one only alone.
func (c *chain[R]) nextWeight() int64 {
	file := c.files[c.started+len(c.ahead)]
	weight := max(c.opener.weightOf(file), int64(c.columns)*task.BytesPerColumn, c.size/int64(c.opener.Run.Workers))
	return min(weight, c.size)
}

func (c *chain[R]) openNext() {
	i, file := c.started+len(c.ahead), &chained[R]{ready: make(chan struct{}), weight: c.nextWeight()}
	file.users.Store(1)
	c.ahead = append(c.ahead, file)
	task.Go(func() (err error) {
		if file.table, err = c.opener.Open(c.files[i], nil); err != nil {
			return err
		}
		return file.table.Guard(func() (err error) {
			file.Link, err = c.prepare(i, file.table)
			return err
		})
	}, func(err error) {
		file.err = err
		close(file.ready)
	})
}

// using returns a piece that keeps its file open, and names it in an error.
func (c *chain[R]) using(file *chained[R], piece *task.Piece[R]) *task.Piece[task.Result] {
	file.users.Add(1)
	guarded := &task.Piece[task.Result]{FetchBytes: piece.FetchBytes}
	if piece.Fetch != nil {
		guarded.Fetch = func() error { return file.table.Guard(piece.Fetch) }
	}
	guarded.Work = func(emit func(task.Result) error) error {
		defer c.leave(file)
		return file.table.Guard(func() error { return piece.Work(func(result R) error { return emit(result) }) })
	}
	return guarded
}

func (c *chain[R]) leave(file *chained[R]) {
	if file.users.Add(-1) == 0 {
		defer c.room.Release(file.weight)
		if file.table != nil {
			file.table.Close()
		}
	}
}

// abandon closes the files that a failure has left open.
func (c *chain[R]) abandon() {
	for _, file := range append(c.ahead, c.current) {
		if file != nil {
			<-file.ready
			c.leave(file)
		}
	}
}
