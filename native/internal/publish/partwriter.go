package publish

import (
	"basalticred/native/internal/column"
	"basalticred/native/internal/format/csv"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
)

// A partWriter writes one part.
type partWriter interface {
	// add appends rows [from, to) of a batch.
	add(batch *input.Batch, from, to int) error
	// finish returns the complete draft.
	finish() (store.Draft, error)
	// release frees what a part that is not finished holds.
	release()
}

func (c *cutter) newWriter(key string) (partWriter, error) {
	if c.parts.Format == "csv" {
		draft, err := c.stage.Create(key)
		return &csvPart{draft, csv.AppendHeader(nil, c.schema)}, err
	}
	file, err := newParquetFile(c.stage, key, c.schema, parquet.Zstd, true)
	return &parquetPart{file: file, limit: groupBytes(c.opener.Run)}, err
}

// A part's row groups have no more rows than pyarrow's do.
const maxGroupRows = 1 << 20

type parquetPart struct {
	file  *parquetFile
	limit int64
	group *parquet.Group
}

func (p *parquetPart) add(batch *input.Batch, from, to int) error {
	if p.group == nil {
		p.group = p.file.config.NewGroup()
	}
	all := column.All(to - from)
	for col, data := range batch.Columns {
		v := column.Own(column.Slice(data, from, to))
		defer v.Release()
		p.group.Add(col, v, all)
	}
	if p.group.Size() < p.limit && p.group.Rows < maxGroupRows {
		return nil
	}
	return p.flush()
}

func (p *parquetPart) flush() error {
	if p.group == nil {
		return nil
	}
	defer p.release()
	p.group.Seal()
	return p.file.append(p.group)
}

func (p *parquetPart) finish() (store.Draft, error) {
	if err := p.flush(); err != nil {
		return nil, err
	}
	err := p.file.finish("")
	return p.file.draft, err
}

func (p *parquetPart) release() {
	if p.group != nil {
		p.group.Release()
		p.group = nil
	}
}

type csvPart struct {
	draft   store.Draft
	pending []byte
}

func (p *csvPart) add(batch *input.Batch, from, to int) error {
	text := csv.AppendRows(p.pending, batch.Columns, from, to)
	p.pending = text[:0]
	_, err := p.draft.Write(text)
	return err
}

func (p *csvPart) finish() (store.Draft, error) { return p.draft, nil }

func (p *csvPart) release() {}
