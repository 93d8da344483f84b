package publish

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/csv"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/input"
	"basalticred/native/internal/vfs"
)

// Parts is a request to cut a file into pieces.
type Parts struct {
	Rows   int64  `json:"rows"`
	Dir    string `json:"dir"`
	Format string `json:"format"`
}

// A partWriter writes one part.
type partWriter interface {
	// add appends rows [from, to) of a batch.
	add(batch *input.Batch, from, to int) error
	// finish returns the sealed draft.
	finish() (*vfs.Draft, error)
	discard()
}

// SplitFile writes the parts, and returns their number. They get their names only once all are on disk.
func SplitFile(opener *input.Opener, path string, p Parts) (n int, err error) {
	dir, name := filepath.Split(path)
	path = filepath.Join(vfs.Resolve(dir), name)
	match, _ := registry.ByName(opener.Env, name)
	prefix, suffix := match.Stem+"_part_", "."+p.Format
	err = opener.With(path, func(t *input.Table) error {
		if err := t.Settle(nil, 0); err != nil {
			return err
		}
		if err := opener.FS.MakeDir(p.Dir); err != nil {
			return err
		}
		held, err := opener.FS.AwaitLock(opener.Env, p.Dir)
		if err != nil {
			return err
		}
		defer held.Unlock()
		c := &cutter{Parts: p, env: opener.Env, table: t, name: func(i int) string {
			return filepath.Join(p.Dir, fmt.Sprintf("%s%03d%s", prefix, i, suffix))
		}}
		err = c.cut()
		if n = len(c.writers); err == nil {
			err = c.removeLater(prefix, suffix)
		}
		return err
	})
	return n, err
}

type cutter struct {
	Parts
	env     *format.Env
	table   *input.Table
	name    func(number int) string
	writers []partWriter
	drafts  []*vfs.Draft // of the finished parts
	room    int64        // in the last part
}

func (c *cutter) cut() error {
	defer func() {
		for _, w := range c.writers {
			w.discard()
		}
	}()
	c.table.File.AwaitTick()
	err := c.table.Read(format.Request{}, format.All(c.table.Schema().NumFields()), c.take)
	if err == nil && len(c.drafts) < len(c.writers) {
		err = c.finishPart()
	}
	if err == nil {
		err = checkUnchanged(c.env, c.table.File.File)
	}
	for _, draft := range c.drafts {
		if err == nil {
			err = draft.Commit()
		}
	}
	return err
}

func (c *cutter) take(batch *input.Batch) error {
	for from := 0; from < batch.Rows; {
		if c.room == 0 {
			w, err := c.newWriter(c.name(len(c.writers) + 1))
			if err != nil {
				return err
			}
			c.writers, c.room = append(c.writers, w), c.Rows
		}
		to := from + int(min(c.room, int64(batch.Rows-from)))
		err := cmp.Or(c.env.Err(), c.writers[len(c.writers)-1].add(batch, from, to))
		if c.room, from = c.room-int64(to-from), to; c.room == 0 && err == nil {
			err = c.finishPart()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cutter) finishPart() error {
	draft, err := c.writers[len(c.writers)-1].finish()
	c.drafts = append(c.drafts, draft)
	return err
}

// removeLater removes the higher-numbered parts of an earlier run.
func (c *cutter) removeLater(prefix, suffix string) error {
	entries, err := c.env.FS.List(c.Dir)
	for _, entry := range entries {
		number, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(entry.Name(), prefix), suffix))
		if err == nil && number > len(c.writers) && filepath.Base(c.name(number)) == entry.Name() {
			err = c.env.FS.Remove(c.name(number))
		}
	}
	return err
}

func (c *cutter) newWriter(path string) (partWriter, error) {
	if c.Format != "csv" {
		plan, err := parquet.NewPlan(c.table.Schema(), parquet.Zstd, true)
		return &parquetPart{parquetFile: parquetFile{Plan: plan, fs: c.env.FS, path: path}, limit: groupBytes(c.env)}, err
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
	if p.group = nil; group == nil {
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
	if p.parquetFile.discard(); p.group != nil {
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
