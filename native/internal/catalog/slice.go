package catalog

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
	"basalticred/native/internal/vfs"
)

// A Slice is a run of a target's rows.
type Slice struct {
	Offset int64 `json:"offset"`
	Limit  int64 `json:"limit"`
	// Columns is empty for all.
	Columns []string `json:"columns"`
}

// Everything is a Limit that no target reaches.
const Everything = math.MaxInt64 / 2

type slicer struct {
	*input.Opener
	Slice
	out input.Output
	// schemas holds those that have been sent, and names every column that has been seen.
	schemas map[string]bool
	names   []string
	found   map[string]bool // among Columns
}

// Read sends a slice's rows, and at least one batch of every schema in the target, so that
// they can be united as if the whole had been read. A map spares it the files and blocks outside the slice.
func Read(opener *input.Opener, t *target.Target, slice Slice, out input.Output) error {
	s := &slicer{Opener: opener, Slice: slice, out: out, schemas: map[string]bool{}, found: map[string]bool{}}
	s.Offset = min(s.Offset, Everything)
	s.Limit = min(s.Limit, Everything)
	entries := nearest(opener.Env, t)
	for i, file := range t.Files {
		e := entries[i]
		notes, ok := e.trusted(s.Env, file.Stat)
		if ok && s.schemas[notes.Schema] && (s.Limit == 0 || e.Rows <= s.Offset) {
			s.Offset = max(0, s.Offset-e.Rows)
			continue
		}
		if err := s.readFile(i, file, e, i == len(t.Files)-1); err != nil {
			return err
		}
	}
	for _, name := range s.Columns {
		if !s.found[name] {
			return fault.New(fault.Mismatch, "%s has no column %q. %s", t.Given, name, rule.Suggest(name, s.names))
		}
	}
	return nil
}

func (s *slicer) readFile(index int, file target.File, e *Entry, last bool) error {
	var near *format.Locator
	t, err := s.Open(file.Path, func(stat vfs.Stat) json.RawMessage {
		notes, trusted := e.trusted(s.Env, stat)
		if !trusted {
			return nil
		}
		near = e.near(notes, s.Offset)
		return notes.Memory
	})
	if err != nil {
		return err
	}
	defer t.Close()
	return t.Guard(func() error {
		request := format.Request{From: s.Offset, To: s.Offset + s.Limit, Near: near}
		if s.Offset == 0 && s.Limit > Everything/2 {
			request.To = 0 // A scan without an end may read ahead on every worker.
		}
		if err := t.Settle(nil, max(1, s.Offset+s.Limit)); err != nil {
			return err
		}
		columns, taken := s.pick(t), int64(0)
		if s.Limit > 0 {
			err = t.Read(request, columns, func(batch *input.Batch) error {
				taken += int64(batch.Rows)
				return s.out.Send(index, batch.Record())
			})
		}
		if id := input.SchemaID(t.Schema()); err == nil && !s.schemas[id] {
			s.schemas[id] = true
			if taken == 0 {
				err = s.out.Send(index, input.EmptyBatch(t.Project(columns)).Record())
			}
		}
		s.Limit -= taken
		if taken > 0 {
			s.Offset = 0
		} else if err == nil && !last && s.Limit > 0 && s.Offset > 0 {
			var rows int64
			rows, err = t.Count()
			s.Offset -= rows
		}
		return err
	})
}

// pick returns the wanted columns that a table has.
func (s *slicer) pick(t *input.Table) (columns []int) {
	fields := t.Schema().Fields()
	if len(s.Columns) == 0 {
		return format.All(len(fields))
	}
	for _, name := range s.Columns {
		col := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name })
		if col >= 0 {
			columns, s.found[name] = append(columns, col), true
		}
	}
	for _, field := range fields {
		if len(s.names) < 1000 && !slices.Contains(s.names, field.Name) {
			s.names = append(s.names, field.Name)
		}
	}
	return columns
}
