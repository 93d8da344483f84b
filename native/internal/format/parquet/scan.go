package parquet

import (
	"slices"

	"basalticred/native/internal/format"
)

// A row group with more rows than this is divided among workers.
const maxPartRows = 1 << 20

// A scan divides the wanted rows of a file into parts. No part crosses a row group.
type scan struct {
	source  *source
	request format.Request
	// divisible is set if a part can start within a row group, which pqarrow's columns cannot.
	divisible bool

	index int   // of the current row group
	base  int64 // its first row
	// directories list its pages by column, for all of its parts. They are made with the first.
	directories []directory
	relay       *relay // nil unless it needs one

	row, end int64 // the rows of the file that no part has been made for
}

func (s *source) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	sc := &scan{source: s, request: request, end: 1 << 62}
	sc.divisible = !slices.ContainsFunc(request.Columns, func(col int) bool { return !s.isFlat(col) })
	if request.To > 0 {
		sc.end = request.To
	}

	sc.seekGroup(request.From)
	sc.row = sc.base
	if sc.divisible {
		sc.row = request.From
	}
	return sc.next, sc.row, nil
}

// seekGroup moves on to the row group that holds a row of the file, or past the last.
func (sc *scan) seekGroup(row int64) {
	for groups := sc.source.groups; sc.index < len(groups) && sc.base+groups[sc.index].rows <= row; sc.index++ {
		sc.base += groups[sc.index].rows
		sc.directories = nil
	}
}

func (sc *scan) next() (*format.Part, error) {
	s := sc.source
	sc.seekGroup(sc.row)
	if sc.index == len(s.groups) || sc.row >= sc.end {
		return nil, nil
	}
	group := &s.groups[sc.index]
	left := min(sc.base+group.rows, sc.end) - sc.row
	if sc.directories == nil {
		sc.enterGroup(group, left)
	}

	from, rows := sc.row-sc.base, sc.partRows(left)
	r := &partReader{
		source:      s,
		request:     sc.request,
		index:       sc.index,
		group:       group,
		directories: sc.directories,
		from:        from,
		to:          from + rows,
		wanted:      from + left,
	}
	fetchBytes := s.fetching.shareOf(group, from, rows)
	if sc.relay != nil {
		r.directories = make([]directory, len(s.columns))
		r.leg, fetchBytes = sc.relay.next(from, from+rows, r.directories), sc.relay.bytesOf(rows)
	}
	r.unclaim = s.Env.Run.Claim(r.largestPages())
	r.fetch = s.fetching.retain()
	if sc.row += rows; rows == left {
		s.fetchNext(nil)
	}

	share := float64(rows) / float64(group.rows) / float64(len(s.groups))
	last := sc.row == sc.end || sc.index == len(s.groups)-1 && rows == left
	return &format.Part{
		Rows: rows, Bytes: int64(float64(s.Size) * share), Size: r.joinableSize(), Last: last,
		Fetch: r.fetchChunks, FetchBytes: fetchBytes, Read: r.read,
	}, nil
}

// enterGroup decides how a row group is fetched, of which so many rows are wanted.
func (sc *scan) enterGroup(group *rowGroup, rows int64) {
	s := sc.source
	sc.directories, sc.relay = make([]directory, len(s.columns)), nil
	s.fetchNext(s.newGroupFetch(group, sc.request.Columns, rows))
	if sc.divisible && rows == group.rows && s.fetching.ranges == nil {
		sc.relay = s.newRelay(group, sc.request.Columns)
	}
	if sc.relay != nil {
		s.relays = append(s.relays, sc.relay)
	}
}

// partRows returns the rows of the next part. Those left of a row group are divided evenly, so no part is a sliver.
func (sc *scan) partRows(left int64) int64 {
	if !sc.divisible {
		return left
	}
	most := int64(maxPartRows)
	if sc.relay != nil {
		most = min(most, sc.relay.legRows())
	}
	parts := (left + most - 1) / most
	return (left + parts - 1) / parts
}

// joinableSize returns Part.Size: about what a small row group takes to read, and 0 for one that is to stay alone.
// One that has a size has not claimed the run for itself, so a joined part never waits for its own members.
func (r *partReader) joinableSize() int64 {
	const bytesPerChunk, bytesPerRow = 256, 32 // at the least, so that a part has neither without end
	size := bytesPerRow * r.group.rows
	for _, meta := range r.group.columns {
		size += bytesPerChunk + meta.size + meta.rawSize
	}
	if r.group.rows >= 2*smallRows || size > r.Env.ChunkBytes() || r.hasOwnCategories {
		return 0
	}
	return size
}
