package profile

// Looking each number up in a sketch's map was a third of the time that a CSV took. Most repeat at short
// distances, so they are added up in a small table first, and reach the map when another takes their place.

const recentBits = 10

type recent struct {
	sketch *sketch[int64]
	slots  [1 << recentBits]struct{ key, rows int64 }
}

// counterOf returns what stands for s.count over so many entries, and what must be called after the last.
func counterOf[K key](s *sketch[K], entries int) (count func(K, int64), flush func()) {
	words, isOfWords := any(s).(*sketch[int64])
	if !isOfWords || s.Distinct != nil || entries < 4<<recentBits {
		return s.count, func() {}
	}
	r := &recent{sketch: words}
	return any(r.count).(func(K, int64)), r.flush
}

func (r *recent) count(key, rows int64) {
	slot := &r.slots[uint64(key)*0x9e3779b97f4a7c15>>(64-recentBits)]
	if slot.key != key {
		if slot.rows > 0 {
			r.sketch.count(slot.key, slot.rows)
		}
		slot.key, slot.rows = key, 0
	}
	slot.rows += rows
}

func (r *recent) flush() {
	for _, slot := range r.slots {
		if slot.rows > 0 {
			r.sketch.count(slot.key, slot.rows)
		}
	}
}
