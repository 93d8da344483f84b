package format

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/spill"
	"basalticred/native/internal/task"
)

// An Env is what the readers of one call share.
type Env struct {
	Run     *task.Run
	Options Options
	Host    Host
	Scratch *spill.Area
	// DeclaredText reports whether the type that the user has given a column is text. The opener sets it.
	DeclaredText func(name string) bool
	// Plain turns off the fast paths, so that tests can compare them with the general ones.
	Plain bool
	// Memo lets the files of one call share what is costly to work out, such as a schema.
	Memo sync.Map
}

// A Registration is a format that the user added: delimited text, or else a reader in Python.
type Registration struct {
	Delimiter string `json:"delimiter"`
	HasHeader bool   `json:"has_header"`
}

// A Host is Python, which opens what only it can read.
type Host interface {
	// OpenStream opens path with the named reader. If block is not negative, the
	// stream has one batch per stored block, and starts at that block.
	OpenStream(reader, path string, block int) (Stream, error)
	// KeepInput makes the call's own data, and each target that is a stream, give the same rows in the same order
	// each time that it is opened. None of them may have been read.
	KeepInput() error
}

// A Stream delivers the batches of a Host's reader.
type Stream interface {
	Schema() *arrow.Schema
	// Next returns the next batch, which the caller releases, or nil at the end.
	Next() (batch arrow.RecordBatch, last bool, err error)
	Close()
}

// DefaultBatchRows keeps a column's codes in the L2 cache, and batches few enough to hand to Python cheaply.
const DefaultBatchRows = 128 << 10

// ChunkRows returns the number of rows per chunk, for rows of the given size in bytes.
func (e *Env) ChunkRows(r Request, rowSize int64) int {
	rows := DefaultBatchRows
	if r.BatchRows > 0 {
		rows = r.BatchRows
	}
	return int(max(1, min(int64(rows), e.ChunkBytes()/max(1, rowSize))))
}

// ChunkBytes is the most that the columns of one chunk should take up once decoded.
func (e *Env) ChunkBytes() int64 { return StretchBytes(e.Run) }

// StretchBytes is the size by which rows are cut into chunks, parts and row groups. It is at most half of the
// least share that a worker can have. The share itself depends on the cores, and a file's layout must not.
func StretchBytes(run *task.Run) int64 { return min(run.Budget/32, 16<<20) }
