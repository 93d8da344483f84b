package publish

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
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
	// joined holds the small groups since the last large one, or is nil. Whoever appends must call flush or release.
	joined *parquet.Group
}

// newParquetFile checks that Parquet can store a schema, which is that of rows from t.
func newParquetFile(
	stage *Stage, key string, t *input.Table, schema *arrow.Schema, codec parquet.Codec,
) (*parquetFile, error) {
	config, err := parquet.NewWriterConfig(t.Redescribe(schema), t.Origin(), codec, t.WantsDictionaries())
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

// append takes over a group. Small ones are joined, until they are full or a large one has to follow them.
func (f *parquetFile) append(group *parquet.Group, limit int64) error {
	f.rows += group.Rows
	isSmall := group.IsSmall()
	if group.Rows == 0 || isSmall && f.joined != nil && f.joined.Join(group) {
		group.Release()
	} else {
		err := f.flush()
		if f.joined = group; err != nil {
			return err
		}
	}
	if f.joined == nil || isSmall && f.joined.Size() < limit && f.joined.Rows < maxGroupRows {
		return nil
	}
	return f.flush()
}

// A row group is full at as many rows as pyarrow gives one.
const maxGroupRows = 1 << 20

// flush writes what has been joined.
func (f *parquetFile) flush() error {
	if f.joined == nil {
		return nil
	}
	defer f.release()
	if err := f.start(); err != nil {
		return err
	}
	f.joined.Seal()
	return f.writer.Append(f.joined)
}

func (f *parquetFile) release() {
	f.joined.Release()
	f.joined = nil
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
