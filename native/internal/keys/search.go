package keys

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/task"
)

// Keep says which of the rows that share a key is not marked. Their order decides first, and then their place.
type Keep int

// The values are the direction in which a row has to lie from the others.
const (
	KeepFirst Keep = -1
	KeepNone  Keep = 0
	KeepLast  Keep = 1
)

// A Search marks the rows of a pile whose key is repeated, or is not among those of the parents.
// It can be sent to a worker as JSON.
type Search struct {
	Pile    Pile     `json:"pile"`
	Sources []Source `json:"sources"`
	// Parents is nil in a search for repeats.
	Parents *Pile `json:"parents"`
	Keep    Keep  `json:"keep"`
	// Excluded holds the marks of rows that take no part.
	Excluded []spill.Block `json:"excluded"`
	// From and To are the partitions to search.
	From int `json:"from"`
	To   int `json:"to"`

	// grouping is set in place of Parents and Keep by a Contest, which decides between the rows itself.
	grouping *grouping
}

// Found is the result of a Search.
type Found struct {
	Marks spill.Block `json:"marks"`
	// Distinct counts the different keys, and Repeats holds the commonest. Neither is set for parents.
	Distinct int64    `json:"distinct"`
	Repeats  []Repeat `json:"repeats"`
}

// A Repeat is a key that several rows have.
type Repeat struct {
	Hash uint64 `json:"hash"`
	Key  []byte `json:"key"`
	Rows int64  `json:"rows"`
	// Row is the first of them, or the one that is kept.
	Row RowID `json:"row"`
}

// mostRepeats is the length of Found.Repeats.
const mostRepeats = 10

func commonerFirst(a, b Repeat) int {
	return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.Row, b.Row))
}

func (f *Found) add(other Found) {
	f.Distinct += other.Distinct
	f.Repeats = append(f.Repeats, other.Repeats...)
	slices.SortFunc(f.Repeats, commonerFirst)
	f.Repeats = f.Repeats[:min(len(f.Repeats), mostRepeats)]
}

// Divide returns searches that cover all partitions between them, and are large enough to be worth a worker.
func (s Search) Divide() (shares []Search) {
	n := int(min(max(s.Pile.Size()>>26, 2), 32))
	for i := range n {
		s.From, s.To = i*Partitions/n, (i+1)*Partitions/n
		shares = append(shares, s)
	}
	return shares
}

// Unite returns the result of a search from those of its shares.
func (s Search) Unite(area *spill.Area, shares []Found) (whole Found, err error) {
	marks := newBitmap(s.Sources)
	defer marks.release()
	for _, share := range shares {
		whole.add(share)
		if err := marks.include(area, []spill.Block{share.Marks}); err != nil {
			return Found{}, err
		}
	}
	whole.Marks, err = marks.store(area)
	return whole, err
}

// searching is what the workers of one search share.
type searching struct {
	Search
	pile, parents   *pileReader
	marks, excluded bitmap
	// isSelective is set if some records of the pile take no part.
	isSelective bool
	// limit is the size past which a table is given up for several smaller ones.
	limit int64
}

// Run does the search.
func (s Search) Run(run *task.Run, area *spill.Area) (found Found, err error) {
	all := &searching{Search: s, marks: newBitmap(s.Sources), limit: min(run.Share()/4, maxTableSize/2)}
	defer all.release()
	if err := all.open(area); err != nil {
		return Found{}, err
	}

	var mu sync.Mutex
	var next atomic.Int64
	err = run.Each(min(run.Workers, int(s.Pile.Records>>14)+1), func(int) error {
		worker := &searcher{searching: all}
		defer worker.release()
		for {
			partition := s.From + int(next.Add(1)-1)
			if partition >= s.To {
				break
			}
			if err := cmp.Or(run.Err(), worker.search(scope{partition, uint64(partition), partitionBits})); err != nil {
				return err
			}
		}
		mu.Lock()
		defer mu.Unlock()
		found.add(worker.found)
		return worker.flushMembers()
	})
	if err == nil {
		found.Marks, err = all.marks.store(area)
	}
	return found, err
}

func (s *searching) open(area *spill.Area) (err error) {
	s.isSelective = slices.ContainsFunc(s.Sources, func(source Source) bool { return source.Attempt != 0 })
	if len(s.Excluded) > 0 {
		s.isSelective, s.excluded = true, newBitmap(s.Sources)
		err = s.excluded.include(area, s.Excluded)
	}
	if err == nil && s.Parents != nil {
		s.parents, err = openPile(area, *s.Parents, s.From, s.To)
	}
	if err == nil {
		s.pile, err = openPile(area, s.Pile, s.From, s.To)
	}
	return err
}

func (s *searching) release() {
	s.marks.release()
	s.excluded.release()
	for _, reader := range []*pileReader{s.pile, s.parents} {
		if reader != nil {
			reader.release()
		}
	}
}

