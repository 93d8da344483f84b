package publish

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/store"
)

// A parquetFile is an output that is put on its stage with its first rows.
type parquetFile struct {
	stage  *Stage
	key    string
	config *parquet.WriterConfig
	rows   int64
	draft  store.Draft // nil until it is started
	writer *parquet.Writer
}

// newParquetFile checks that Parquet can store the schema. dictionaries is as for parquet.NewWriterConfig.
func newParquetFile(
	stage *Stage, key string, schema *arrow.Schema, codec parquet.Codec, dictionaries bool,
) (*parquetFile, error) {
	config, err := parquet.NewWriterConfig(schema, codec, dictionaries)
	return &parquetFile{stage: stage, key: key, config: config}, err
}

func (f *parquetFile) start() (err error) {
	if f.draft == nil {
		if f.draft, err = f.stage.Create(f.key); err == nil {
			f.writer, err = f.config.NewWriter(f.draft)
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
	f.rows += group.Rows
	return f.writer.Append(group)
}

// finish writes the footer, even if there are no rows.
func (f *parquetFile) finish(stamp string) error {
	if err := f.start(); err != nil {
		return err
	}
	return f.writer.Finish(stamp)
}

// finishOrRemove is for a side of a lake, which has no file unless it has rows.
func (f *parquetFile) finishOrRemove(s stamp) error {
	if f.rows == 0 {
		f.stage.Remove(f.key)
		return nil
	}
	return f.finish(s.String())
}
