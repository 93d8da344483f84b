package publish

import (
	"encoding/binary"
	"hash/crc32"
	"sort"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/store"
)

// A clean file of a contract has no column for the number that a row had in its source, yet the row needs that if it
// ever moves to trash. So the numbers lie between the row groups, where no reader looks, and the stamp says where.
// They are stored as runs: a signed varint for the distance from the end of the run before, and one for the length.

// An Extent is a piece of those bytes.
type Extent struct {
	Offset int64  `json:"offset"`
	Size   int    `json:"size"`
	CRC    uint32 `json:"crc32"`
}

// numberRuns are the numbers of one row group's rows.
type numberRuns struct {
	runs []numberRun
	// isRelative is set while they count from the first row of their stretch of the source.
	isRelative bool
}

type numberRun struct{ from, to int64 }

func (n *numberRuns) add(from, to int64) {
	if last := len(n.runs) - 1; last >= 0 && n.runs[last].to == from {
		n.runs[last].to = to
	} else {
		n.runs = append(n.runs, numberRun{from, to})
	}
}

// addRows takes some rows of a chunk. Without numbers, they count from first.
func (n *numberRuns) addRows(rows kernel.Mask, numbers []int64, first int64) {
	if n.isRelative = numbers == nil; n.isRelative {
		for from, to := range rows.Runs() {
			n.add(first+int64(from), first+int64(to))
		}
		return
	}
	for row := range rows.Ones() {
		n.add(numbers[row], numbers[row]+1)
	}
}

func (n *numberRuns) shift(by int64) {
	for i := range n.runs {
		n.runs[i].from += by
		n.runs[i].to += by
	}
}

// A numberWriter encodes those of one file.
type numberWriter struct {
	end     int64
	pending []byte
	extents []Extent
}

func (w *numberWriter) add(n *numberRuns) {
	for _, run := range n.runs {
		w.pending = binary.AppendVarint(binary.AppendVarint(w.pending, run.from-w.end), run.to-run.from)
		w.end = run.to
	}
}

func (w *numberWriter) flush(file *parquetFile) error {
	if len(w.pending) == 0 {
		return nil
	}
	if err := file.start(); err != nil {
		return err
	}
	offset, err := file.writer.Embed(w.pending)
	w.extents = append(w.extents, Extent{offset, len(w.pending), crc32.ChecksumIEEE(w.pending)})
	w.pending = nil
	return err
}

// Numbers are those of a file's rows. Any number of workers may use them at once.
type Numbers struct {
	encoded []byte
	// marks lets a search start within marksEvery runs of its row.
	marks []numberCursor
}

const marksEvery = 256

// A numberCursor stands before a run: at a byte and a row of the file, and after the end of the run before.
type numberCursor struct{ at, row, end int64 }

// next returns the run and the cursor after it. The run is empty if the bytes are bad.
func (c numberCursor) next(encoded []byte) (numberRun, numberCursor) {
	distance, first := binary.Varint(encoded[c.at:])
	length, second := binary.Varint(encoded[c.at+int64(max(first, 0)):])
	if first <= 0 || second <= 0 {
		return numberRun{}, c
	}
	run := numberRun{c.end + distance, c.end + distance + length}
	return run, numberCursor{c.at + int64(first+second), c.row + length, run.to}
}

var errBadNumbers = fault.Damaged("the numbers that its rows had in their source cannot be read")

// ReadNumbers reads those of a file with so many rows.
func ReadNumbers(file *store.File, extents []Extent, rows int64) (*Numbers, error) {
	n := &Numbers{}
	for _, extent := range extents {
		if extent.Size < 0 || extent.Offset < 0 || int64(len(n.encoded)+extent.Size) > file.Size ||
			extent.Offset > file.Size-int64(extent.Size) {
			return nil, errBadNumbers
		}
		piece := make([]byte, extent.Size)
		if _, err := file.ReadAt(piece, extent.Offset); err != nil {
			return nil, err
		}
		if crc32.ChecksumIEEE(piece) != extent.CRC {
			return nil, errBadNumbers
		}
		n.encoded = append(n.encoded, piece...)
	}
	return n, n.index(rows)
}

func (n *Numbers) index(rows int64) error {
	var cursor numberCursor
	for runs := 0; cursor.at < int64(len(n.encoded)); runs++ {
		if runs%marksEvery == 0 {
			n.marks = append(n.marks, cursor)
		}
		var run numberRun
		if run, cursor = cursor.next(n.encoded); run.from < 0 || run.to <= run.from || cursor.row > rows {
			return errBadNumbers
		}
	}
	if cursor.row != rows {
		return errBadNumbers
	}
	return nil
}

// Of returns the numbers of so many rows of the file, from first on.
func (n *Numbers) Of(first int64, rows int) []int64 {
	cursor := n.marks[sort.Search(len(n.marks), func(i int) bool { return n.marks[i].row > first })-1]
	numbers := make([]int64, 0, rows)
	for len(numbers) < rows {
		run, next := cursor.next(n.encoded)
		if run.to == run.from {
			panic(errBadNumbers)
		}
		for number := run.from + max(0, first-cursor.row); number < run.to && len(numbers) < rows; number++ {
			numbers = append(numbers, number)
		}
		cursor = next
	}
	return numbers
}
