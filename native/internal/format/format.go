// Package format defines what a reader is. A Source is an open file, which
// divides into Parts that can be read in parallel, which yield Chunks of rows
// whose columns are decoded only when asked for. Each format has a package below
// this one, and package registry picks among them.
package format

import (
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// Limits on input, far above real use. Past them a file is refused at once.
const (
	MaxColumns     = 100_000
	MaxDepth       = 100
	MaxRecordBytes = 256 << 20
)

// A File is a file to be opened as a Source, which takes it over.
type File struct {
	*store.File
	Env *Env
	// Compression is set for text formats only. Member is the place in a zip archive of the file to read.
	Compression Compression
	Member      int
	// ParquetTypes has a Parquet file read by its own types, whichever Arrow schema its writer has left in it.
	ParquetTypes bool
	// Typed reports whether the user has given a column's type. Text formats leave such a column as text, to be cast.
	Typed func(name string) bool
	// Inferred, unless empty, is what an Inferrer's Inferred returned for these same bytes and options.
	Inferred json.RawMessage
}

// A Source is an open file. It can be scanned any number of times, one at a time.
type Source interface {
	Schema() *arrow.Schema
	// Scan starts a pass. The function that it returns gives the parts in order, and then nil.
	Scan(Request) (next func() (*Part, error), firstRow int64, err error)
	Close()
}

// A Request says what a scan is for.
type Request struct {
	// Columns lists, in ascending order, those that chunks may be asked for.
	Columns []int
	// BatchRows is the most rows that a chunk should have. Zero leaves it to the reader.
	BatchRows int
	// RowBytes is the most that the caller adds to a row. Chunks are cut so that this fits in the budget too.
	RowBytes int64
	// Verbatim asks for Chunk.LoadVerbatim. It is for a caller that writes the rows as Parquet.
	Verbatim bool
	// Transient is set if no batch is made of the chunks, so that small ones cost nothing.
	Transient bool
	// From and To are the rows that are wanted, if To is not zero. A reader passes
	// over as many others as it cheaply can, and reports the row at which it starts.
	From, To int64
	// Near, unless nil, is the map's last locator at or before From.
	Near *Locator
	// Locate asks for Part.Block and Chunk.Offsets.
	Locate bool
}

// A Part is a stretch of a file that one worker reads.
type Part struct {
	// Rows is the number of rows, or -1 if that is known only after reading.
	Rows int64
	// Bytes is the part's share of the file, for progress.
	Bytes int64
	// Size estimates the bytes of its decoded rows. It is zero for a part that should not be joined with others.
	Size int64
	// Last is set if the reader can tell that no part follows.
	Last bool
	// Block is set if the part starts a block that the map should record.
	Block *Locator
	// Fetch, unless nil, reads ahead what Read will need. It is called first, and takes no worker's place.
	Fetch func() error
	// FetchBytes is about what Fetch reads.
	FetchBytes int64
	// Read must be called exactly once, as it frees what the part holds. A chunk is valid only during yield.
	Read func(yield func(*Chunk) error) error
}

// A Locator is the map's record of where a block of rows lies in its file.
type Locator struct {
	Ordinal        int             `json:"ordinal"`
	FirstRow       int64           `json:"first_row"`
	RowCount       int64           `json:"row_count"`
	FirstByte      *int64          `json:"first_byte"`
	TotalByteSize  int64           `json:"total_byte_size"`
	CompressedSize int64           `json:"compressed_size"`
	Columns        []ColumnLocator `json:"columns"`
	// PageIndexed is set if a Parquet row group has a page index.
	PageIndexed bool `json:"page_indexed,omitempty"`
}

// A ColumnLocator places one column chunk of a Parquet row group.
type ColumnLocator struct {
	Path   string            `json:"path"`
	Offset int64             `json:"offset"`
	Length int64             `json:"length"`
	Pages  []json.RawMessage `json:"pages"`
}

// A Summarizer is a Source whose metadata describes its rows.
type Summarizer interface {
	Locators() []Locator
	// Extremes returns an array that holds a column's least and greatest values among
	// others of them, and its count of nulls. It returns nil unless they are known exactly.
	Extremes(column int) (values arrow.ArrayData, nulls int64)
}

// An Inferrer is a Source whose schema is a guess from its first rows. A scan that
// meets a value against the guess fails with ErrGuessedWrong, and never misreads it.
type Inferrer interface {
	// Infer reads on until the types of the columns hold for the first rows rows.
	// The columns are in ascending order. nil stands for all of them, and 0 for all rows. The schema may change.
	Infer(columns []int, rows int64) error
	// NeedsInference reports whether the guess for any of the columns is too weak to start on.
	NeedsInference(columns []int) bool
	// NamesInferred reports whether inferring can no longer add a column.
	NamesInferred() bool
	Spelling(column int) cell.Spelling
	// Inferred returns what File.Inferred needs to open the file with its inferred types.
	Inferred() json.RawMessage
}

// ErrGuessedWrong ends a scan that must be started again after Infer. If it
// comes back after that, the file has changed, and that is what the user is told.
var ErrGuessedWrong = fault.New(fault.Changed, "it changed while it was being read. Try again once it is complete")

// All returns the indices of n columns.
func All(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}
