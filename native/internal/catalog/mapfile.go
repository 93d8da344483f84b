package catalog

import (
	"bufio"
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/task"
	"basalticred/native/internal/vfs"
)

// The map's columns. The oldest maps end after colStats, and the next after colLocators. The last two are our own.
const (
	colRel = iota
	colSize
	colMtime
	colRows
	colStats
	colFirstRow
	colLocators
	colHash
	colReader
	colCheck
)

var mapFields = []arrow.Field{
	{Name: "rel_path", Type: arrow.BinaryTypes.String},
	{Name: "size_bytes", Type: arrow.PrimitiveTypes.Uint64},
	{Name: "mtime_ms", Type: arrow.PrimitiveTypes.Int64},
	{Name: "total_rows", Type: arrow.PrimitiveTypes.Uint64},
	{Name: "stats_json", Type: arrow.BinaryTypes.String},
	{Name: "first_global_row", Type: arrow.PrimitiveTypes.Uint64},
	{Name: "row_groups_json", Type: arrow.BinaryTypes.String},
	{Name: "content_hash", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "reader_json", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "entry_crc32c", Type: arrow.PrimitiveTypes.Uint32, Nullable: true},
}

const (
	mapVersion, mapSchema = 1, 3
	readOptionsKey        = "basaltic_red.read_options"
)

func (o Options) metadata() arrow.Metadata {
	columns, _ := json.Marshal(o.StatsColumns)
	keys := []string{"bazan.kind", "bazan.version", "bazan.payload", "bazan.map_schema", "bazan.checkpoint_stride_rows", "bazan.fingerprint", "bazan.stats_columns"}
	values := []string{"lake_map", strconv.Itoa(mapVersion), "arrow_ipc", strconv.Itoa(mapSchema), strconv.FormatInt(o.Stride, 10), o.Fingerprint, string(columns)}
	if read, _ := json.Marshal(o.Read); string(read) != "{}" {
		keys, values = append(keys, readOptionsKey), append(values, string(read))
	}
	return arrow.NewMetadata(keys, values)
}

// optionsOf checks that a schema is a map's, and returns its options.
func optionsOf(schema *arrow.Schema) (Options, error) {
	o, metadata := defaultOptions, schema.Metadata().ToMap()
	for key, newest := range map[string]int{"bazan.version": mapVersion, "bazan.map_schema": mapSchema} {
		if n, _ := strconv.Atoi(metadata[key]); n > newest {
			return o, fault.New(fault.Mismatch, "it is a map of a newer format (%s is %d). Upgrade basaltic-red, or replace it with create_map", key, n)
		}
	}
	sound := schema.NumFields() > colStats
	for i, field := range mapFields[:min(schema.NumFields(), colReader)] {
		sound = sound && schema.Field(i).Name == field.Name && arrow.TypeEqual(schema.Field(i).Type, field.Type)
	}
	for key, into := range map[string]any{"bazan.checkpoint_stride_rows": &o.Stride, "bazan.stats_columns": &o.StatsColumns, readOptionsKey: &o.Read} {
		if value, ok := metadata[key]; ok {
			sound = sound && json.Unmarshal([]byte(value), into) == nil
		}
	}
	if fingerprint, ok := metadata["bazan.fingerprint"]; ok || schema.NumFields() > colHash && len(metadata) > 0 {
		o.Fingerprint = fingerprint
	}
	if !sound || o.Stride <= 0 || o.Fingerprint != byMetadata && o.Fingerprint != byBLAKE3 {
		return defaultOptions, fault.Damaged("it does not have the columns and options of a lake map")
	}
	return o, nil
}

// A storedMap is an open map file.
type storedMap struct {
	format.Source
	Options
	env  *format.Env
	root string
}

func openMap(env *format.Env, root string) (*storedMap, error) {
	file, err := env.FS.Open(filepath.Join(root, MapName))
	if err != nil {
		return nil, err
	}
	m := &storedMap{env: env, root: root}
	err = m.guard(func() (err error) {
		if string(file.MustRead(make([]byte, 6), 0)) != "ARROW1" {
			return fault.Damaged("it does not start as an Arrow file does")
		}
		if m.Source, err = ipc.Open(format.File{File: file, Env: env}); err == nil {
			m.Options, err = optionsOf(m.Schema())
		}
		return err
	})
	if err != nil {
		file.Close()
		return nil, err
	}
	return m, nil
}

func (m *storedMap) guard(fn func() error) error {
	return fault.InFile(filepath.Join(m.root, MapName), fault.Guard(fn))
}

// salvageOptions reads the options from whichever copy of a damaged map's schema survives, and says which.
func salvageOptions(env *format.Env, root string) (Options, string, error) {
	file, err := env.FS.Open(filepath.Join(root, MapName))
	if err != nil {
		return defaultOptions, "", err
	}
	defer file.Close()
	for i, read := range []func(format.File) (*arrow.Schema, error){ipc.FooterSchema, ipc.LeadingSchema} {
		if schema, err := read(format.File{File: file, Env: env}); err == nil {
			if options, err := optionsOf(schema); err == nil || fault.Is(err, fault.Mismatch) {
				return options, []string{"the options in its footer", "the options at its start"}[i], fault.InFile(file.Path, err)
			}
		}
	}
	return defaultOptions, "the default options, as its own are lost", nil
}

// A page is some consecutive entries of a map, decoded as they are asked for.
type page struct {
	*format.Chunk
	columns [colCheck + 1]int // where each is in the map, or -1
	texts   [colCheck]func(row int) string
	numbers [colCheck][]int64
}