func (s *searching) takesPart(id RowID) bool {
	return s.Sources[id.file()].Attempt == id.attempt() && (s.excluded.words == nil || !s.excluded.has(id))
}

// A scope is the keys of a partition whose hash starts with a prefix of so many bits.
type scope struct {
	partition int
	prefix    uint64
	bits      uint
}

func (s scope) has(hash uint64) bool { return hash>>((64-s.bits)&63) == s.prefix }

// A searcher is one worker of a search.
type searcher struct {
	*searching
	table  table
	buffer []byte
	found  Found
	// members is a block of those that findGroups has not handed to the grouping yet.
	members []byte
}

func (s *searcher) release() {
	s.table.release()
	mem.Put(s.buffer)
	mem.Put(s.members)
}

var errCrowded = errors.New("the table is past its limit")

// search halves a scope until its different keys fit. So a hot key takes no more memory than any other.
// The marks of a search that was given up hold all the same: a row that has lost to one has lost.
func (s *searcher) search(within scope) error {
	if s.pile.records(within.partition) == 0 {
		return nil
	}
	find := s.findRepeats
	if s.parents != nil {
		find = s.findOrphans
	} else if s.grouping != nil {
		find = s.findGroups
	}
	if err := find(within); !errors.Is(err, errCrowded) {
		return err
	}
	for half := range uint64(2) {
		if err := s.search(scope{within.partition, within.prefix<<1 | half, within.bits + 1}); err != nil {
			return err
		}
	}
	return nil
}

// fill empties the table, and has add put a pile's records into it.
func (s *searcher) fill(from *pileReader, within scope, add func([]record, tails)) error {
	s.table.reset(min(from.records(within.partition), int(s.limit/tableSize(1))))
	return from.each(within.partition, &s.buffer, func(records []record, t tails) error {
		// One very long key cannot be divided, and nor can keys with the same hash.
		if s.table.size() > s.limit && len(s.table.entries) > 1 && within.bits < 64 {
			return errCrowded
		}
		s.table.reserve(len(records))
		add(records, t)
		return nil
	})
}

func (s *searcher) findOrphans(within scope) error {
	err := s.fill(s.parents, within, func(records []record, t tails) {
		for _, r := range records {
			if tail := t.next(); within.has(r.hash) {
				s.table.add(r, tail)
			}
		}
	})
	if err != nil {
		return err
	}
	return s.pile.each(within.partition, &s.buffer, func(records []record, t tails) error {
		for _, r := range records {
			if key, _ := splitTail(t.next()); within.has(r.hash) {
				if parent, _ := s.table.find(r.hash, key); parent == nil && s.takesPart(r.id) {
					s.marks.set(r.id)
				}
			}
		}
		return nil
	})
}

func (s *searcher) findRepeats(within scope) error {
	var repeated bool
	err := s.fill(s.pile, within, func(records []record, t tails) {
		for _, r := range records {
			tail := t.next()
			if !within.has(r.hash) || s.isSelective && !s.takesPart(r.id) {
				continue
			}
			if earlier := s.table.add(r, tail); earlier != nil {
				s.contest(earlier, r, tail)
				repeated = true
			}
		}
	})
	if err != nil {
		return err
	}
	s.found.Distinct += int64(len(s.table.entries))
	if repeated {
		s.noteRepeats()
	}
	return nil
}

// contest marks the loser of two rows with one key, and leaves the other in the table.
func (s *searcher) contest(holder *entry, rival record, tail []byte) {
	if holder.rows++; s.Keep == KeepNone {
		if s.marks.set(rival.id); holder.rows == 2 {
			s.marks.set(holder.id)
		}
		holder.id = min(holder.id, rival.id)
		return
	}

	_, holderOrder := splitTail(s.table.tailOf(holder))
	_, rivalOrder := splitTail(tail)
	direction := int(s.Keep)
	if cmp.Or(compareOrders(rivalOrder, holderOrder, direction), direction*cmp.Compare(rival.id, holder.id)) < 0 {
		s.marks.set(rival.id)
		return
	}
	s.marks.set(holder.id)
	holder.id = rival.id
	s.table.setTail(holder, tail)
}

func (s *searcher) noteRepeats() {
	for i := range s.table.entries {
		e, best := &s.table.entries[i], s.found.Repeats
		if e.rows == 1 {
			continue
		}
		repeat := Repeat{Hash: e.hash, Rows: e.rows, Row: e.id}
		if len(best) < mostRepeats || commonerFirst(repeat, best[len(best)-1]) < 0 {
			key, _ := splitTail(s.table.tailOf(e))
			repeat.Key = bytes.Clone(key)
			s.found.add(Found{Repeats: []Repeat{repeat}})
		}
	}
}
