package parquet

import (
	"encoding/base64"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/ipc"
)

// A WriterConfig says how tables of one schema are written. Any number of workers may share it.
type WriterConfig struct {
	schema   *arrow.Schema
	codec    Codec
	hash     bool
	elements []*element
	leaves   []outLeaf
	// firstLeaf has an entry per column, and then the number of leaves.
	firstLeaf []int
	// pageBytes is the size from which a page is closed.
	pageBytes int

	origin *Origin
	places []int // of the columns in the origin, or -1
}

// The open pages of a group hold about smallBytes together, but none is closed below this size.
const minPageBytes = 1 << 10

// An encoder takes about this much beside its pages.
const bytesPerEncoder = 1 << 10

// Overhead returns the bytes that a group takes beside its Size, which counts in a wide table.
func (c *WriterConfig) Overhead() int64 { return int64(len(c.leaves)) * bytesPerEncoder }

// An outLeaf is a leaf column of the file being written.
type outLeaf struct {
	leaf
	path           []string
	maxDef, maxRep int
	// categories is the type of a categorical column. It keeps its whole dictionary, in order, for readers to use.
	categories *arrow.DictionaryType
}

// NewWriterConfig works out how each column is stored. With hash, values that do not come as dictionary codes are
// given a dictionary if they repeat; without it they are written as they are. origin may be nil.
func NewWriterConfig(schema *arrow.Schema, origin *Origin, codec Codec, hash bool) (*WriterConfig, error) {
	fields := schema.Fields()
	c := &WriterConfig{schema: schema, codec: codec, hash: hash, origin: origin, places: origin.places(fields)}
	c.elements = []*element{{name: "schema", physical: typeGroup, children: schema.NumFields(), fieldID: -1}}
	c.leaves = make([]outLeaf, 0, len(fields))
	for col, field := range fields {
		firstElement := len(c.elements)
		c.firstLeaf = append(c.firstLeaf, len(c.leaves))
		if unsupported := c.add(field, outLeaf{}); unsupported != nil {
			return nil, fault.New(fault.Value,
				"column %q holds %s, which Parquet cannot store. Drop or convert it first", field.Name, unsupported)
		}
		if place := c.places[col]; place >= 0 {
			carry(c.elements[firstElement:], c.leaves[c.firstLeaf[col]:], origin.file.columns[place].elements)
		}
	}
	c.firstLeaf = append(c.firstLeaf, len(c.leaves))
	c.pageBytes = max(minPageBytes, min(smallBytes/max(1, len(c.leaves)), 128<<10))
	return c, nil
}

// AlwaysHash turns on what NewWriterConfig calls hash. It must come before the first group.
func (c *WriterConfig) AlwaysHash() { c.hash = true }

// isOptional says whether a field gets a definition level.
func isOptional(field arrow.Field) bool {
	return field.Nullable || column.ValueType(field.Type).ID() == arrow.NULL
}

// add puts a field below the levels and path of parent, and returns the type that it cannot store, if any.
func (c *WriterConfig) add(field arrow.Field, parent outLeaf) arrow.DataType {
	e := element{name: field.Name, physical: typeGroup, fieldID: fieldID(field)}
	at := parent
	at.path = append(slices.Clone(parent.path), field.Name)
	if isOptional(field) {
		e.repetition = optional
		at.maxDef++
	}

	switch t := column.Storage(field.Type).(type) {
	case *arrow.StructType:
		if t.NumFields() == 0 {
			return field.Type
		}
		return c.addGroup(e, t.Fields(), at)
	case *arrow.MapType:
		key, value := t.KeyField(), t.ItemField()
		key.Name, value.Name = "key", "value"
		e.logical.kind = logicalMap
		return c.addRepeated(e, "key_value", []arrow.Field{key, value}, at)
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType:
		item := t.(arrow.ListLikeType).ElemField()
		item.Name = "element"
		e.logical.kind = logicalList
		return c.addRepeated(e, "list", []arrow.Field{item}, at)
	}
	return c.addLeaf(e, field, at)
}

// addGroup adds a node and the fields below it. Like the next two, it returns as add does.
func (c *WriterConfig) addGroup(e element, children []arrow.Field, at outLeaf) arrow.DataType {
	e.children = len(children)
	c.elements = append(c.elements, &e)
	for _, child := range children {
		if unsupported := c.add(child, at); unsupported != nil {
			return unsupported
		}
	}
	return nil
}

// addRepeated adds a list or map in the standard form: its own node, a repeated one, and the entries' fields.
func (c *WriterConfig) addRepeated(e element, entryName string, children []arrow.Field, at outLeaf) arrow.DataType {
	e.children = 1
	c.elements = append(c.elements, &e)

	at.path = append(at.path, entryName)
	at.maxDef++
	at.maxRep++
	return c.addGroup(element{name: entryName, physical: typeGroup, repetition: repeated, fieldID: -1}, children, at)
}

func (c *WriterConfig) addLeaf(e element, field arrow.Field, at outLeaf) arrow.DataType {
	t := column.Storage(field.Type)
	at.leaf = leaf{&e, column.ValueType(t)}
	at.categories, _ = t.(*arrow.DictionaryType)
	if extension, _ := field.Metadata.GetValue(extensionKey); !e.store(at.values, extension) {
		return t
	}
	c.elements = append(c.elements, &e)
	c.leaves = append(c.leaves, at)
	return nil
}

// fieldID returns the id that a field was read with, or -1.
func fieldID(field arrow.Field) int {
	text, _ := field.Metadata.GetValue(fieldIDKey)
	id, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return -1
	}
	return int(id)
}

// metadata returns the footer's keys and values: the schema's own, and then the Arrow schema itself.
// outgrown is as in Writer.
func (c *WriterConfig) metadata(outgrown []bool) (keys, values []string, err error) {
	keys, values = c.ownMetadata()

	fields := c.schema.Fields()
	for i, field := range fields {
		switch leaves := outgrown[c.firstLeaf[i]:c.firstLeaf[i+1]]; {
		case field.Type.ID() == arrow.RUN_END_ENCODED: // Runs are written as their values, and read back as those.
			fields[i].Type = column.ValueType(field.Type)
		case slices.Contains(leaves, true):
			fields[i].Type = withWiderIndices(field.Type, &leaves)
		}
	}
	message, err := ipc.EncodeSchema(arrow.NewSchema(fields, new(arrow.NewMetadata(keys, values))))
	return append(keys, arrowSchemaKey), append(values, base64.StdEncoding.EncodeToString(message)), err
}
