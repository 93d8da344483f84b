package parquet

import (
	"slices"
	"sync"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
)

// A relay fetches a remote row group that is too large to hold, a leg at a time. Only their headers say where
// pages lie, so listing them all first would fetch the group twice. Instead each part lists its own pages, going
// on from where the part before it has stopped, and holds the bytes that it has passed until it has been read.
type relay struct {
	file    *file
	group   *rowGroup
	columns []int
	tracks  []track // by wanted column
	size    int64   // of their chunks
	last    *leg
}

// A track is how far one column chunk has been listed and fetched. Only the leg that is being fetched touches it.
type track struct {
	lister
	fetched    int64 // the offset of the first byte that no block has
	dictionary *page
	latest     page // which may reach into the next leg
	// blocks has those that the next leg may need.
	blocks []*block
}

// A block is some bytes of a chunk, which the track and any legs share.
type block struct {
	store.Range
	fetched *store.Fetched
	users   atomic.Int32
}

func (b *block) retain() *block {
	b.users.Add(1)
	return b
}

func (b *block) release() {
	if b.users.Add(-1) == 0 {
		b.fetched.Release()
	}
}

// A leg is rows [from, to) of a relay, which one part reads.
type leg struct {
	relay       *relay
	previous    *leg
	from, to    int64
	directories []directory // by the file's column
	blocks      [][]*block  // by wanted column

	once sync.Once
	err  error
}

// newRelay returns nil unless a scan of all of a group's rows in these flat columns needs one.
func (s *source) newRelay(group *rowGroup, columns []int) *relay {
	if !store.IsRemote(s.Path) {
		return nil
	}
	r := &relay{file: s.file, group: group}
	for _, col := range columns {
		if meta := s.meta(group, col); s.hasCursor(col) {
			r.columns, r.size = append(r.columns, col), r.size+meta.size
			r.tracks = append(r.tracks, track{lister: newLister(meta, group.rows), fetched: meta.start})
		}
	}
	if r.size <= s.Env.Run.Budget/remoteGroupShare {
		return nil
	}
	return r
}

// legRows returns the most rows of one leg. Several fit in the room that a run has for fetching.
func (r *relay) legRows() int64 {
	return max(1, int64(float64(r.group.rows)*float64(r.file.Env.Run.Budget/64)/float64(r.size)))
}

func (r *relay) bytesOf(rows int64) int64 {
	return int64(float64(r.size) * float64(rows) / float64(r.group.rows))
}

// next returns the leg that follows the last.
func (r *relay) next(from, to int64, directories []directory) *leg {
	r.last = &leg{relay: r, previous: r.last, from: from, to: to, directories: directories}
	r.last.blocks = make([][]*block, len(r.tracks))
	return r.last
}

// end frees what the tracks hold, once no leg is being fetched.
func (r *relay) end() {
	for i := range r.tracks {
		r.tracks[i].drop(func(*block) bool { return true })
	}
}

// fetch fills in the leg's directories, after those of the legs before it.
func (l *leg) fetch() error {
	l.once.Do(func() {
		if l.previous != nil {
			l.err, l.previous = l.previous.fetch(), nil
		}
		if l.err == nil {
			l.err = fault.Guard(func() error { return l.relay.file.Env.Run.EachRequest(len(l.blocks), l.fetchColumn) })
		}
	})
	return l.err
}

func (l *leg) fetchColumn(i int) error {
	r := l.relay
	t, d := &r.tracks[i], &l.directories[r.columns[i]]
	d.once.Do(func() {}) // It is listed here.
	d.dictionary = t.dictionary
	if t.row > l.from {
		d.pages = append(d.pages, t.latest)
	}
	for t.row < l.to {
		if err := t.advance(r, l.to, d); err != nil {
			return err
		}
	}
	t.dictionary, t.latest = d.dictionary, d.pages[len(d.pages)-1]

	// The leg holds all that has been fetched. The track keeps the dictionary and the latest page, for the next leg.
	for _, b := range t.blocks {
		l.blocks[i] = append(l.blocks[i], b.retain())
	}
	t.drop(func(b *block) bool {
		hasDictionary := t.dictionary != nil && b.Start < t.dictionary.offset+int64(t.dictionary.size)
		return l.to == r.group.rows || b.End <= t.latest.offset && !hasDictionary
	})
	return nil
}

// advance fetches and lists the next page. Any request that this takes is for about as far as the row.
func (t *track) advance(r *relay, row int64, d *directory) error {
	const headerBytes = 4 << 10
	end := t.end(r.file)
	estimate := int64(float64(t.meta.size) * float64(row-t.row) / float64(r.group.rows))
	estimate = t.offset + min(estimate, r.file.Env.Run.Budget/64)
	if err := t.reach(r.file, min(t.offset+headerBytes, end), min(estimate+headerBytes, end)); err != nil {
		return err
	}

	var scratch []byte
	defer func() { mem.Put(scratch) }()
	if err := t.listNext(r.file, &scratch, d); err != nil {
		return err
	}
	return t.reach(r.file, t.offset, min(max(t.offset, estimate)+headerBytes, end))
}

// reach fetches on up to wanted, unless the blocks go as far as needed. Without room, reads go to the store.
func (t *track) reach(f *file, needed, wanted int64) error {
	if t.fetched >= needed {
		return nil
	}
	b := &block{Range: store.Range{Start: t.fetched, End: wanted}}
	fetched, err := f.Fetch([]store.Range{b.Range})
	b.fetched, t.fetched, t.blocks = fetched, b.End, append(t.blocks, b.retain())
	return err
}

func (t *track) drop(isSpent func(*block) bool) {
	t.blocks = slices.DeleteFunc(t.blocks, func(b *block) bool {
		spent := isSpent(b)
		if spent {
			b.release()
		}
		return spent
	})
}

// release does nothing to a nil leg.
func (l *leg) release() {
	if l == nil {
		return
	}
	for _, b := range slices.Concat(l.blocks...) {
		b.release()
	}
	l.blocks = nil
}
