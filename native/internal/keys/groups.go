package keys

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
)

// A grouping numbers the keys that several rows have, and lists those rows as members. Its search marks them all.
type grouping struct {
	area   *spill.Area
	groups atomic.Int64

	mu     sync.Mutex
	blocks []spill.Block // of members
}

// A member is a row's id in eight bytes, the number of its key in four, and its order after that one's length.
type member []byte

const memberHead = 12

func (m member) id() RowID     { return RowID(binary.LittleEndian.Uint64(m)) }
func (m member) group() uint32 { return binary.LittleEndian.Uint32(m[8:]) }

// order also returns the members that follow.
func (m member) order() (order []byte, rest member) { return cutSized(m[memberHead:]) }

func (s *searcher) findGroups(within scope) error {
	takesPart := func(r record) bool { return within.has(r.hash) && (!s.isSelective || s.takesPart(r.id)) }
	var repeated int64
	err := s.fill(s.pile, within, func(records []record, t tails) {
		for _, r := range records {
			if tail := t.next(); takesPart(r) {
				if earlier := s.table.add(r, tail); earlier != nil {
					if earlier.rows++; earlier.rows == 2 {
						earlier.id, repeated = RowID(repeated), repeated+1 // It is now the key's place among these.
					}
				}
			}
		}
	})
	if err != nil || repeated == 0 {
		return err
	}

	first := s.grouping.groups.Add(repeated) - repeated
	return s.pile.each(within.partition, &s.buffer, func(records []record, t tails) error {
		for _, r := range records {
			key, order := splitTail(t.next())
			if !takesPart(r) {
				continue
			}
			if e, _ := s.table.find(r.hash, key); e.rows > 1 {
				s.marks.set(r.id)
				s.addMember(r.id, uint32(first+int64(e.id)), order)
			}
		}
		if len(s.members) < 1<<20 {
			return nil
		}
		return s.flushMembers()
	})
}

func (s *searcher) addMember(id RowID, group uint32, order []byte) {
	s.members = mem.Grow(s.members, memberHead+binary.MaxVarintLen64+len(order))
	s.members = binary.LittleEndian.AppendUint64(s.members, uint64(id))
	s.members = appendSized(binary.LittleEndian.AppendUint32(s.members, group), order)
}

func (s *searcher) flushMembers() error {
	if s.members == nil {
		return nil
	}
	g := s.grouping
	block, err := g.area.Put(s.members)
	s.members = nil

	g.mu.Lock()
	defer g.mu.Unlock()
	g.blocks = append(g.blocks, block)
	return err
}

// gather puts all members in one place, for random access.
func (g *grouping) gather() (member, error) {
	var size int64
	for _, block := range g.blocks {
		size += block.Size
	}
	all := spill.Zeroed[byte](g.area, int(size))[:0]

	var buffer []byte
	defer func() { mem.Put(buffer) }()
	for _, block := range g.blocks {
		data, err := g.area.Read(block, 0, block.Size, &buffer)
		if err != nil {
			return nil, err
		}
		all = append(all, data...)
		g.area.Free(block)
	}
	return all, nil
}
