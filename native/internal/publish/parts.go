package publish

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"basalticred/native/internal/format"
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
		n = len(c.writers)
		if err == nil {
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
		c.room, from = c.room-int64(to-from), to
		if c.room == 0 && err == nil {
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
