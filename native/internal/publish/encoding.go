package publish

import (
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
)

// groupBytes is how much of a source that has no row groups of its own goes into one, and the most
// that one holds once encoded.
func groupBytes(env *format.Env) int64 { return min(env.Budget/32, env.Share()/4, 64<<20) }

// groups are one row group for each output of a file. As a task.Result they carry along what was
// counted in making them.
type groups[C any] struct {
	sides   []*parquet.Group
	counted C
}

func (g *groups[C]) Size() (size int64) {
	for _, side := range g.sides {
		size += side.Size()
	}
	return size
}

func (g *groups[C]) Release() {
	for _, side := range g.sides {
		side.Release()
	}
	g.sides = nil
}

// An encoding writes one table to some files. Workers encode row groups, and they are appended in order.
type encoding[C any] struct {
	files []*parquetFile
	// start begins the count for a row group, add puts a chunk into it, and took is given the finished count.
	start func() C
	add   func(chunk *format.Chunk, at format.Position, into *groups[C]) error
	took  func(C)
}

func (e encoding[C]) run(env *format.Env, t *input.Table, request format.Request) error {
	return format.Scan[*groups[C]]{Request: request, JoinBelow: groupBytes(env), Take: e.take,
		Work: func(chunks format.Chunks, emit func(*groups[C]) error) error {
			current := &groups[C]{}
			defer func() { current.Release() }()
			flush := func() error {
				for _, side := range current.sides {
					side.Seal()
				}
				full := current
				current = &groups[C]{}
				return emit(full)
			}
			err := chunks(func(chunk *format.Chunk, at format.Position) error {
				if current.sides == nil {
					for _, file := range e.files {
						current.sides = append(current.sides, file.NewGroup())
					}
					current.counted = e.start()
				}
				if err := e.add(chunk, at, current); err != nil || current.Size() < groupBytes(env) {
					return err
				}
				return flush()
			})
			if err != nil || current.sides == nil {
				return err
			}
			return flush()
		},
	}.Run(env, t)
}

func (e encoding[C]) take(g *groups[C]) error {
	for i, file := range e.files {
		if err := file.append(g.sides[i]); err != nil {
			return err
		}
	}
	e.took(g.counted)
	return nil
}
