package parquet

import (
	"sync"
	"sync/atomic"

	"basalticred/native/internal/store"
)

// Some old writers left the dictionary's header out of a column chunk's size. It is no longer than this.
const uncountedHeader = 100

// A remote row group is fetched whole if the budget is at least so many times its wanted chunks.
const remoteGroupShare = 10

// A groupFetch holds the wanted column chunks of one row group in memory, for all of the group's parts.
// Read whole, a chunk takes one request, where each of its pages would take two.
type groupFetch struct {
	file   *file
	ranges []store.Range
	size   int64 // of the chunks in ranges
	isHuge bool
	users  atomic.Int32

	once    sync.Once
	fetched *store.Fetched
	err     error
}

// newGroupFetch is for a scan that wants so many of a group's rows. Its first user is the caller.
func (s *source) newGroupFetch(group *rowGroup, columns []int, rows int64) *groupFetch {
	g := &groupFetch{file: s.file}
	g.users.Store(1)

	for _, col := range columns {
		for _, meta := range group.columns[s.columns[col].firstLeaf:s.columns[col].endLeaf] {
			if meta.start < s.Size-int64(len(s.tail)) {
				end := meta.start + meta.size + uncountedHeader
				g.ranges = append(g.ranges, store.Range{Start: meta.start, End: end})
				g.size += meta.size
			}
		}
	}
	// A slice needs only a few of the pages, and a huge group would leave no room for the others.
	limit := s.Env.Run.Budget / 32
	if g.isHuge = g.size > limit; store.IsRemote(s.Path) { // There, reading by pages costs more than waiting for room.
		limit = s.Env.Run.Budget / remoteGroupShare
	}
	if 2*rows < group.rows || g.size > limit {
		g.ranges, g.size = nil, 0
	}
	return g
}

// shareOf returns a part's FetchBytes. The first of a huge group answers for all of it, so that it waits
// until the groups before it have made room.
func (g *groupFetch) shareOf(group *rowGroup, from, rows int64) int64 {
	if g.isHuge && from == 0 {
		return g.size
	}
	return int64(float64(g.size) * float64(rows) / float64(group.rows))
}

// view returns the file as one that reads from the fetched chunks. The first call fetches them.
func (g *groupFetch) view() (*file, error) {
	g.once.Do(func() { g.fetched, g.err = g.file.Fetch(g.ranges) })
	view := *g.file
	view.fetched = g.fetched
	return &view, g.err
}

func (g *groupFetch) retain() *groupFetch {
	g.users.Add(1)
	return g
}

// release frees the chunks once their last user has called it. It does nothing to a nil one.
func (g *groupFetch) release() {
	if g != nil && g.users.Add(-1) == 0 {
		g.fetched.Release()
	}
}

// fetchNext replaces the fetch that the source's scan goes on making parts for.
func (s *source) fetchNext(g *groupFetch) {
	s.fetching.release()
	s.fetching = g
}
