package publish

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/vfs"
)

// A parquetFile is an output that is created with its first rows.
type parquetFile struct {
	*parquet.WriterConfig
	fs     *vfs.FS
	path   string
	draft  *vfs.Draft // nil while there are no rows
	writer *parquet.Writer
}

// newParquetFile plans an output for rows that come from t.
func newParquetFile(
	env *format.Env,
	path string,
	schema *arrow.Schema,
	codec parquet.Codec,
	t *input.Table,
) (*parquetFile, error) {
	// A Parquet writer has already found out which values are worth a dictionary.
	config, err := parquet.NewWriterConfig(schema, codec, !t.Parquet || t.IsConverted() || env.Plain)
	return &parquetFile{WriterConfig: config, fs: env.FS, path: path}, err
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
