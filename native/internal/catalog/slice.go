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
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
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
	opener *input.Opener
	// left is what remains of the slice, counted from the next file.
	left Slice
	out  input.Output
	// schemas holds those that have been sent, and names every column that has been seen.
	schemas map[string]bool
	names   []string
	found   map[string]bool // among Columns
}

// Read sends a slice's rows, and at least one batch of every schema in the target, so that
// they can be united as if the whole had been read. A map spares it the files and blocks outside the slice.
func Read(opener *input.Opener, t *target.Snapshot, slice Slice, out input.Output) error {
	opener, release := opener.InOrder(t.Files)
	defer release()
	s := &slicer{opener: opener, left: slice, out: out, schemas: map[string]bool{}, found: map[string]bool{}}
	s.left.Offset = min(s.left.Offset, Everything)
	s.left.Limit = min(s.left.Limit, Everything)
	entries, err := nearest(opener, t)
	if err != nil {
		return err
	}

	for i, file := range t.Files {
		e := entries[i]
		notes, ok := e.trusted(s.opener, file.Version)
		if ok && s.schemas[notes.Schema] && (s.left.Limit == 0 || e.Rows <= s.left.Offset) {
			s.left.Offset = max(0, s.left.Offset-e.Rows)
			continue
		}
		if err := s.readFile(i, file, e, i == len(t.Files)-1); err != nil {
			return err
		}
	}
	for _, name := range s.left.Columns {
		if !s.found[name] {
			return fault.New(fault.Mismatch, "%s has no column %q. %s", t.Given, name, rule.Suggest(name, s.names))
		}
	}
	return nil
}

func (s *slicer) readFile(index int, file target.File, e *Entry, last bool) error {
	var near *format.Locator
	t, err := s.opener.Open(file, func(version store.Version) json.RawMessage {
		notes, trusted := e.trusted(s.opener, version)
		if !trusted {
			return nil
		}
		near = e.near(notes, s.left.Offset)
		return notes.Inferred
	})
	if err != nil {
		return err
	}
	defer t.Close()
	return t.Guard(func() error {
		if err := t.Infer(nil, max(1, s.left.Offset+s.left.Limit)); err != nil {
			return err
		}
		taken, err := s.send(index, t, near)
		if err != nil {
			return err
		}

		s.left.Limit -= taken
		if taken > 0 {
			s.left.Offset = 0
		} else if !last && s.left.Limit > 0 && s.left.Offset > 0 { // The slice starts in a later file.
			var rows int64
			rows, err = t.Count()
			s.left.Offset -= rows
		}
		return err
	})
}

// send sends a file's rows of the slice, or its schema if there are none and that is new. It returns their number.
func (s *slicer) send(index int, t *input.Table, near *format.Locator) (taken int64, err error) {
	request := format.Request{From: s.left.Offset, To: s.left.Offset + s.left.Limit, Near: near}
	if s.left.Offset == 0 && s.left.Limit > Everything/2 {
		request.To = 0 // A scan without an end may read ahead on every worker.
	}
	columns := s.pick(t)
	if s.left.Limit > 0 {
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
	return taken, err
}

// pick returns the wanted columns that a table has.
func (s *slicer) pick(t *input.Table) (columns []int) {
	fields := t.Schema().Fields()
	if len(s.left.Columns) == 0 {
		return format.All(len(fields))
	}
	for _, name := range s.left.Columns {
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
