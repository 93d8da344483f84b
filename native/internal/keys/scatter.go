package keys

import (
	"math/bits"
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
// the order, each after its length. Records of plain integers go without tails.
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
	// tails is empty for as long as no record has had one.
	tails []byte
	// scratch is on the Go heap, so that it can be appended to.
	scratch []byte
}

func (b *batch) size() int { return len(b.records)*recordSize + len(b.tails) }

// Add takes the keys of the wanted rows of a chunk, whose first row is first.
func (s *Scatterer) Add(values Values, wanted kernel.Mask, first RowID) error {
	b := s.take()
	defer s.giveBack(b)
	integers := values.integers()
	isBare := integers != nil && values.Order == nil && !s.plain

	for w, word := range wanted.Words() {
		b.records = mem.Grow(b.records, 64)
		if isBare && len(b.tails) == 0 {
			for ; word != 0; word &= word - 1 {
				row := w<<6 | bits.TrailingZeros64(word)
				b.records = append(b.records, record{mix(uint64(integers[row])), first + RowID(row)})
			}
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

func (b *batch) add(values *Values, row int, id RowID) {
	hash, encoded := values.identify(b.scratch[:0], row)
	keySize := len(encoded)
	for i := range values.Order {
		encoded = values.Order[i].append(encoded, row)
	}
	b.scratch = encoded

	if len(encoded) > 0 && len(b.tails) == 0 {
		b.tails = mem.Resize(b.tails, len(noTail)*len(b.records))
		clear(b.tails)
	}
	if len(encoded) > 0 || len(b.tails) > 0 {
		const lengths = 20
		b.tails = mem.Grow(b.tails, len(encoded)+lengths)
		b.tails = appendSized(appendSized(b.tails, encoded[:keySize]), encoded[keySize:])
	}
	b.records = append(b.records, record{hash, id})
}

// cutTail returns the first tail of several.
func cutTail(tails []byte) (tail, rest []byte) {
	_, rest = cutSized(tails)
	_, rest = cutSized(rest)
	return tails[:len(tails)-len(rest)], rest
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
	b.records, b.tails = b.records[:0], b.tails[:0]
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
	for i, rest := 0, b.tails; len(rest) > 0; i++ {
		var tail []byte
		tail, rest = cutTail(rest)
		index[partitionOf(b.records[i].hash)].size += uint32(len(tail))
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
	for i, rest := 0, b.tails; len(rest) > 0; i++ {
		var tail []byte
		tail, rest = cutTail(rest)
		next := &nextTail[partitionOf(b.records[i].hash)]
		*next += uint32(copy(segment[*next:], tail))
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
		mem.Put(b.tails)
	}
	s.idle = nil
}
