package keys

import (
	"bytes"
	"math/bits"

	"basalticred/native/internal/mem"
)

// A table holds different keys, each with one of its rows. It probes linearly from the low bits of the hash.
type table struct {
	// A slot is 0, or has one more than the index of an entry. Its bits above that are those of the entry's hash,
	// so that other keys are passed without a look at their entries.
	slots   []uint32
	entries []entry
	tails   []byte
}

type entry struct {
	record
	rows int64
	// tail is where the record's tail lies in the table, and room how long it may be. That is 0 if it has none.
	tail, room uint32
}

const (
	entrySize     = 32
	slotsPerEntry = 3 // at least
	// maxTableSize keeps places in a table within 32 bits.
	maxTableSize = 2 << 30
)

// tableSize returns the most bytes that a table takes for so many entries, apart from their tails.
func tableSize(entries int64) int64 { return entries * (entrySize + 2*slotsPerEntry*4) }

func (t *table) size() int64 { return tableSize(int64(len(t.entries))) + int64(len(t.tails)) }

// reset empties the table, and expects so many entries.
func (t *table) reset(expected int) {
	t.entries, t.tails = t.entries[:0], t.tails[:0]
	t.slots = t.slots[:0]
	t.reserve(expected)
}

// reserve makes room for more entries.
func (t *table) reserve(more int) {
	t.entries = mem.Grow(t.entries, more)
	needed := slotsPerEntry * (len(t.entries) + more)
	if needed < len(t.slots) {
		return
	}

	t.slots = mem.Resize(t.slots, 1<<bits.Len(uint(needed)))
	clear(t.slots)
	last := uint64(len(t.slots) - 1)
	for i := range t.entries {
		at := t.entries[i].hash & last
		for t.slots[at] != 0 {
			at = (at + 1) & last
		}
		t.slots[at] = t.label(t.entries[i].hash) | uint32(i+1)
	}
}

// label returns the part of a slot that comes from the hash. An index is always less than the number of slots.
func (t *table) label(hash uint64) uint32 { return uint32(hash) &^ uint32(len(t.slots)-1) }

// probe returns the first slot from at on that is free, or whose label is that of the hash.
func (t *table) probe(hash, at uint64) uint64 {
	last := uint64(len(t.slots) - 1)
	for at &= last; t.slots[at] != 0 && uint64(t.slots[at]^uint32(hash)) > last; {
		at = (at + 1) & last
	}
	return at
}

// find returns a key's entry, or else nil and the slot for it.
func (t *table) find(hash uint64, key []byte) (found *entry, slot uint64) {
	for slot = t.probe(hash, hash); t.slots[slot] != 0; slot = t.probe(hash, slot+1) {
		if e := &t.entries[t.slots[slot]&uint32(len(t.slots)-1)-1]; e.hash == hash {
			if own, _ := splitTail(t.tailOf(e)); bytes.Equal(own, key) {
				return e, slot
			}
		}
	}
	return nil, slot
}

// add makes an entry for a record whose key is new, and otherwise returns the one that is there.
// The room for it must have been reserved.
func (t *table) add(r record, tail []byte) (earlier *entry) {
	slot := t.probe(r.hash, r.hash)
	if t.slots[slot] != 0 {
		key, _ := splitTail(tail)
		if earlier, slot = t.find(r.hash, key); earlier != nil {
			return earlier
		}
	}
	t.entries = append(t.entries, entry{record: r, rows: 1})
	t.slots[slot] = t.label(r.hash) | uint32(len(t.entries))
	if tail != nil {
		t.setTail(&t.entries[len(t.entries)-1], tail)
	}
	return nil
}

func (t *table) tailOf(e *entry) []byte {
	if e.room == 0 {
		return nil
	}
	return t.tails[e.tail:]
}

func (t *table) setTail(e *entry, tail []byte) {
	if len(tail) <= int(e.room) {
		copy(t.tails[e.tail:], tail)
		return
	}
	e.tail, e.room = uint32(len(t.tails)), uint32(len(tail))
	t.tails = mem.Append(t.tails, tail...)
}

func (t *table) release() {
	mem.Put(t.slots)
	mem.Put(t.entries)
	mem.Put(t.tails)
	*t = table{}
}
