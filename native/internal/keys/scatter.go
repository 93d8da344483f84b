package keys

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
)

// A key's partition is the top of its hash.
const (
	partitionBits = 10
	Partitions    = 1 << partitionBits
)

// A RowID names a row of one attempt at a file. Its order is that of files, and then of rows.
type RowID uint64

const rowBits = 40

// MaxFiles is the number of files that a RowID can tell apart.
const MaxFiles = 1 << (63 - rowBits)

// NewRowID takes the number of an attempt, which is 0 or 1.
func NewRowID(file, attempt int, row int64) RowID {
	return RowID(file<<1|attempt)<<rowBits | RowID(row)
}

func (id RowID) file() int    { return int(id >> (rowBits + 1)) }
func (id RowID) attempt() int { return int(id >> rowBits & 1) }
func (id RowID) row() int64   { return int64(id & (1<<rowBits - 1)) }

// A record is a row's key. What its hash does not tell is in its tail: the bytes of the key and those of
// the order, each after its length. Keys that are one word go without, unless they have an order.
type record struct {
	hash uint64
	id   RowID
}

const recordSize = 16

// noTail is the tail of a record that has none.
var noTail = []byte{0, 0}

// A segment is a block of records, sorted by partition. It starts with an extent per partition. Each partition then
// has its records, and after them their tails.
type extent struct{ start, records, size uint32 }

const indexSize = Partitions * 12

// A Pile is the segments of one key, from any number of scatterers.
type Pile struct {
	Segments []spill.Block `json:"segments"`
	Records  int64         `json:"records"`
	// Sum is a digest of the keys that does not depend on their order.
	Sum uint64 `json:"sum"`
}

// Merge adds another pile.
func (p *Pile) Merge(other Pile) {
	p.Segments = append(p.Segments, other.Segments...)
	p.Records += other.Records
	p.Sum += other.Sum
}

// Size returns the bytes that the pile takes up.
func (p *Pile) Size() (size int64) {
	for _, segment := range p.Segments {
		size += segment.Size
	}
	return size
}

// A Scatterer makes a pile. Any number of workers may add to it at once.
type Scatterer struct {
	area        *spill.Area
	segmentSize int
	plain       bool

	mu   sync.Mutex
	idle []*batch
	pile Pile
}

// NewScatterer returns a scatterer that takes about so many bytes for each worker. plain turns off its fast path.
func NewScatterer(area *spill.Area, bytesPerWorker int64, plain bool) *Scatterer {
	return &Scatterer{area: area, segmentSize: int(min(max(bytesPerWorker/4, 64<<10), 8<<20)), plain: plain}
}

// A batch holds records in the order in which they came, until there are enough for a segment.
type batch struct {
	records []record
	// tails and their sizes are empty for as long as no record has had one. They are on the Go heap.
	tails []byte
	sizes []uint32
}

func (b *batch) size() int { return len(b.records)*recordSize + len(b.tails) }

// Add takes the keys of the wanted rows of a chunk, whose first row is first.
func (s *Scatterer) Add(values Values, wanted kernel.Mask, first RowID) error {
	b := s.take()
	defer s.giveBack(b)
	var integers [][]int64
	if values.Order == nil && !s.plain {
		integers = values.integers()
	}

	for w, word := range wanted.Words() {
		b.records = mem.Grow(b.records, 64)
		if integers != nil && len(b.tails) == 0 {
			word = b.addPacked(integers, w<<6, word, first)
		}
		for ; word != 0; word &= word - 1 {
			row := w<<6 | bits.TrailingZeros64(word)
			b.add(&values, row, first+RowID(row))
		}
		if b.size() >= s.segmentSize {
			if err := s.flush(b); err != nil {
				return err
			}
		}
	}
	return nil
}

