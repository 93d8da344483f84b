package publish

import (
	"slices"

	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/task"
)

// groupBytes returns the most that a file's joined row group holds. A wide table gets more than a worker's
// stretch, or its footer would be much of the file.
func groupBytes(run *task.Run, file *parquetFile) int64 {
	return max(format.StretchBytes(run), min(2*file.config.Overhead(), run.Budget/16))
}

// groups are a row group for each output of a source, made from one stretch of its rows.
// They are a task.Result.
type groups struct {
	byFile     map[*parquetFile]*parquet.Group
	files      []*parquetFile // in the order of their first use
	rows, size int64
	collected  filter.PartCollector // nil without a collector

	// start is the position of the first chunk. A Lot notes in numbers which rows each group has.
	start   format.Position
	numbers map[*parquetFile]*numberRuns

	part *partEncoding
}

// A partEncoding is what lasts from one groups to the next, while a worker encodes a part of the source.
type partEncoding struct {
	run *task.Run
	// limit is the size at which groups are full, and emit takes over those that are.
	limit  int64
	emit   func(*groups) error
	trials parquet.Trials
	streak streak
}

func (g *groups) of(file *parquetFile) *parquet.Group {
	if g.byFile[file] == nil {
		g.put(file, g.part.trials.NewGroup(file.config))
	}
	return g.byFile[file]
}

// put takes over the group of a file that has none.
func (g *groups) put(file *parquetFile, group *parquet.Group) {
	if g.byFile == nil {
		g.byFile = map[*parquetFile]*parquet.Group{}
	}
	g.byFile[file], g.files = group, append(g.files, file)
}

// emitAhead emits the group of one file, if it has one. Its rows' numbers follow with the other groups.
func (g *groups) emitAhead(file *parquetFile) error {
	group := g.byFile[file]
	if group == nil {
		return nil
	}
	group.Park() // If that panics, the group is still g's to free.
	delete(g.byFile, file)
	g.files = slices.DeleteFunc(g.files, func(f *parquetFile) bool { return f == file })

	alone := &groups{}
	alone.put(file, group)
	alone.park()
	return g.part.emit(alone)
}

// Size is what the groups held when they were emitted.
func (g *groups) Size() int64 { return g.size }

func (g *groups) contentSize() (size int64) {
	for _, group := range g.byFile {
		size += group.Size()
	}
	return size
}

// park readies the groups to wait for their turn.
func (g *groups) park() {
	for file, group := range g.byFile {
		group.Park()
		g.size += group.Size() + file.config.Overhead()
	}
}

func (g *groups) Release() {
	for _, group := range g.byFile {
		group.Release()
	}
	g.byFile = nil
}

// An encoding writes one table to some files. Workers encode row groups, and they are appended in order.
type encoding struct {
	files     []*parquetFile
	collector filter.FileCollector // may be nil
	// add puts a chunk's rows into the groups, unless the part's streak takes them.
	add func(chunk *format.Chunk, at format.Position, into *groups) error
	// complete, unless nil, is the last to add to some groups. appended, unless nil, follows once they are in order.
	complete func(*groups)
	appended func(*groups) error
}

// run leaves the files with nothing but their footers to write. It returns the number of rows that it has read.
func (e encoding) run(run *task.Run, t *input.Table, request format.Request) (rows int64, err error) {
	defer func() {
		for _, file := range e.files {
			file.release()
		}
	}()

	request.Verbatim = true
	rows, err = e.scan(run, t, request)
	for i := 0; i < len(e.files) && err == nil; i++ {
		err = e.files[i].flush()
	}
	return rows, err
}

// scan is run for files that go on with another table, and so keep their joined groups.
func (e encoding) scan(run *task.Run, t *input.Table, request format.Request) (rows int64, err error) {
	err = format.Scan[*groups]{
		Request:   request,
		JoinBelow: format.StretchBytes(run),
		Work:      func(chunks format.Chunks, emit func(*groups) error) error { return e.encode(run, chunks, emit) },
		Take: func(g *groups) error {
			rows += g.rows
			return e.append(run, g)
		},
	}.Run(run, t)
	return rows, err
}

// encode makes row groups of one part, and starts a new one whenever they are full.
func (e encoding) encode(run *task.Run, chunks format.Chunks, emit func(*groups) error) error {
	current, part := &groups{}, &partEncoding{run: run, limit: format.StretchBytes(run), emit: emit}
	defer func() { current.Release() }()
	flush := func() error {
		if e.complete != nil {
			e.complete(current)
		}
		current.park()
		full := current
		current = &groups{}
		return emit(full)
	}

	err := chunks(func(chunk *format.Chunk, at format.Position) error {
		if current.rows == 0 {
			e.start(current, at, part)
		}
		err := e.add(chunk, at, current)
		if current.rows += int64(chunk.Len); err != nil || current.contentSize() < part.limit {
			return err
		}
		return flush()
	})
	if err != nil || current.rows == 0 {
		return err
	}
	return flush()
}

func (e encoding) start(g *groups, at format.Position, part *partEncoding) {
	g.start, g.part = at, part
	if e.collector != nil {
		g.collected = e.collector.Part()
	}
}

func (e encoding) append(run *task.Run, g *groups) error {
	for _, file := range g.files {
		group := g.of(file)
		delete(g.byFile, file)
		if err := file.append(group, groupBytes(run, file)); err != nil {
			return err
		}
	}
	if g.collected != nil {
		g.collected.Done()
	}
	if e.appended != nil {
		return e.appended(g)
	}
	return nil
}
