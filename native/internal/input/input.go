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
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/vfs"
)

// An Opener opens the files of one call.
type Opener struct {
	*format.Env
	// Locale is what the options say about the spelling of text.
	Locale cell.Locale
	// types are those of ReadOptions.column_types, and schema, unless nil, is what every table must have.
	types  []arrow.Field
	schema *arrow.Schema
}

// NewOpener returns an opener. schema is an IPC schema message, or nil.
func NewOpener(env *format.Env, schema []byte) (o *Opener, err error) {
	if err := text.CheckFormats(env.Options); err != nil {
		return nil, err
	}
	o = &Opener{Env: env, Locale: text.LocaleOf(env.Options)}
	env.DeclaredText = o.isDeclaredText
	if env.Options.ColumnTypes != nil {
		types, err := ipc.DecodeSchema(env.Options.ColumnTypes)
		if err != nil {
			return nil, err
		}
		o.types = types.Fields()
	}
	if schema != nil {
		if o.schema, err = ipc.DecodeSchema(schema); err == nil {
			o.schema = withoutPandasRanges(o.schema)
		}
	}
	return o, err
}

// MayFlaw reports whether an option is set that can send a row to trash for not being readable.
func (o *Opener) MayFlaw() bool {
	return o.Options.ColumnTypes != nil || o.schema != nil || o.Options.TrashBadLines
}

// HasSchema reports whether every table is given one schema.
func (o *Opener) HasSchema() bool { return o.schema != nil }

// typeOf returns the type that column_types gives a column, or nil.
func (o *Opener) typeOf(name string) arrow.DataType {
	if o.Options.OneType {
		return o.types[0].Type
	}
	if i := column.Match(o.types, name); i >= 0 {
		return o.types[i].Type
	}
	return nil
}

func (o *Opener) isTyped(name string) bool {
	return o.typeOf(name) != nil || o.schema != nil && column.Match(o.schema.Fields(), name) >= 0
}

func (o *Opener) isDeclaredText(name string) bool {
	declared := o.typeOf(name)
	if declared == nil && o.isTyped(name) {
		declared = o.schema.Field(column.Match(o.schema.Fields(), name)).Type
	}
	return declared != nil && column.IsText(column.ValueType(declared))
}

// InMemory is the path that stands for the table or stream that Python passed in.
// No file's path is equal to it, as those are absolute.
const InMemory = "the data"

// A Table is an open file. Until it is settled, the schema of a text file is a guess.
type Table struct {
	*registry.Opened
	Path string

	opener  *Opener
	guesser format.Guesser // nil for a format with a schema
	schema  *arrow.Schema
	casts   []conversion // nil if the source's columns are taken as they are
}

// Open opens a file. recall, unless nil, returns what a map remembers of the given version of it.
func (o *Opener) Open(path string, recall func(vfs.Stat) json.RawMessage) (t *Table, err error) {
	t = &Table{Path: path, opener: o}
	if path == InMemory {
		t.Opened = &registry.Opened{}
		t.Source, err = hosted.Open(o.Env, hosted.Input, path)
	} else {
		t.Opened, err = registry.Open(o.Env, path, o.isTyped, recall)
	}
	if err != nil {
		return nil, err
	}
	t.Source = o.withPandasIndex(t.Source, path)
	t.guesser, _ = t.Source.(format.Guesser)
	if err := t.Guard(t.plan); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// With opens a file, runs fn on it under Guard, and closes it.
func (o *Opener) With(path string, fn func(*Table) error) error {
	t, err := o.Open(path, nil)
	if err != nil {
		return err
	}
	defer t.Close()
	return t.Guard(func() error { return fn(t) })
}

// Guard runs something that reads the table, and names the file in its error or panic.
func (t *Table) Guard(fn func() error) error { return fault.InFile(t.Path, fault.Guard(fn)) }

// Schema returns the table's schema.
func (t *Table) Schema() *arrow.Schema { return t.schema }

// Settle makes the types of the columns hold for the first rows rows. nil stands for all columns, and 0 for all rows.
func (t *Table) Settle(columns []int, rows int64) error {
	if t.guesser == nil {
		return nil
	}
	if t.casts != nil {
		columns = nil
	}
	if err := t.guesser.Settle(columns, rows); err != nil {
		return err
	}
	return t.plan()
}

// SettleNames makes sure that the schema has every column.
func (t *Table) SettleNames() error {
	if t.guesser == nil || t.guesser.NamesSettled() {
		return nil
	}
	return t.Settle(nil, 0)
}

// IsGuessed reports whether the table's types come from its text.
func (t *Table) IsGuessed() bool { return t.guesser != nil }

// Speculate runs attempt on the guessed types, which saves a pass over a text file
// when they hold. If they do not, it settles them and runs attempt again. needed
// returns the columns that attempt reads.
func (t *Table) Speculate(needed func() []int, attempt func() error) error {
	if t.guesser == nil {
		return attempt()
	}
	doubted := needed()
	if t.casts != nil {
		doubted = format.All(t.Source.Schema().NumFields())
	}
	if !t.guesser.Doubtful(doubted) {
		err := fault.Guard(attempt)
		if !errors.Is(err, format.ErrGuessedWrong) && !fault.Is(err, fault.Rule) {
			return err
		}
	}
	// Settling can add columns, which may be needed too.
	for {
		columns := append([]int{}, needed()...) // Not nil, which would stand for all.
		if err := t.Settle(columns, 0); err != nil {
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
	if t.guesser == nil || col < 0 {
		return cell.Spelling{Locale: t.opener.Locale}
	}
	return t.guesser.Spelling(col)
}

// Remember returns what lets Open skip the guessing next time, or nil. The table must be settled.
func (t *Table) Remember() json.RawMessage {
	if t.guesser == nil {
		return nil
	}
	return t.guesser.Remember()
}

// Summarizer returns the reader's own account of its rows, or nil.
func (t *Table) Summarizer() format.Summarizer {
	if summarizer, ok := t.Source.(format.Summarizer); ok && t.casts == nil {
		return summarizer
	}
	return nil
}

// IsConverted reports whether the user has given any of the table's types.
func (t *Table) IsConverted() bool { return t.casts != nil }

// SchemaID returns a short name that schemas share if their columns' names and types are the same.
func SchemaID(schema *arrow.Schema) string {
	hash := fnv.New64a()
	for i := range schema.NumFields() {
		field := schema.Field(i)
		_, _ = io.WriteString(hash, field.Name+"\x00"+field.Type.String()+"\x00") // A hash accepts any write.
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}
