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
		return &csvPart{draft, csv.AppendHeader(nil, c.table.Schema())}, err
	}
	file, err := newParquetFile(c.stage, key, c.table, c.table.Schema(), parquet.Zstd)
	if err != nil {
		return nil, err
	}
	file.config.AlwaysHash() // A batch has lost the codes that its rows came as.
	return &parquetPart{file: file, limit: groupBytes(c.opener.Run, file)}, nil
}

// A parquetPart adds its rows straight to the file's joined group.
type parquetPart struct {
	file  *parquetFile
	limit int64
}

func (p *parquetPart) add(batch *input.Batch, from, to int) error {
	if p.file.joined == nil {
		p.file.joined = p.file.config.NewGroup()
	}
	group, all := p.file.joined, column.All(to-from)
	for col, data := range batch.Columns {
		v := column.Own(column.Slice(data, from, to))
		defer v.Release()
		group.Add(col, v, all)
	}
	if group.Size() < p.limit && group.Rows < maxGroupRows {
		return nil
	}
	return p.file.flush()
}

func (p *parquetPart) finish() (store.Draft, error) {
	if err := p.file.flush(); err != nil {
		return nil, err
	}
	err := p.file.finish("")
	return p.file.draft, err
}

func (p *parquetPart) release() { p.file.release() }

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
