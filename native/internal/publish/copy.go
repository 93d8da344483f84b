package publish

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
)

// A Copy is a table's rows in one Parquet file, with some of their values changed.
type Copy struct {
	Key    string
	Codec  parquet.Codec
	Stamp  string
	Change Change // may be nil
}

// A Change returns other values for some columns of a chunk, by their place. Any number of workers call it at once.
type Change func(*format.Chunk, format.Position) (map[int]arrow.ArrayData, error)

// Write writes and commits the copy, and returns its size.
func (c Copy) Write(opener *input.Opener, t *input.Table) (size int64, err error) {
	config, err := parquet.NewWriterConfig(t.Schema(), nil, c.Codec, true)
	if err != nil {
		return 0, err
	}
	err = change(opener, func(stage *Stage) error {
		stage.Begin(t.File)
		file := &parquetFile{stage: stage, key: c.Key, config: config}
		defer file.release()

		e := encoding{add: func(chunk *format.Chunk, at format.Position, into *groups) error {
			return c.add(chunk, at, t.Schema().NumFields(), into.of(file))
		}}
		if _, err := e.scan(opener.Run, t, format.Request{Columns: format.All(t.Schema().NumFields())}); err != nil {
			return err
		}
		if err := file.flush(); err != nil {
			return err
		}
		if err := file.finish(c.Stamp); err != nil {
			return err
		}
		size = file.writer.Size()
		return nil
	})
	return size, err
}

func (c Copy) add(chunk *format.Chunk, at format.Position, columns int, group *parquet.Group) (err error) {
	var changed map[int]arrow.ArrayData
	if c.Change != nil {
		changed, err = c.Change(chunk, at)
	}
	for _, data := range changed {
		defer data.Release()
	}

	all := column.All(chunk.Len)
	for col := 0; col < columns && err == nil; col++ {
		if data := changed[col]; data != nil {
			group.Add(col, &column.Vector{Type: data.DataType(), Data: data}, all)
		} else {
			group.Add(col, chunk.Borrow(col), all)
		}
	}
	return err
}