// addPacked adds the rows of a mask's word, which starts at the row base, until one does not fit. It returns the rest.
func (b *batch) addPacked(integers [][]int64, base int, rows uint64, first RowID) uint64 {
	records := b.records
	if len(integers) == 1 {
		for column := integers[0]; rows != 0; rows &= rows - 1 {
			row := base | bits.TrailingZeros64(rows)
			records = append(records, record{mix(uint64(column[row])), first + RowID(row)})
		}
	}
	for ; rows != 0; rows &= rows - 1 {
		row := base | bits.TrailingZeros64(rows)
		word, fits := pack(integers, row)
		if !fits {
			break
		}
		records = append(records, record{mix(word), first + RowID(row)})
	}
	b.records = records
	return rows
}

func (b *batch) add(values *Values, row int, id RowID) {
	start := len(b.tails)
	hash, tails := values.identify(append(b.tails, 0), row)
	tails = sizeFrom(tails, start)
	order := len(tails)
	tails = append(tails, 0)
	for i := range values.Order {
		tails = values.Order[i].append(tails, row)
	}
	tails = sizeFrom(tails, order)

	size := len(tails) - start
	switch {
	case start > 0:
		b.tails, b.sizes = tails, append(b.sizes, uint32(size))
	case size > len(noTail): // It is the first, so the records before it now need one too.
		b.tails = slices.Insert(tails, 0, bytes.Repeat(noTail, len(b.records))...)
		b.sizes = append(slices.Repeat([]uint32{uint32(len(noTail))}, len(b.records)), uint32(size))
	default:
		b.tails = tails[:0]
	}
	b.records = append(b.records, record{hash, id})
}

// sizeFrom puts the length of what follows the byte at start in that byte's place, as appendSized would.
func sizeFrom(data []byte, start int) []byte {
	size := len(data) - start - 1
	if size < 0x80 {
		data[start] = byte(size)
		return data
	}
	return slices.Replace(data, start, start+1, binary.AppendUvarint(nil, uint64(size))...)
}

func (s *Scatterer) take() (b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return &batch{}
	}
	b, s.idle = s.idle[len(s.idle)-1], s.idle[:len(s.idle)-1]
	return b
}

func (s *Scatterer) giveBack(b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, b)
}

func (s *Scatterer) flush(b *batch) error {
	if len(b.records) == 0 {
		return nil
	}
	segment, sum := b.sorted()
	block, err := s.area.Put(segment)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pile.Merge(Pile{[]spill.Block{block}, int64(len(b.records)), sum})
	b.records, b.tails, b.sizes = b.records[:0], b.tails[:0], b.sizes[:0]
	return err
}

func partitionOf(hash uint64) uint64 { return hash >> (64 - partitionBits) }

// sorted returns the batch as a segment, in a block of package mem, and its share of a pile's Sum.
func (b *batch) sorted() (segment []byte, sum uint64) {
	var index [Partitions]extent
	for _, r := range b.records {
		index[partitionOf(r.hash)].records++
		sum += mix(r.hash + 1)
	}
	for i, size := range b.sizes {
		index[partitionOf(b.records[i].hash)].size += size
	}

	var nextRecord, nextTail [Partitions]uint32
	end := uint32(indexSize)
	for p := range index {
		e := &index[p]
		e.start, e.size = end, e.size+e.records*recordSize
		nextRecord[p], nextTail[p] = end/recordSize, end+e.records*recordSize
		end += (e.size + recordSize - 1) &^ (recordSize - 1)
	}

	segment = mem.Get[byte](int(end))
	copy(mem.Cast[extent](segment), index[:])
	records := mem.Cast[record](segment)
	for _, r := range b.records {
		next := &nextRecord[partitionOf(r.hash)]
		records[*next] = r
		*next++
	}
	rest := b.tails
	for i, size := range b.sizes {
		next := &nextTail[partitionOf(b.records[i].hash)]
		copy(segment[*next:], rest[:size])
		*next, rest = *next+size, rest[size:]
	}
	return segment, sum
}

// Finish returns the pile, once nobody adds to it any more.
func (s *Scatterer) Finish() (Pile, error) {
	for _, b := range s.idle {
		if err := s.flush(b); err != nil {
			return Pile{}, err
		}
	}
	return s.pile, s.area.Flush()
}

// Release frees all but the pile.
func (s *Scatterer) Release() {
	for _, b := range s.idle {
		mem.Put(b.records)
	}
	s.idle = nil
}
