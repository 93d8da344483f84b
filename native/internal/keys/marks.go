package keys

import (
	"sync/atomic"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
)

// A Source says where one file's bits are in marks, which are a block with a bit for each row of each file.
type Source struct {
	// Word is the first of the file's 64-bit words.
	Word int64 `json:"word"`
	Rows int64 `json:"rows"`
	// Attempt is the one whose keys count, or Dropped.
	Attempt int `json:"attempt"`
}

// Dropped is the Attempt of a file whose keys do not count.
const Dropped = -1

// End returns the word after the file's last.
func (s Source) End() int64 { return s.Word + (s.Rows+63)/64 }

// ReadMarks returns the marks of so many of a file's rows.
func (s Source) ReadMarks(area *spill.Area, marks spill.Block, first int64, rows int) (kernel.Mask, error) {
	var buffer []byte
	defer func() { mem.Put(buffer) }()
	bitmap, err := area.Read(marks, s.Word*8+first/8, (first%8+int64(rows)+7)/8, &buffer)
	if err != nil {
		return kernel.Mask{}, err
	}
	return kernel.FromBitmap(bitmap, int(first%8), rows), nil
}

// A bitmap is marks in memory. Any number of workers may set them at once.
type bitmap struct {
	sources []Source
	words   []uint64 // a block of package mem
}

func newBitmap(sources []Source) bitmap {
	var words int64
	if len(sources) > 0 {
		words = sources[len(sources)-1].End()
	}
	return bitmap{sources, mem.Zeroed[uint64](int(words))}
}

func (b bitmap) place(id RowID) (word *uint64, bit uint64) {
	return &b.words[b.sources[id.file()].Word+id.row()>>6], 1 << (id & 63)
}

func (b bitmap) set(id RowID) { atomic.OrUint64(b.place(id)) }

func (b bitmap) has(id RowID) bool {
	word, bit := b.place(id)
	return *word&bit != 0
}

// include sets the bits that any of the blocks has.
func (b bitmap) include(area *spill.Area, blocks []spill.Block) error {
	const step = 1 << 20
	var buffer []byte
	defer func() { mem.Put(buffer) }()
	for _, block := range blocks {
		for from := int64(0); from < block.Size; from += step {
			data, err := area.Read(block, from, min(step, block.Size-from), &buffer)
			if err != nil {
				return err
			}
			for i, word := range mem.Cast[uint64](data) {
				b.words[from/8+int64(i)] |= word
			}
		}
	}
	return nil
}

// store hands the bits over to the area.
func (b *bitmap) store(area *spill.Area) (spill.Block, error) {
	data := mem.Cast[byte](b.words)
	b.words = nil
	block, err := area.Put(data)
	if err == nil {
		err = area.Flush()
	}
	return block, err
}

func (b *bitmap) release() { mem.Put(b.words) }

// SumOfRows returns a digest of some rows of a chunk. Those of a file's chunks add up to the same, wherever they end.
func SumOfRows(rows kernel.Mask, first int64) (sum uint64) {
	for row := range rows.Ones() {
		sum += mix(uint64(first + int64(row) + 1))
	}
	return sum
}
