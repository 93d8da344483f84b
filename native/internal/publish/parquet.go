package publish

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/vfs"
)

// A parquetFile is an output that is created with its first rows.
type parquetFile struct {
	*parquet.Plan
	fs     *vfs.FS
	path   string
	draft  *vfs.Draft // nil while there are no rows
	writer *parquet.Writer
}

// newParquetFile plans an output for rows that come from t.
func newParquetFile(env *format.Env, path string, schema *arrow.Schema, codec parquet.Codec, t *input.Table) (*parquetFile, error) {
	// A Parquet writer has already found out which values are worth a dictionary.
	plan, err := parquet.NewPlan(schema, codec, !t.Parquet || t.IsConverted() || env.Plain)
	return &parquetFile{Plan: plan, fs: env.FS, path: path}, err
}

func (f *parquetFile) start() (err error) {
	if f.draft == nil {
		if f.draft, err = f.fs.Create(f.path); err == nil {
			f.writer, err = f.NewWriter(f.draft)
		}
	}
	return err
}

func (f *parquetFile) append(group *parquet.Group) error {
	if group.Rows == 0 {
		return nil
	}
	if err := f.start(); err != nil {
		return err
	}
	return f.writer.Append(group)
}

// seal completes the file on disk, still under its hidden name.
func (f *parquetFile) seal(stamp string) error {
	if f.draft == nil {
		return nil
	}
	if err := f.writer.Finish(stamp); err != nil {
		return err
	}
	return f.draft.Seal()
}

func (f *parquetFile) discard() {
	if f.draft != nil {
		f.draft.Discard()
	}
}

// groupBytes is how much of a source that has no row groups of its own goes into one, and the most that one holds once encoded.
func groupBytes(env *format.Env) int64 { return min(env.Budget/32, env.Share()/4, 64<<20) }

// groups are one row group for each output of a file. As a task.Result they carry along what was counted in making them.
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

// checkUnchanged is the last step before outputs get their names.
func checkUnchanged(env *format.Env, source *vfs.File) error {
	if source.Changed() {
		return fault.InFile(source.Path, fault.New(fault.IO, "it changed while it was being read, so nothing is written for it. Run again once it is complete"))
	}
	return env.Err()
}
