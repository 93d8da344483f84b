package input

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/target"
)

// A projected source is a file of a table, with the table's columns in place of its own. Since the file was
// written, those may have been renamed, widened, added or dropped, and partition columns may never have been in it.
type projected struct {
	format.Source
	schema  *arrow.Schema
	columns []projection
}

// A projection makes one column of a table.
type projection struct {
	// stored is the file's column, or -1. reshape is nil if that has the table's type already.
	stored  int
	reshape reshaper
	// constant is every row's value if the file has no such column, as in target.File. It is nil for a null.
	constant []byte
}

// openPartOfTable opens a file of a table. That is Parquet, whatever its name and the options say.
func (o *Opener) openPartOfTable(file format.File, listed target.File) (source format.Source, err error) {
	file.ParquetTypes = !listed.Table.ArrowTypes
	stored, err := parquet.Open(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	if source, err = o.asPartOfTable(stored, listed); err != nil {
		stored.Close()
	}
	return source, err
}

// asPartOfTable gives a Parquet source the columns of its table, and leaves out its deleted rows.
func (o *Opener) asPartOfTable(source format.Source, file target.File) (format.Source, error) {
	schema, err := o.schemaOf(file.Table)
	if err != nil {
		return nil, err
	}
	if rows := declaredRows(source); file.StoredRows != nil && rows != *file.StoredRows {
		return nil, fault.Damaged("it has %d rows, where its table has noted %d", rows, *file.StoredRows)
	}
	stored := source.Schema().Fields()
	if !canBeFound(file.Table.Columns, stored) {
		return nil, fault.New(fault.Unreadable,
			"its columns have no field ids, and its table does not say which names stand for which")
	}

	p := &projected{Source: source, schema: schema, columns: make([]projection, schema.NumFields())}
	places := findColumns(file.Table.Columns, stored)
	for i, field := range schema.Fields() {
		c := &p.columns[i]
		switch c.stored, c.constant = places[i], file.Constants[field.Name]; {
		case c.stored >= 0:
			c.reshape, err = newReshaper(field.Name, stored[c.stored].Type, field.Type, file.Table.Columns[i])
		case c.constant == nil && !field.Nullable:
			err = fault.New(fault.Unreadable, "it lacks the column %q, which its table requires", field.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	if file.Deleted == nil {
		return p, nil
	}
	return withoutDeleted(p, declaredRows(source), file.Deleted)
}

// schemaOf decodes a table's schema, once for all of its files.
func (o *Opener) schemaOf(table *target.Table) (*arrow.Schema, error) {
	if known, ok := o.env.Memo.Load(table); ok {
		return known.(*arrow.Schema), nil
	}
	schema, err := ipc.DecodeSchema(table.Schema)
	if err == nil {
		schema = withoutPandasRanges(schema)
		o.env.Memo.Store(table, schema)
	}
	return schema, err
}

func fieldID(field arrow.Field) (id int, has bool) {
	text, _ := field.Metadata.GetValue("PARQUET:field_id")
	id, err := strconv.Atoi(text)
	return id, err == nil && id >= 0
}

// canBeFound is false if the columns go by ids alone and the stored ones have none. All would seem to be absent.
func canBeFound(columns []target.Column, stored []arrow.Field) bool {
	return slices.ContainsFunc(stored, func(f arrow.Field) bool { _, has := fieldID(f); return has }) ||
		!slices.ContainsFunc(columns, func(c target.Column) bool { return c.ID != nil }) ||
		slices.ContainsFunc(columns, func(c target.Column) bool { return c.Names != nil })
}

// findColumns returns the place of each column among the stored ones, or -1.
func findColumns(columns []target.Column, stored []arrow.Field) []int {
	byID, byName, byFolded := map[int]int{}, map[string]int{}, map[string]int{}
	for i, field := range slices.Backward(stored) {
		if id, has := fieldID(field); has {
			byID[id] = i
		}
		byName[field.Name], byFolded[strings.ToLower(field.Name)] = i, i
	}

	find := func(c target.Column) (place int, found bool) {
		if c.ID != nil && len(byID) > 0 { // Its name may be that of a column that was dropped.
			place, found = byID[*c.ID]
			return place, found
		}
		for _, name := range c.Names {
			// Delta's names are the same in any case. Iceberg's, which come with an id, are not.
			if place, found = byName[name]; !found && c.ID == nil {
				place, found = byFolded[strings.ToLower(name)]
			}
			if found {
				break
			}
		}
		return place, found
	}

	places := make([]int, len(columns))
	for i, c := range columns {
		place, found := find(c)
		if places[i] = place; !found {
			places[i] = -1
		}
	}
	return places
}

func (p *projected) Schema() *arrow.Schema { return p.schema }

func (p *projected) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	var stored []int
	for _, col := range request.Columns {
		if p.columns[col].stored >= 0 {
			stored = append(stored, p.columns[col].stored)
		}
	}
	slices.Sort(stored)
	// The table's types say what a value means, so nothing is to be written again as the file has it.
	request.Columns, request.Verbatim = slices.Compact(stored), false

	next, firstRow, err := p.Source.Scan(request)
	return changeParts(next, func(part *format.Part) {
		changeChunks(part, func(raw *format.Chunk, yield func(*format.Chunk) error) error {
			return p.project(raw).Yield(yield)
		})
	}), firstRow, err
}

func (p *projected) project(raw *format.Chunk) *format.Chunk {
	return &format.Chunk{
		Len:  raw.Len,
		Load: func(col int) *column.Vector { return p.load(raw, col) },
		Sketch: func(col int) column.Outline {
			if c := p.columns[col]; c.stored >= 0 && c.reshape == nil {
				return raw.Outline(c.stored)
			}
			return column.Outline{}
		},
	}
}

func (p *projected) load(raw *format.Chunk, col int) *column.Vector {
	c, field := p.columns[col], p.schema.Field(col)
	if c.stored < 0 {
		return repeat(field.Type, c.constant, raw.Len)
	}

	v := raw.Column(c.stored)
	if valid := v.Validity(); !field.Nullable && !valid.IsNil() && valid.Count() < raw.Len {
		v.Release()
		panic(fault.New(fault.Unreadable, "its column %q has nulls, which its table does not allow", field.Name))
	}
	if c.reshape == nil {
		return v
	}
	defer v.Release()
	data := v.Decode()
	defer data.Release()
	return column.OwnHeap(c.reshape(data))
}

// repeat returns a column with one value in every row. It is coded, so that a rule judges it once.
func repeat(t arrow.DataType, value []byte, rows int) *column.Vector {
	var entry arrow.ArrayData
	switch {
	case value == nil:
		return column.OwnHeap(column.NewNulls(t, rows))
	case t.ID() == arrow.BOOL:
		return column.Own(column.NewBools(kernel.Filled(rows, value[0] != 0), kernel.Mask{}))
	case column.IsBytes(t):
		entry = column.NewTexts(t, 1, kernel.Mask{}, func(int) []byte { return value })
	default:
		entry = column.NewFixed(t, 1, mem.Clone(value), kernel.Mask{})
	}
	dict := column.NewDictionary(entry)
	defer dict.Release()
	return column.NewCoded(t, dict, mem.Zeroed[uint32](rows), kernel.Mask{})
}
