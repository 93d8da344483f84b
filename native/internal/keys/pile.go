package keys

import (
	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
)

// A pileReader reads some partitions of a pile. Any number of workers may use it at once.
type pileReader struct {
	area     *spill.Area
	segments []spill.Block
	first    int
	// extents holds those of the partitions from first on, partition by partition.
	extents []extent
}

// openPile prepares to read the partitions in [from, to). The reader must be released, even after an error.
func openPile(area *spill.Area, pile Pile, from, to int) (*pileReader, error) {
	r := &pileReader{area, pile.Segments, from, mem.Get[extent]((to - from) * len(pile.Segments))}
	var buffer []byte
	defer func() { mem.Put(buffer) }()
	for s, segment := range pile.Segments {
		index, err := area.Read(segment, 0, indexSize, &buffer)
		if err != nil {
			return r, err
		}
		for p, e := range mem.Cast[extent](index)[from:to] {
			r.extents[p*len(r.segments)+s] = e
		}
	}
	return r, nil
}

func (r *pileReader) release() { mem.Put(r.extents) }

func (r *pileReader) extentsOf(partition int) []extent {
	return r.extents[(partition-r.first)*len(r.segments):][:len(r.segments)]
}

func (r *pileReader) records(partition int) (n int) {
	for _, e := range r.extentsOf(partition) {
		n += int(e.records)
	}
	return n
}

// each visits the records of a partition, a segment at a time. buffer is as for spill.Area.Read.
func (r *pileReader) each(partition int, buffer *[]byte, visit func([]record, tails) error) error {
	for s, e := range r.extentsOf(partition) {
		if e.records == 0 {
			continue
		}
		data, err := r.area.Read(r.segments[s], int64(e.start), int64(e.size), buffer)
		if err == nil {
			split := int(e.records) * recordSize
			err = visit(mem.Cast[record](data[:split]), data[split:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readAll visits every record of a pile, partition by partition.
func (p *Pile) readAll(area *spill.Area, visit func([]record, tails)) error {
	reader, err := openPile(area, *p, 0, Partitions)
	defer reader.release()
	var buffer []byte
	defer func() { mem.Put(buffer) }()

	for partition := 0; partition < Partitions && err == nil; partition++ {
		err = reader.each(partition, &buffer, func(records []record, t tails) error {
			visit(records, t)
			return nil
		})
	}
	return err
}

// tails are those of a list of records, or empty if none has one.
type tails []byte

// next returns the tail of the next record, or nil if it has none.
func (t *tails) next() []byte {
	if len(*t) == 0 {
		return nil
	}
	return t.cut()
}

func (t *tails) cut() (tail []byte) {
	all := *t
	if key := int(all[0]); key < 0x80 && all[key+1] < 0x80 {
		tail = all[:key+2+int(all[key+1])]
	} else {
		_, rest := cutSized(all)
		_, rest = cutSized(rest)
		tail = all[:len(all)-len(rest)]
	}
	if *t = all[len(tail):]; len(tail) == len(noTail) {
		return nil
	}
	return tail
}

// splitTail takes a tail that may be nil.
func splitTail(tail []byte) (key, order []byte) {
	if tail != nil {
		key, tail = cutSized(tail)
		order, _ = cutSized(tail)
	}
	return key, order
}
