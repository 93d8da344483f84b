package text

import (
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

const (
	// Reading takes about a fifth of a count's time, so one reader feeds this many workers. Up to twice as many
	// do better without reading ahead, as each then parses what is in its own cache.
	workersPerReader = 4
	// A decompressor works on one stretch at a time, and needs only the next to go on with.
	maxUnpackedAhead = 2
	// A stretch that is read ahead has room for this much of a record that started before it.
	headroom = 16 << 10
)

// A stretch is a fixed number of a stream's bytes, or the fewer that it ends with.
type stretch struct {
	// block has room unused bytes, and then the text.
	block    []byte
	room     int
	newlines int
	plain    bool
	consumed int64 // of the file, up to its end
	atEnd    bool
	err      error

	ready chan struct{} // closed once the fields are set, if it is read ahead
}

// after returns the text in a block that starts with before. It takes the stretch's block over.
func (s *stretch) after(before []byte) []byte {
	if len(before) > s.room {
		defer mem.Put(s.block)
		joined := mem.Get[byte](len(before) + len(s.block) - s.room)
		copy(joined[copy(joined, before):], s.block[s.room:])
		return joined
	}
	joined := mem.DropFront(s.block, s.room-len(before))
	copy(joined, before)
	return joined
}

// stretches reads a stream. With many workers to feed it reads ahead, beside whoever cuts the text into
// blocks: a plain file in several places at once, and any other on one goroutine at a time.
// The stretches are the same either way.
type stretches struct {
	run     *task.Run
	reader  *reader
	size    int
	newline byte
	// file is nil unless its bytes from start on are the stream's.
	file  *store.File
	start int64

	issued, taken int
	most          int // that may be ahead
	ahead         []*stretch
}

func (s *Stream) stretches(at Cursor) (*stretches, error) {
	r, err := s.open(at.Offset)
	if err != nil {
		return nil, err
	}
	run := s.Env.Run
	all := &stretches{run: run, reader: r, size: at.Size, newline: at.Newline, most: run.Workers / workersPerReader}
	if s.Seekable() {
		all.file, all.start = s.File.File, min(at.Offset, s.Size)
	} else {
		all.most = min(all.most, maxUnpackedAhead)
	}
	// A remote store reads ahead by itself.
	if run.Workers < 2*workersPerReader || s.Env.Plain || s.Seekable() && store.IsRemote(s.Path) {
		all.most = 0
	}
	return all, nil
}

// next returns the next stretch, with so much room unless it was read ahead. None follows an error or the end.
func (s *stretches) next(room int) *stretch {
	// Reading ahead starts slowly, as a sample or a slice may want no more.
	for len(s.ahead) <= min(s.most, s.taken) && s.most > 0 && s.taken > 0 && s.run.Reserve(int64(s.size)) {
		s.readAhead()
	}
	s.taken++
	if len(s.ahead) > 0 {
		return s.await()
	}
	next := &stretch{room: room}
	s.issued++
	next.err = s.read(next, s.issued-1)
	return next
}

func (s *stretches) await() *stretch {
	next := s.ahead[0]
	s.ahead = s.ahead[1:]
	<-next.ready
	s.run.Unreserve(int64(s.size))
	return next
}

func (s *stretches) readAhead() {
	next, index := &stretch{room: headroom, ready: make(chan struct{})}, s.issued
	var previous *stretch
	if len(s.ahead) > 0 && s.file == nil {
		previous = s.ahead[len(s.ahead)-1]
	}
	s.issued, s.ahead = index+1, append(s.ahead, next)

	task.Go(func() error {
		if previous != nil {
			<-previous.ready
			if next.atEnd = previous.atEnd || previous.err != nil; next.atEnd {
				return nil
			}
		}
		return s.read(next, index)
	}, func(err error) {
		next.err = err
		close(next.ready)
	})
}

func (s *stretches) read(into *stretch, index int) error {
	from, skipped := s.reader, int64(0)
	if s.file != nil {
		skipped = min(int64(index)*int64(s.size), s.file.Size-s.start)
		section := s.file.From(s.start + skipped)
		from = &reader{Reader: section, file: section}
	}
	into.block = mem.Get[byte](into.room + s.size)
	n, atEnd, err := fill(from, into.block[into.room:])
	into.block, into.atEnd = into.block[:into.room+n], atEnd
	into.newlines, into.plain = kernel.Survey(into.block[into.room:], s.newline)
	into.consumed = skipped + from.consumed()
	return err
}

func (s *stretches) close() {
	for len(s.ahead) > 0 {
		mem.Put(s.await().block)
	}
	s.reader.close()
}
