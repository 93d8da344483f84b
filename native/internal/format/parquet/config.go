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
	elements []element
	leaves   []outLeaf
	// firstLeaf has an entry per column, and then the number of leaves.
	firstLeaf []int
}

// An outLeaf is a leaf column of the file being written.
type outLeaf struct {
	leaf
	path           []string
	maxDef, maxRep int
	// categorical columns keep their whole dictionary, in order, as readers make categories of it.
	categorical bool
}

// NewWriterConfig works out how each column is stored. With hash, values that do not come as dictionary codes are
// given a dictionary if they repeat; without it they are written as they are.
func NewWriterConfig(schema *arrow.Schema, codec Codec, hash bool) (*WriterConfig, error) {
	c := &WriterConfig{schema: schema, codec: codec, hash: hash}
	c.elements = []element{{name: "schema", physical: typeGroup, children: schema.NumFields(), fieldID: -1}}
	for _, field := range schema.Fields() {
		c.firstLeaf = append(c.firstLeaf, len(c.leaves))
		if unsupported := c.add(field, outLeaf{}); unsupported != nil {
			return nil, fault.New(fault.Value,
				"column %q holds %s, which Parquet cannot store. Drop or convert it first", field.Name, unsupported)
		}
	}
	c.firstLeaf = append(c.firstLeaf, len(c.leaves))
	return c, nil
}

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
	c.elements = append(c.elements, e)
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
	c.elements = append(c.elements, e)

	at.path = append(at.path, entryName)
	at.maxDef++
	at.maxRep++
	return c.addGroup(element{name: entryName, physical: typeGroup, repetition: repeated, fieldID: -1}, children, at)
}

func (c *WriterConfig) addLeaf(e element, field arrow.Field, at outLeaf) arrow.DataType {
	t := column.Storage(field.Type)
	at.leaf = leaf{&e, column.ValueType(t)}
	at.categorical = t.ID() == arrow.DICTIONARY
	if extension, _ := field.Metadata.GetValue(extensionKey); !e.store(at.values, extension) {
		return t
	}
	c.elements = append(c.elements, e)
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
func (c *WriterConfig) metadata() (keys, values []string, err error) {
	for i, key := range c.schema.Metadata().Keys() {
		if key != arrowSchemaKey && key != stampKey {
			keys = append(keys, key)
			values = append(values, c.schema.Metadata().Values()[i])
		}
	}

	// Runs are written as their values, and are read back as those.
	fields := c.schema.Fields()
	for i, field := range fields {
		if field.Type.ID() == arrow.RUN_END_ENCODED {
			fields[i].Type = column.ValueType(field.Type)
		}
	}
	message, err := ipc.EncodeSchema(arrow.NewSchema(fields, new(arrow.NewMetadata(keys, values))))
	return append(keys, arrowSchemaKey), append(values, base64.StdEncoding.EncodeToString(message)), err
}
