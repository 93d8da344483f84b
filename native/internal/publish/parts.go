package publish

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// Parts says how a file is to be cut into pieces.
type Parts struct {
	Rows   int64  `json:"rows"`
	Dir    string `json:"dir"`
	Format string `json:"format"`
}

// A cutter is the Destination that writes one source as numbered parts.
type cutter struct {
	opener *input.Opener
	parts  Parts
	// A part's name is its number between these.
	prefix, suffix string

	stage   *Stage
	table   *input.Table
	started int
	rows    int64
	current partWriter // nil between parts
	room    int64      // in the current part
}

// SplitFile writes the parts, and returns their number. They get their names only once all are durable.
func SplitFile(opener *input.Opener, path string, parts Parts) (int, error) {
	ctx := opener.Run.Context
	dir, name := store.Split(path)
	dir, err := opener.Store.Resolve(ctx, dir)
	if err != nil {
		return 0, err
	}
	match, _ := opener.Formats.ByName(name)
	c := &cutter{opener: opener, parts: parts, prefix: match.Stem + "_part_", suffix: "." + parts.Format}

	resolved, err := opener.Store.Resolve(ctx, parts.Dir)
	if err == nil {
		err = (&target.TableGuard{Lister: opener.Lister()}).Check(resolved, resolved)
	}
	if err != nil {
		return 0, err
	}
	lock, err := store.AwaitLock(ctx, opener.Store, parts.Dir)
	if err != nil {
		return 0, err
	}
	err = publish(opener, c, target.File{Path: store.Join(dir, name)})
	lock.Release(err != nil)
	return c.started, err
}

func (c *cutter) name(number int) string { return fmt.Sprintf("%s%03d%s", c.prefix, number, c.suffix) }

// Stage implements Destination.
func (c *cutter) Stage(source target.File, stage *Stage) error {
	return c.opener.With(source, func(t *input.Table) error {
		if err := t.Infer(nil, 0); err != nil {
			return err
		}
		if t.Schema().NumFields() == 0 {
			warnOfEmpty(c.opener.Run, source.Path)
			return nil
		}
		stage.Begin(t.File)
		c.stage, c.table = stage, t
		defer func() {
			if c.current != nil {
				c.current.release()
			}
		}()

		request := format.Request{Verbatim: c.parts.Format != "csv"}
		if err := t.Read(request, format.All(t.Schema().NumFields()), c.take); err != nil {
			return err
		}
		if err := c.finishPart(); err != nil {
			return err
		}
		return c.replaceEarlier()
	})
}

func (c *cutter) take(batch *input.Batch) (err error) {
	c.rows += int64(batch.Rows)
	for from := 0; from < batch.Rows && err == nil; {
		if c.current == nil {
			c.started, c.room = c.started+1, c.parts.Rows
			if c.current, err = c.newWriter(store.Join(c.parts.Dir, c.name(c.started))); err != nil {
				return err
			}
		}
		to := from + int(min(c.room, int64(batch.Rows-from)))
		err = c.current.add(batch, from, to)
		c.room, from = c.room-int64(to-from), to
		if c.room == 0 && err == nil {
			err = c.finishPart()
		}
	}
	return err
}

// finishPart seals the current part at once, as there may be more parts than a process can have open files.
func (c *cutter) finishPart() error {
	if c.current == nil {
		return nil
	}
	draft, err := c.current.finish()
	if err != nil {
		return err
	}
	c.current = nil
	return draft.Seal(c.opener.Run.Context)
}

// earlierParts returns the parts that an earlier run has left, by their number.
func (c *cutter) earlierParts() (map[int]string, error) {
	entries, err := c.opener.Store.List(c.opener.Run.Context, c.parts.Dir, nil)
	if fault.Missing(err) { // A store may have no empty directories.
		return nil, nil
	}
	keys := map[int]string{}
	for _, entry := range entries {
		number, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(entry.Name, c.prefix), c.suffix))
		if number > 0 && c.name(number) == entry.Name {
			keys[number] = store.Join(c.parts.Dir, entry.Name)
		}
	}
	return keys, err
}

// replaceEarlier has the higher-numbered parts of an earlier run removed, and warns if that run had more rows.
func (c *cutter) replaceEarlier() error {
	keys, err := c.earlierParts()
	if err != nil {
		return err
	}
	var asWritten format.Options
	if c.parts.Format == "csv" {
		asWritten = format.Options{Delimiter: ",", Quote: new(`"`), HasHeader: new(true), SkipRows: new(0)}
	}
	counter, err := c.opener.Aside(asWritten)
	if err != nil {
		return err
	}

	var before atomic.Int64
	numbers := slices.Sorted(maps.Keys(keys))
	atOnce := 1
	if store.IsRemote(c.parts.Dir) { // Counting is then mostly waiting.
		atOnce = 16
	}
	err = task.Each(c.opener.Run.Context, atOnce, len(numbers), func(i int) error {
		rows, err := countRows(counter, target.File{Path: keys[numbers[i]]})
		before.Add(max(0, rows))
		return err
	})
	if err != nil {
		return err
	}
	for _, number := range numbers {
		if number > c.started {
			c.stage.Remove(keys[number])
		}
	}
	warnIfFewer(c.opener.Run, c.table.Path, before.Load(), c.rows)
	return nil
}