// pages visits the map in order, until visit returns task.ErrEnough.
func (m *storedMap) pages(visit func(*page) error) error {
	return m.guard(func() error {
		var columns [colCheck + 1]int
		for i, field := range mapFields {
			columns[i] = slices.IndexFunc(m.Schema().Fields(), func(f arrow.Field) bool { return f.Name == field.Name && arrow.TypeEqual(f.Type, field.Type) })
		}
		next, _, err := m.Scan(format.Request{Columns: format.All(m.Schema().NumFields())})
		for err == nil {
			var part *format.Part
			if part, err = next(); part == nil {
				break
			}
			err = part.Read(func(chunk *format.Chunk) error {
				return cmp.Or(m.env.Err(), visit(&page{Chunk: chunk, columns: columns}))
			})
		}
		if err == task.ErrEnough {
			return nil
		}
		return err
	})
}

// text returns a string that lasts only as long as the page. It is empty for a null or an absent column.
func (p *page) text(col, row int) string {
	if p.columns[col] < 0 {
		return ""
	}
	if p.texts[col] == nil {
		data := p.Borrow(p.columns[col]).Data
		text, valid := column.Texts(data), column.Validity(data)
		p.texts[col] = func(row int) string {
			if !valid.Allows(row) {
				return ""
			}
			return mem.String(text(row))
		}
	}
	return p.texts[col](row)
}

func (p *page) number(col, row int) int64 {
	if p.numbers[col] == nil {
		p.numbers[col] = column.Values[int64](p.Borrow(p.columns[col]).Data)
	}
	return p.numbers[col][row]
}

// entry returns a row whose strings last only as long as the page.
func (p *page) entry(row int) Entry {
	e := Entry{
		Rel: p.text(colRel, row), Size: p.number(colSize, row), MtimeMs: p.number(colMtime, row), Rows: p.number(colRows, row),
		Stats: p.text(colStats, row), Locators: p.text(colLocators, row), Hash: p.text(colHash, row), Reader: p.text(colReader, row),
	}
	if e.Reader != "" {
		e.corrupt = p.columns[colCheck] < 0 || column.Values[uint32](p.Borrow(p.columns[colCheck]).Data)[row] != e.checksum()
	}
	return e
}

func (e Entry) clone() *Entry {
	for _, text := range []*string{&e.Rel, &e.Stats, &e.Locators, &e.Hash, &e.Reader} {
		*text = strings.Clone(*text)
	}
	return &e
}

// entries visits every entry in order, and checks that they are consistent. Their strings last only during the visit.
func (m *storedMap) entries(visit func(*Entry) error) error {
	var firstRow int64
	var e Entry
	return m.pages(func(p *page) error {
		for row := range p.Len {
			if e = p.entry(row); e.Rel == "" || e.Rows < 0 || p.columns[colFirstRow] >= 0 && p.number(colFirstRow, row) != firstRow {
				return fault.Damaged("its entries do not add up")
			}
			e.firstRow, firstRow = firstRow, firstRow+e.Rows
			if err := visit(&e); err != nil {
				return err
			}
		}
		return nil
	})
}

// A batch holds about this many bytes, so that looking up one file decodes little.
const batchBytes = 4 << 20

// writeMap replaces the map with one of the entries, which it sorts.
func writeMap(env *format.Env, root string, options Options, entries []*Entry) error {
	slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.Rel, b.Rel) })
	schema := arrow.NewSchema(mapFields, new(options.metadata()))
	return env.FS.WriteFile(filepath.Join(root, MapName), func(draft *vfs.Draft) error {
		buffered := bufio.NewWriterSize(draft, 1<<20)
		w, err := arrowipc.NewFileWriter(buffered, arrowipc.WithSchema(schema))
		if err != nil {
			return err
		}
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		var firstRow int64
		for i, size := 0, 0; i <= len(entries) && err == nil; i++ {
			if i == len(entries) || size > batchBytes {
				err, size = cmp.Or(w.Write(builder.NewRecordBatch()), env.Err()), 0
			}
			if i < len(entries) {
				e := entries[i]
				e.appendTo(builder, firstRow)
				firstRow, size = firstRow+e.Rows, size+len(e.Rel)+len(e.Stats)+len(e.Locators)+len(e.Reader)
			}
		}
		return cmp.Or(err, w.Close(), buffered.Flush())
	})
}

func (e *Entry) appendTo(b *array.RecordBuilder, firstRow int64) {
	stored := *e
	stored.Locators = cmp.Or(e.Locators, "[]")
	for col, text := range [...]string{colRel: e.Rel, colStats: e.Stats, colLocators: stored.Locators, colHash: e.Hash, colReader: e.Reader} {
		if texts, ok := b.Field(col).(*array.StringBuilder); ok && text == "" && mapFields[col].Nullable {
			texts.AppendNull()
		} else if ok {
			texts.Append(text)
		}
	}
	b.Field(colSize).(*array.Uint64Builder).Append(uint64(e.Size))
	b.Field(colMtime).(*array.Int64Builder).Append(e.MtimeMs)
	b.Field(colRows).(*array.Uint64Builder).Append(uint64(e.Rows))
	b.Field(colFirstRow).(*array.Uint64Builder).Append(uint64(firstRow))
	b.Field(colCheck).(*array.Uint32Builder).Append(stored.checksum())
}
