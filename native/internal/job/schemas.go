package job

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// A SchemasRequest asks for the types that hold for each of some files. Each different schema is
// sent once, as an empty batch of the first file that has it.
type SchemasRequest struct {
	Files []target.File `json:"files"`
}

// A FileSchema says where a file's schema was sent.
type FileSchema struct {
	// Like is the number of the first file with the same columns, or -1 if the file cannot be read.
	Like int `json:"like"`
	// Inferred is set if the types come from the file's text.
	Inferred bool `json:"inferred"`
}

// A sharedSchema is that of the first of the files whose columns are equal.
type sharedSchema struct {
	schema *arrow.Schema
	first  int
}

// A schemaSet holds each different schema once, by its input.SchemaID.
type schemaSet struct {
	mu   sync.Mutex
	byID map[string][]*sharedSchema
}

func (s *schemaSet) add(file int, schema *arrow.Schema) *sharedSchema {
	id := input.SchemaID(schema)
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.byID[id], func(known *sharedSchema) bool { return known.schema.Equal(schema) })
	if i < 0 {
		i, s.byID[id] = len(s.byID[id]), append(s.byID[id], &sharedSchema{schema, file})
	}
	shared := s.byID[id][i]
	if file < shared.first { // Its metadata counts, whichever was read first.
		*shared = sharedSchema{schema, file}
	}
	return shared
}

func (c *call) schemas(r SchemasRequest) ([]FileSchema, error) {
	set := schemaSet{byID: map[string][]*sharedSchema{}}
	shared, found := make([]*sharedSchema, len(r.Files)), make([]FileSchema, len(r.Files))
	err := c.opener.EachFile(c.job.run.Workers, r.Files, func(i int) error {
		err := c.opener.With(r.Files[i], func(t *input.Table) error {
			if err := t.Infer(nil, 0); err != nil {
				return err
			}
			shared[i], found[i].Inferred = set.add(i, t.Schema()), t.IsInferred()
			return nil
		})
		if fault.IsSystemic(err) {
			return err
		}
		return nil // DuckDB may yet read it. Otherwise the caller asks for its schema alone, and gets the error.
	})
	if err != nil {
		return nil, err
	}

	for i, s := range shared {
		if found[i].Like = -1; s != nil {
			found[i].Like = s.first
		}
		if found[i].Like == i {
			if err := c.job.Send(i, input.EmptyBatch(s.schema).Record()); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}
