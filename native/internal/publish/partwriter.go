package publish

import (
	"cmp"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format/csv"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/vfs"
)

// A partWriter writes one part.
type partWriter interface {
	// add appends rows [from, to) of a batch.
	add(batch *input.Batch, from, to int) error
	// finish returns the sealed draft.
	finish() (*vfs.Draft, error)
	discard()
}

func (c *cutter) newWriter(path string) (partWriter, error) {
	if c.Format != "csv" {
		config, err := parquet.NewWriterConfig(c.table.Schema(), parquet.Zstd, true)
		return &parquetPart{
			parquetFile: parquetFile{WriterConfig: config, fs: c.env.FS, path: path},
			limit:       groupBytes(c.env),
		}, err
	}
	draft, err := c.env.FS.Create(path)
	if err != nil {
		return nil, err
	}
	return &csvPart{draft, csv.AppendHeader(nil, c.table.Schema())}, nil
}

type parquetPart struct {
	parquetFile
	limit int64
	group *parquet.Group
}

func (p *parquetPart) add(batch *input.Batch, from, to int) error {
	if p.group == nil {
		p.group = p.NewGroup()
	}
	all := column.All(to - from)
	for col, data := range batch.Columns {
		v := column.Own(column.Slice(data, from, to))
		defer v.Release()
		p.group.Add(col, v, all)
	}
	if p.group.Size() < p.limit && p.group.Rows < 1<<20 {
		return nil
	}
	return p.flush()
}

func (p *parquetPart) flush() error {
	group := p.group
	p.group = nil
	if group == nil {
		return nil
	}
	defer group.Release()
	group.Seal()
	return p.append(group)
}

func (p *parquetPart) finish() (*vfs.Draft, error) {
	if err := cmp.Or(p.flush(), p.start()); err != nil {
		return nil, err
	}
	return p.draft, p.seal("")
}

func (p *parquetPart) discard() {
	p.parquetFile.discard()
	if p.group != nil {
		p.group.Release()
	}
}

type csvPart struct {
	draft   *vfs.Draft
	pending []byte
}

func (p *csvPart) add(batch *input.Batch, from, to int) error {
	text := csv.AppendRows(p.pending, batch.Columns, from, to)
	p.pending = text[:0]
	_, err := p.draft.Write(text)
	return err
}

func (p *csvPart) finish() (*vfs.Draft, error) {
	p.pending = nil
	return p.draft, p.draft.Seal()
}

func (p *csvPart) discard() { p.draft.Discard() }
