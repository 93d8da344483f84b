package parquet

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
)

// Keys of the footer's metadata, and of a field's.
const (
	arrowSchemaKey = "ARROW:schema"
	// stampKey holds what a lake writer knows of the file's source. Readers do not pass it on.
	stampKey      = "basaltic_red.stamp"
	extensionKey  = column.ExtensionName
	extensionData = column.ExtensionData
	fieldIDKey    = "PARQUET:field_id"
)

// A mapping is a Parquet schema and the Arrow schema that pyarrow reads it as.
type mapping struct {
	schema   *arrow.Schema
	elements []element
	columns  []topColumn
	paths    []string // of the leaves
	// levels says for each leaf how many kinds its pages have: none, definition, or repetition too.
	levels []int
	// irregular is set for the nested shapes and types that pqarrow misreads.
	irregular bool
	// hasOwnCategories is set if the dictionaries of a column's row groups cannot be united.
	hasOwnCategories bool
}

// A topColumn is a column of the table.
type topColumn struct {
	elements []element
	// flat is the column's one element, or nil if it is nested.
	flat               *element
	firstLeaf, endLeaf int
}

// findMapping works out the schema, once for all the files of a call that share it.
func (f *file) findMapping() (*mapping, error) {
	type memoKey struct {
		elements, metadata string
		parquetTypes       bool
	}
	var keys, values []string
	for i, key := range f.keys {
		if key != stampKey {
			keys, values = append(keys, key), append(values, f.values[i])
		}
	}
	key := memoKey{string(f.rawSchema), strings.Join(append(keys, values...), "\x00"), f.ParquetTypes}
	type entry struct {
		key memoKey
		*mapping
	}

	// Only the latest is kept, as a lake may have as many schemas as files.
	if latest, ok := f.Env.Memo.Load(memoKey{}); ok && latest.(entry).key == key {
		return latest.(entry).mapping, nil
	}
	m, err := f.newMapping(arrow.NewMetadata(keys, values))
	if err == nil {
		f.Env.Memo.Store(memoKey{}, entry{key, m})
	}
	return m, err
}

func (f *file) newMapping(metadata arrow.Metadata) (*mapping, error) {
	elements := decodeElements(f.rawSchema)
	m := &mapping{elements: elements}
	if len(elements) == 0 {
		return nil, fault.Damaged("it has no schema")
	}

	var fields []arrow.Field
	rest := elements[1:]
	for range elements[0].children {
		top := topColumn{elements: rest, firstLeaf: len(m.paths)}
		if len(rest) > 0 && rest[0].physical != typeGroup && rest[0].repetition != repeated {
			top.flat = &rest[0]
		}
		fields = append(fields, m.field(&rest, nil))
		top.elements, top.endLeaf = top.elements[:len(top.elements)-len(rest)], len(m.paths)
		m.columns = append(m.columns, top)
	}

	origin, err := f.storedSchema()
	if err != nil {
		return nil, err
	}
	if origin != nil {
		metadata = origin.Metadata()
	}
	if origin != nil && origin.NumFields() == len(fields) && !f.ParquetTypes {
		for i := range fields {
			fields[i] = m.restore(fields[i], origin.Field(i), m.columns[i].flat != nil)
		}
	}
	m.schema = arrow.NewSchema(fields, &metadata)
	return m, nil
}

// storedSchema returns the Arrow schema that the writer had, or nil if it left none.
func (f *footer) storedSchema() (*arrow.Schema, error) {
	stored := f.value(arrowSchemaKey)
	if stored == "" {
		return nil, nil
	}
	message, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(stored, "="))
	if err != nil {
		return nil, fault.Decoding(err)
	}
	return ipc.DecodeSchema(message)
}

// field consumes the elements of one field.
func (m *mapping) field(rest *[]element, parents []*element) arrow.Field {
	if len(*rest) == 0 || len(parents) > format.MaxDepth {
		panic(fault.Damaged("its schema is cut off, or nested more than %d levels deep", format.MaxDepth))
	}
	e := &(*rest)[0]
	*rest = (*rest)[1:]
	if !utf8.ValidString(e.name) {
		panic(fault.Damaged("the name %q is not UTF-8", e.name))
	}
	field := arrow.Field{Name: e.name, Nullable: e.repetition == optional, Metadata: fieldMetadata(e)}
	path := append(slices.Clip(parents), e)

	// In the standard form, the node below a list or map is repeated, and no other is.
	isEntry := false
	if len(parents) > 0 {
		parent := parents[len(parents)-1]
		isEntry = parent.isListOrMap() && parent.repetition != repeated
	}
	m.irregular = m.irregular || isEntry != (e.repetition == repeated)

	if e.physical != typeGroup {
		m.addLeaf(path)
		field.Type = e.arrowType()
		isOdd := e.repetition == repeated || field.Metadata.FindKey(extensionKey) >= 0
		m.irregular = m.irregular || isOdd && len(parents) > 0
		return field
	}

	var children []arrow.Field
	for range e.children {
		children = append(children, m.field(rest, path))
	}
	field.Type = arrow.StructOf(children...)
	if e.isListOrMap() && !isEntry {
		field.Type = m.unwrap(e, children)
	}
	m.irregular = m.irregular || len(children) == 0
	return field
}

func (e *element) isListOrMap() bool {
	return e.logical.kind == logicalList || e.logical.kind == logicalMap
}

// addLeaf records the leaf that a path ends in.
func (m *mapping) addLeaf(path []*element) {
	var names []string
	levels := 0
	for _, step := range path {
		names = append(names, step.name)
		// The number of a repetition is also how many kinds of level it takes.
		levels = max(levels, min(step.repetition, repeated))
	}
	m.paths = append(m.paths, strings.Join(names, "."))
	m.levels = append(m.levels, levels)
}

// unwrap returns the type of a list or map in the standard form of three levels.
func (m *mapping) unwrap(e *element, children []arrow.Field) arrow.DataType {
	if len(children) == 1 {
		entry, _ := children[0].Type.(*arrow.StructType)
		switch legacy := children[0].Name == "array" || strings.HasSuffix(children[0].Name, "_tuple"); {
		case entry == nil || legacy:
		case e.logical.kind == logicalList && entry.NumFields() == 1:
			return arrow.ListOfField(entry.Field(0))
		case e.logical.kind == logicalMap && entry.NumFields() == 2 && !entry.Field(0).Nullable:
			return arrow.MapOfFields(entry.Field(0), entry.Field(1))
		}
	}
	m.irregular = true
	return arrow.Null
}

func fieldMetadata(e *element) arrow.Metadata {
	var keys, values []string
	if e.fieldID >= 0 {
		keys = []string{fieldIDKey}
		values = []string{strconv.Itoa(e.fieldID)}
	}
	if name := map[int]string{logicalJSON: "arrow.json", logicalUUID: "arrow.uuid"}[e.logical.kind]; name != "" {
		keys = append(keys, extensionKey, extensionData)
		values = append(values, name, "")
	}
	return arrow.NewMetadata(keys, values)
}
