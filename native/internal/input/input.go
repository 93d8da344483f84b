// Package input opens a file as a Table: its reader's rows, in the types that the user asked for.
package input

import (
	"encoding/json"
	"errors"
	"hash/fnv"
	"io"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// InMemory is the path that stands for the table or stream that Python passed in.
// No file's path is equal to it, as those are absolute.
const InMemory = "the data"

// A Table is an open file, as a format.Source. Until its types are inferred, the schema of a text file is a guess.
type Table struct {
	Path string
	// File is nil for data in memory, and for a stream. The table closes it.
	File *store.File

	opener    *Opener
	source    format.Source
	keys      []target.Key
	isParquet bool
	stamp     string
	inferrer  format.Inferrer // nil for a format with a schema
	schema    *arrow.Schema
	casts     []conversion // nil if the source's columns are taken as they are
}

func (t *Table) openSource(
	listed target.File, expected *store.Version, inferred func(store.Version) json.RawMessage,
) (err error) {
	o := t.opener
	switch {
	case t.Path == InMemory:
		t.source, err = hosted.OpenInput(o.env)
		return err
	case listed.IsStream():
		t.source, err = hosted.OpenTable(o.env, listed.Table.Stream)
		return err
	}
	if t.File, err = store.OpenFile(o.Run, o.Store, t.Path, expected); err != nil {
		return err
	}

	file := format.File{File: t.File, Env: o.env, Typed: o.isTyped}
	if listed.Table != nil {
		t.isParquet = true
		t.source, err = o.openPartOfTable(file, listed)
		return err
	}
	if inferred != nil {
		file.Inferred = inferred(t.File.Version)
	}
	var handler registry.Handler
	t.source, handler, err = o.Formats.Open(file)
	if t.isParquet = handler.Parquet; err != nil || !t.isParquet {
		return err
	}
	t.stamp = parquet.OwnStamp(t.source)
	if t.source, err = withPartition(t.source, t.stamp); err != nil {
		t.Close()
	}
	return err
}

// Stamp returns what we have put in the file's footer, if we wrote it.
func (t *Table) Stamp() string { return t.stamp }

// Close closes the file.
func (t *Table) Close() { t.source.Close() }

// Guard runs something that reads the table, and names the file in its error or panic.
func (t *Table) Guard(fn func() error) error { return fault.InFile(t.Path, fault.Guard(fn)) }

// Schema returns the table's schema.
func (t *Table) Schema() *arrow.Schema { return t.schema }

// Infer makes the types of the columns hold for the first rows rows. nil stands for all columns, and 0 for all rows.
func (t *Table) Infer(columns []int, rows int64) error {
	if t.inferrer == nil {
		return nil
	}
	if t.casts != nil {
		columns = nil
	}
	if err := t.inferrer.Infer(columns, rows); err != nil {
		return err
	}
	return t.conformSchema()
}

// InferNames makes sure that the schema has every column.
func (t *Table) InferNames() error {
	if t.inferrer == nil || t.inferrer.NamesInferred() {
		return nil
	}
	return t.Infer(nil, 0)
}

// IsInferred reports whether the table's types come from its text.
func (t *Table) IsInferred() bool { return t.inferrer != nil }

// IsBlank reports whether the file itself names no column, whichever a schema gives the table.
func (t *Table) IsBlank() bool { return t.source.Schema().NumFields() == 0 }

// Speculate runs attempt on the guessed types, which saves a pass over a text file
// when they hold. If they do not, it infers them and runs attempt again. needed
// returns the columns that attempt reads.
func (t *Table) Speculate(needed func() []int, attempt func() error) error {
	if t.inferrer == nil {
		return attempt()
	}
	doubted := needed()
	if t.casts != nil {
		doubted = format.All(t.source.Schema().NumFields())
	}
	if !t.inferrer.NeedsInference(doubted) {
		err := fault.Guard(attempt)
		if !errors.Is(err, format.ErrGuessedWrong) && !fault.Is(err, fault.Rule) {
			return err
		}
	}
	// Inferring can add columns, which may be needed too.
	for {
		columns := append([]int{}, needed()...) // Not nil, which would stand for all.
		if err := t.Infer(columns, 0); err != nil {
			return err
		}
		if slices.Equal(columns, needed()) {
			return attempt()
		}
	}
}

// Spelling says how a column's text spells its values. Columns past the table's own are partition keys.
func (t *Table) Spelling(col int) cell.Spelling {
	switch {
	case col >= t.schema.NumFields():
		return t.sourceSpelling(-1)
	case t.casts == nil:
		return t.sourceSpelling(col)
	}
	spelling := t.sourceSpelling(t.casts[col].source)
	spelling.Declared = t.casts[col].steps != nil
	if spelling.Declared && spelling.Fields != nil { // The declared fields may be others.
		return cell.Spelling{Locale: t.opener.Locale, Declared: true}
	}
	return spelling
}

// sourceSpelling is Spelling for a column of the source, or -1. Without a sample, only the options are known.
func (t *Table) sourceSpelling(col int) cell.Spelling {
	if t.inferrer == nil || col < 0 {
		return cell.Spelling{Locale: t.opener.Locale}
	}
	return t.inferrer.Spelling(col)
}

// Inferred returns what lets Open skip the guessing next time, or nil. Its types must have been inferred.
func (t *Table) Inferred() json.RawMessage {
	if t.inferrer == nil {
		return nil
	}
	return t.inferrer.Inferred()
}

// Summarizer returns the reader's own account of its rows, or nil.
func (t *Table) Summarizer() format.Summarizer {
	if summarizer, ok := t.source.(format.Summarizer); ok && t.casts == nil {
		return summarizer
	}
	return nil
}

// WantsDictionaries reports whether a writer should try a dictionary for values that come without one.
// Whoever wrote a Parquet file has already found out which are worth it.
func (t *Table) WantsDictionaries() bool { return !t.isParquet || t.casts != nil || t.opener.env.Plain }

// SchemaID returns a short name that schemas share if their columns' names and types are the same.
func SchemaID(schema *arrow.Schema) string {
	hash := fnv.New64a()
	for i := range schema.NumFields() {
		field := schema.Field(i)
		_, _ = io.WriteString(hash, field.Name+"\x00"+field.Type.String()+"\x00") // A hash accepts any write.
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}
