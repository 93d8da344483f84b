package input

import (
	"cmp"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// A Config is what a call reads its files with.
type Config struct {
	Run     *task.Run
	Store   store.Store
	Scratch *spill.Area
	Host    format.Host
	// Describer is nil if every target is a path.
	Describer target.Describer
	Options   format.Options
	// Registered holds the formats that the user added, by extension.
	Registered map[string]format.Registration
	// Plain turns off the fast paths, so that tests can compare them with the general ones.
	Plain bool
	// Schema, unless nil, is the IPC form of the schema that every table must have.
	Schema []byte
	// Fit is nil unless that schema is a contract's.
	Fit *Fit
}

// An Opener lists and opens the files of one call.
type Opener struct {
	Run     *task.Run
	Store   store.Store
	Scratch *spill.Area
	Formats registry.Formats
	// Locale is what the options say about the spelling of text.
	Locale cell.Locale

	config Config
	env    *format.Env
	// types are those of ReadOptions.column_types, and schema is the Config's.
	types  []arrow.Field
	schema *arrow.Schema
	fields []arrow.Field // of schema
}

// NewOpener checks the options, and returns an opener.
func NewOpener(c Config) (*Opener, error) {
	o := &Opener{
		Run:     c.Run,
		Store:   c.Store,
		Scratch: c.Scratch,
		Formats: registry.Formats{Registered: c.Registered, Forced: c.Options.Format},
		Locale:  text.LocaleOf(c.Options),
		config:  c,
	}
	o.env = &format.Env{
		Run: c.Run, Options: c.Options, Host: c.Host, Scratch: c.Scratch, Plain: c.Plain,
		DeclaredText: o.isDeclaredText,
	}
	if err := cmp.Or(o.Formats.Check(), text.CheckFormats(c.Options)); err != nil {
		return nil, err
	}

	if c.Options.ColumnTypes != nil {
		types, err := ipc.DecodeSchema(c.Options.ColumnTypes)
		if err != nil {
			return nil, err
		}
		o.types = types.Fields()
	}
	if c.Schema != nil {
		schema, err := ipc.DecodeSchema(c.Schema)
		if err != nil {
			return nil, err
		}
		o.schema = withoutPandasRanges(schema)
		o.fields = o.schema.Fields()
	}
	return o, nil
}

// Options returns the options that files are read with.
func (o *Opener) Options() format.Options { return o.config.Options }

// IsPlain and SchemaMessage return the Config's Plain and Schema.
func (o *Opener) IsPlain() bool         { return o.config.Plain }
func (o *Opener) SchemaMessage() []byte { return o.config.Schema }

// WithOptions returns an opener for the same call that reads with other options.
func (o *Opener) WithOptions(options format.Options) (*Opener, error) {
	c := o.config
	c.Options = options
	return NewOpener(c)
}

// Aside is WithOptions for reading what the call only looks at, while it does nothing else.
// Neither the readers' warnings nor their progress reach the caller.
func (o *Opener) Aside(options format.Options) (*Opener, error) {
	c := o.config
	c.Run, c.Options = task.NewRun(o.Run.Context, o.Run.Budget, o.Run.Workers), options
	return NewOpener(c)
}

// WithSchema returns an opener for the same call that gives every table a schema, as in Config.
func (o *Opener) WithSchema(schema []byte) (*Opener, error) {
	c := o.config
	c.Schema = schema
	return NewOpener(c)
}

// WithStore returns an opener that reaches the same files through another store.
func (o *Opener) WithStore(s store.Store) *Opener {
	other := *o
	other.Store, other.config.Store = s, s
	return &other
}

// Apart returns an opener for work that is done within a worker of this one's run. It has a worker of its own, so
// that it waits for no slot, and its warnings go nowhere.
func (o *Opener) Apart() *Opener {
	c := o.config
	c.Run = task.NewRun(o.Run.Context, o.Run.Budget, 1)
	other, _ := NewOpener(c) // It has taken the same options once.
	return other
}

// WithScratch returns an opener that spills to another area.
func (o *Opener) WithScratch(area *spill.Area) *Opener {
	other := *o
	other.Scratch, other.config.Scratch = area, area
	return &other
}

// MayFlaw reports whether an option is set that can send a row to trash for not being readable.
func (o *Opener) MayFlaw() bool {
	return o.Options().ColumnTypes != nil || o.schema != nil || o.Options().TrashBadLines
}

// typeOf returns the type that column_types gives a column, or nil.
func (o *Opener) typeOf(name string) arrow.DataType {
	if o.Options().OneType {
		return o.types[0].Type
	}
	if i := column.Match(o.types, name); i >= 0 {
		return o.types[i].Type
	}
	return nil
}

func (o *Opener) isTyped(name string) bool {
	return o.typeOf(name) != nil || o.PlaceOf(name) >= 0
}

func (o *Opener) isDeclaredText(name string) bool {
	declared := o.typeOf(name)
	if declared == nil && o.isTyped(name) {
		declared = o.fields[o.PlaceOf(name)].Type
	}
	return declared != nil && column.IsText(column.ValueType(declared))
}

// List finds the files of a target.
func (o *Opener) List(given string, options target.Options) (*target.Snapshot, error) {
	return o.Lister().List(given, options)
}

// Lister returns what List uses.
func (o *Opener) Lister() target.Lister {
	return target.Lister{Run: o.Run, Store: o.Store, Formats: o.Formats, Describer: o.config.Describer}
}

// KeepInput is that of format.Host.
func (o *Opener) KeepInput() error { return o.config.Host.KeepInput() }

// OpenQuery starts a subquery.
func (o *Opener) OpenQuery(query string) (format.Source, error) {
	return hosted.OpenQuery(o.env, query)
}

// OpenRaw opens a file for its bytes.
func (o *Opener) OpenRaw(key string) (format.File, error) {
	file, err := store.OpenFile(o.Run, o.Store, key, nil)
	return format.File{File: file, Env: o.env}, err
}

// Open opens a file as a table. inferred, unless nil, returns what a map has inferred of the given version of it.
func (o *Opener) Open(file target.File, inferred func(store.Version) json.RawMessage) (*Table, error) {
	if file.Version != (store.Version{}) {
		// Expecting the version that was listed saves a request. If there is a newer one by now, that is read.
		if t, err := o.open(file, &file.Version, inferred); !fault.Is(err, fault.Changed) {
			return t, err
		}
	}
	return o.open(file, nil, inferred)
}

func (o *Opener) open(
	file target.File, expected *store.Version, inferred func(store.Version) json.RawMessage,
) (*Table, error) {
	t := &Table{Path: file.Path, opener: o, keys: file.Partition}
	if err := t.Guard(func() error { return t.openSource(file, expected, inferred) }); err != nil {
		return nil, err
	}
	t.source = o.withPandasIndex(t.source, file.Path)
	t.inferrer, _ = t.source.(format.Inferrer)
	if err := t.Guard(t.conformSchema); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// With opens a file, runs fn on it under Guard, and closes it.
func (o *Opener) With(file target.File, fn func(*Table) error) error {
	t, err := o.Open(file, nil)
	if err != nil {
		return err
	}
	defer t.Close()
	return t.Guard(func() error { return fn(t) })
}
