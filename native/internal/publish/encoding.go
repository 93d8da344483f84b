package publish

import (
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/task"
)

// groupBytes is how much of a source that has no row groups of its own goes into one, and the most
// that one holds once encoded.
func groupBytes(run *task.Run) int64 { return min(run.Budget/32, run.Share()/4, 64<<20) }

// groups are a row group for each output of a source, made from one stretch of its rows.
// They are a task.Result.
type groups struct {
	byFile    map[*parquetFile]*parquet.Group
	rows      int64
	collected filter.PartCollector // nil without a collector
}

func (g *groups) of(file *parquetFile) *parquet.Group { return g.byFile[file] }

func (g *groups) Size() (size int64) {
	for _, group := range g.byFile {
		size += group.Size()
	}
	return size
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
	// add puts a chunk's rows into the groups.
	add func(chunk *format.Chunk, at format.Position, into *groups) error
}

// run returns the number of rows that it has read.
func (e encoding) run(run *task.Run, t *input.Table, request format.Request) (rows int64, err error) {
	limit := groupBytes(run)
	err = format.Scan[*groups]{
		Request:   request,
		JoinBelow: limit,
		Work:      func(chunks format.Chunks, emit func(*groups) error) error { return e.encode(chunks, limit, emit) },
		Take: func(g *groups) error {
			rows += g.rows
			return e.append(g)
		},
	}.Run(run, t)
	return rows, err
}

// encode makes row groups of one part, and starts a new one whenever they reach limit bytes.
func (e encoding) encode(chunks format.Chunks, limit int64, emit func(*groups) error) error {
	current := &groups{}
	defer func() { current.Release() }()
	flush := func() error {
		for _, group := range current.byFile {
			group.Seal()
		}
		full := current
		current = &groups{}
		return emit(full)
	}

	err := chunks(func(chunk *format.Chunk, at format.Position) error {
		if current.rows == 0 {
			e.start(current)
		}
		current.rows += int64(chunk.Len)
		if err := e.add(chunk, at, current); err != nil || current.Size() < limit {
			return err
		}
		return flush()
	})
	if err != nil || current.rows == 0 {
		return err
	}
	return flush()
}

func (e encoding) start(g *groups) {
	g.byFile = map[*parquetFile]*parquet.Group{}
	for _, file := range e.files {
		g.byFile[file] = file.config.NewGroup()
	}
	if e.collector != nil {
		g.collected = e.collector.Part()
	}
}

func (e encoding) append(g *groups) error {
	for _, file := range e.files {
		if err := file.append(g.of(file)); err != nil {
			return err
		}
	}
	if g.collected != nil {
		g.collected.Done()
	}
	return nil
}
