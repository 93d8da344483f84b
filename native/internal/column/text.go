package column

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A TextBuilder collects the values of a string or binary array. Its zero value is empty.
type TextBuilder struct {
	ends  []int32 // starts with a zero, once anything is reserved
	bytes []byte
}

// TextsIn returns a builder that takes over two blocks: text, and the offsets of its rows from 0 to its end.
func TextsIn(offsets []int32, text []byte) *TextBuilder { return &TextBuilder{offsets, text} }

// Reserve makes room for more rows and bytes.
func (b *TextBuilder) Reserve(rows, bytes int) {
	if len(b.bytes)+bytes > math.MaxInt32 {
		panic(fault.New(fault.Memory,
			"one batch holds more than 2 GB of text. Lower BASALTIC_RED_MAX_RAM_GB to get smaller ones"))
	}
	if b.ends == nil {
		b.ends = append(mem.Get[int32](rows + 1)[:0], 0)
	}
	b.ends, b.bytes = mem.Grow(b.ends, rows), mem.Grow(b.bytes, bytes)
}

// Append adds a row. A null row is appended as empty text.
func (b *TextBuilder) Append(text []byte) {
	if len(b.ends) == cap(b.ends) || cap(b.bytes)-len(b.bytes)-len(text) < mem.Slack {
		b.Reserve(1, len(text))
	}
	n := len(b.bytes)
	if len(text) <= 16 && cap(text) >= 16 { // One fixed move beats a call for short cells.
		*(*[16]byte)(b.bytes[n : n+16]) = [16]byte(text[:16])
		b.bytes = b.bytes[:n+len(text)]
	} else {
		b.bytes = append(b.bytes, text...)
	}
	b.ends = append(b.ends, int32(len(b.bytes)))
}

// AppendSpans adds a row for each span of data from bounds[i]+gap to bounds[i+1]. It is Append without a call per row.
func (b *TextBuilder) AppendSpans(data []byte, bounds []int32, gap int32) {
	rows := len(bounds) - 1
	b.Reserve(rows, int(bounds[rows]-bounds[0]-gap*int32(rows)))
	b.ends = b.ends[:len(b.ends)+rows]
	b.bytes = kernel.JoinSpans(b.bytes, b.ends[len(b.ends)-rows:], data, bounds, int(gap))
}

// Spread moves the rows so far to those of valid, in order, and leaves the others empty.
func (b *TextBuilder) Spread(valid kernel.Mask) {
	b.Reserve(0, 0)
	dense, ends := b.ends, mem.Get[int32](valid.Rows()+1)
	defer mem.Put(dense)
	b.ends, ends[0] = ends, 0

	done, row := 0, 0
	for from, to := range valid.Runs() {
		kernel.Fill(ends[row+1:from+1], dense[done])
		done += copy(ends[from+1:to+1], dense[done+1:])
		row = to
	}
	kernel.Fill(ends[row+1:], dense[done])
}

// Rows returns the number of rows so far.
func (b *TextBuilder) Rows() int { return max(0, len(b.ends)-1) }

// Release frees what Finish has not taken.
func (b *TextBuilder) Release() {
	mem.Put(b.ends)
	mem.Put(b.bytes)
	*b = TextBuilder{}
}

// Finish returns the rows as an array of type t, and empties the builder.
func (b *TextBuilder) Finish(t arrow.DataType, valid kernel.Mask) arrow.ArrayData {
	b.Reserve(0, 0)
	defer b.Release()
	var index *memory.Buffer
	rows := b.Rows()
	switch {
	case isView(Storage(t)):
		index = mem.Buffer(b.views())
	case hasLargeOffsets(t):
		wide := mem.Get[int64](len(b.ends))
		for i, end := range b.ends {
			wide[i] = int64(end)
		}
		index = mem.Buffer(wide)
	default:
		index, b.ends = mem.Buffer(b.ends), nil
	}
	bytes := mem.Buffer(b.bytes)
	b.bytes = nil
	return assemble(t, rows, valid, []*memory.Buffer{index, bytes})
}

func (b *TextBuilder) views() []view {
	views := mem.Zeroed[view](b.Rows())
	for i := range views {
		text := b.bytes[b.ends[i]:b.ends[i+1]]
		binary.LittleEndian.PutUint32(views[i][:], uint32(len(text)))
		if len(text) <= maxInline {
			copy(views[i][4:], text)
		} else {
			copy(views[i][4:8], text)
			binary.LittleEndian.PutUint32(views[i][12:], uint32(b.ends[i]))
		}
	}
	return views
}

// NewTexts makes a string or binary array with the text of each row that valid allows.
func NewTexts(t arrow.DataType, rows int, valid kernel.Mask, text func(row int) []byte) arrow.ArrayData {
	var b TextBuilder
	defer b.Release()
	b.Reserve(rows, 0)
	for row := range rows {
		if valid.Allows(row) {
			b.Append(text(row))
		} else {
			b.Append(nil)
		}
	}
	return b.Finish(t, valid)
}
