package pipeline

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cast"
	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/input"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// A Purpose says how a file is fitted to its table's columns.
//
// INVARIANT: those from forChecks on may be for trash, and those from forStored on are for our own files.
type Purpose int

const (
	forDeliveries Purpose = iota
	// forReleased is for a delivery that the user has let in, though it may not be whole.
	forReleased
	// forChecks is for any data, which may be trash.
	forChecks
	// forStored is for our own files as they are, and forEntering for such rows on their way into clean.
	forStored
	forEntering
)

func (d *design) opener(base *input.Opener, purpose Purpose) (*input.Opener, error) {
	fit := &input.Fit{
		Aliases: map[string][]string{}, Checks: map[string]input.Check{},
		DropsExtra: d.DropsExtra || purpose >= forStored, // A migration has checked that those are null.
		TakesTrash: purpose >= forChecks,
		Advice:     "Add it to columns or to a column's aliases, or set extra_columns = 'drop'",
	}
	if d.hasSensitive() {
		fit.Mask = mask
	}
	for col, field := range d.fields {
		fit.Aliases[field.Name] = d.Columns[col].Aliases
		if slices.Contains(d.layout.PartitionBy, col) && column.IsText(field.Type) && purpose != forStored {
			fit.Checks[field.Name] = publish.NameCheck(field.Name, len(d.PartitionBy))
		}
	}

	options := d.Read
	options.Whole = purpose == forDeliveries || purpose == forChecks
	options.BadRowTolerance = d.badRowTolerance()
	if purpose >= forStored {
		options.Format = "parquet"
	}
	return base.WithFit(options, d.Schema, fit)
}

// with opens a file for its purpose, and calls fn with it.
func (t *table) with(in Input, fn func(*input.Table) error) error {
	opener, err := t.opener(t.gate.Opener, in.Purpose)
	if err != nil {
		return err
	}
	return opener.With(in.file(), fn)
}

// castTo is cast.New for values that come without their file, so that only the options tell how text is spelled.
func castTo(field arrow.Field, from arrow.DataType, locale cell.Locale) cast.Func {
	return cast.New(from, field.Type, cast.Origin{Name: field.Name, Spelling: cell.Spelling{Locale: locale}})
}

// An Input is a file with rows for a table. It can be sent to a worker, or through Python.
type Input struct {
	Path ledger.Name `json:"path"`
	// Rel is the path that its delivery has within the source.
	Rel     ledger.Name   `json:"rel"`
	Version store.Version `json:"version"`
	Keys    []target.Key  `json:"keys,omitempty"`
	Purpose Purpose       `json:"purpose"`
}

func (in Input) file() target.File {
	return target.File{Path: string(in.Path), Rel: string(in.Rel), Version: in.Version, Partition: in.Keys}
}

// ownKeys leaves out the keys above the directory of a file's target that are no columns. They say where the
// target is, and nothing of its rows.
func (d *design) ownKeys(all []target.Key, rel string) []target.Key {
	within := target.KeysOf(store.Dir(rel))
	return slices.DeleteFunc(slices.Clone(all), func(key target.Key) bool {
		isIt := func(name string) bool { return column.Fold(name) == column.Fold(key.Name) }
		return !slices.ContainsFunc(within, func(k target.Key) bool { return k.Name == key.Name }) &&
			!slices.ContainsFunc(d.names(), isIt) &&
			!slices.ContainsFunc(d.Columns, func(c ColumnTerms) bool { return slices.ContainsFunc(c.Aliases, isIt) })
	})
}

// keysOf returns the partition keys of a delivery.
func (t *table) keysOf(file ledger.Name) []target.Key {
	return t.ownKeys(target.KeysOf(store.Dir(store.Join(t.source, string(file)))), string(file))
}
