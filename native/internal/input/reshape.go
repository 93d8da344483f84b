package input

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/cast"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/target"
)

// A reshaper gives values the type that their table has for them. It panics if one would change.
type reshaper func(arrow.ArrayData) arrow.ArrayData

// newReshaper returns nil if there is nothing to do. name is that of the table's column, for messages.
func newReshaper(name string, from, to arrow.DataType, c target.Column) (reshaper, error) {
	_, isNested := to.(arrow.NestedType)
	// Equal nested types prove nothing, as two fields may have swapped their names. A table that has no such
	// history does not describe the parts.
	if (!isNested || c.Parts == nil) && arrow.TypeEqual(from, to, arrow.CheckMetadata()) {
		return nil, nil
	}

	var reshape reshaper
	var err error
	switch from = column.ValueType(from); {
	case from.ID() == arrow.NULL:
		reshape = func(data arrow.ArrayData) arrow.ArrayData { return column.NewNulls(to, data.Len()) }
	case !isNested:
		reshape = reshapeValues(name, from, to)
	case c.Parts == nil && arrow.TypeEqual(from, to):
		reshape = func(data arrow.ArrayData) arrow.ArrayData { return relabel(data, to) }
	case from.ID() == arrow.STRUCT && to.ID() == arrow.STRUCT:
		reshape, err = reshapeStruct(name, from.(*arrow.StructType), to.(*arrow.StructType), c.Parts)
	case from.ID() == arrow.MAP && to.ID() == arrow.MAP:
		reshape, err = reshapeMap(name, from.(*arrow.MapType), to.(*arrow.MapType), c.Parts)
	case to.ID() == arrow.LIST:
		reshape, err = reshapeList(name, from, to.(*arrow.ListType), c.Parts)
	}
	if reshape == nil && err == nil {
		err = fault.New(fault.Unreadable, "its column %q has the type %s, where its table has %s", name, from, to)
	}
	return reshape, err
}

// apply is the reshaper for any array, also if there is nothing to do.
func (r reshaper) apply(data arrow.ArrayData) arrow.ArrayData {
	if r == nil {
		data.Retain()
		return data
	}
	decoded := (&column.Vector{Data: data}).Decode()
	defer decoded.Release()
	return r(decoded)
}

// relabel returns data under a type with the same layout at every depth.
func relabel(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	nested, isNested := t.(arrow.NestedType)
	if !isNested {
		return column.Retype(data, t, column.Validity(data))
	}
	var children []arrow.ArrayData
	for i, child := range data.Children() {
		children = append(children, relabel(child, nested.Fields()[i].Type))
	}
	return withChildren(data, t, children...)
}

// withChildren returns data under another type, with other children, which it takes over.
func withChildren(data arrow.ArrayData, t arrow.DataType, children ...arrow.ArrayData) arrow.ArrayData {
	defer column.ReleaseAll(children)
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func reshapeValues(name string, from, to arrow.DataType) reshaper {
	// A table counts all times from the epoch in UTC, and alone says whether they are instants. INT96 does not.
	stored, isTime := from.(*arrow.TimestampType)
	if wanted, ok := to.(*arrow.TimestampType); ok && isTime {
		from = &arrow.TimestampType{Unit: stored.Unit, TimeZone: wanted.TimeZone}
	}
	if column.IsBytes(from) != column.IsBytes(to) && from.ID() != arrow.FIXED_SIZE_BINARY {
		return nil // No table reads numbers as text, or text as numbers.
	}
	convert := cast.New(from, to, cast.Origin{})
	if convert == nil {
		return nil
	}
	return func(data arrow.ArrayData) arrow.ArrayData {
		data = column.Retype(data, from, column.Validity(data))
		defer data.Release()
		converted, failed := convert(data)
		if failed.Count() > 0 {
			converted.Release()
			panic(fault.New(fault.Unreadable, "its column %q has values of the type %s that do not fit its table's, %s",
				name, from, to))
		}
		return converted
	}
}

func reshapeStruct(name string, from, to *arrow.StructType, parts []target.Column) (_ reshaper, err error) {
	if len(parts) != to.NumFields() {
		return nil, nil
	}
	if !canBeFound(parts, from.Fields()) {
		return nil, fault.New(fault.Unreadable, "the fields of its column %q have no ids", name)
	}
	places, reshapers := findColumns(parts, from.Fields()), make([]reshaper, len(parts))
	for i, place := range places {
		if place >= 0 {
			reshapers[i], err = newReshaper(name, from.Field(place).Type, to.Field(i).Type, parts[i])
		} else if !to.Field(i).Nullable {
			err = fault.New(fault.Unreadable, "its column %q lacks the field %q, which its table requires", name,
				to.Field(i).Name)
		}
		if err != nil {
			return nil, err
		}
	}

	return func(data arrow.ArrayData) arrow.ArrayData {
		fields := make([]arrow.ArrayData, len(places))
		defer func() { column.ReleaseAll(fields) }() // A field may panic.
		for i, place := range places {
			if place < 0 {
				fields[i] = column.NewNulls(to.Field(i).Type, data.Len())
				continue
			}
			stored := column.Field(data, place)
			defer stored.Release()
			fields[i] = reshapers[i].apply(stored)
		}
		done := fields
		fields = nil
		return column.NewStruct(to, data.Len(), column.Validity(data), done)
	}, nil
}

func reshapeMap(name string, from, to *arrow.MapType, parts []target.Column) (reshaper, error) {
	if len(parts) != 2 {
		return nil, nil
	}
	keys, err := newReshaper(name, from.KeyType(), to.KeyType(), parts[0])
	if err != nil {
		return nil, err
	}
	items, err := newReshaper(name, from.ItemType(), to.ItemType(), parts[1])
	return func(data arrow.ArrayData) arrow.ArrayData {
		entries := data.Children()[0]
		pair := []arrow.ArrayData{keys.apply(entries.Children()[0]), nil}
		defer func() { column.ReleaseAll(pair) }() // The items may panic.
		pair[1] = items.apply(entries.Children()[1])
		done := pair
		pair = nil
		return withChildren(data, to, withChildren(entries, to.Elem(), done...))
	}, err
}

func reshapeList(name string, from arrow.DataType, to *arrow.ListType, parts []target.Column) (reshaper, error) {
	if id := from.ID(); len(parts) != 1 || id != arrow.LIST && id != arrow.LARGE_LIST && id != arrow.FIXED_SIZE_LIST {
		return nil, nil
	}
	stored := from.(arrow.ListLikeType)
	elements, err := newReshaper(name, stored.Elem(), to.Elem(), parts[0])
	if from.ID() == arrow.LIST {
		return func(data arrow.ArrayData) arrow.ArrayData {
			return withChildren(data, to, elements.apply(data.Children()[0]))
		}, err
	}

	between := column.WithFields(from.(arrow.NestedType), to.Fields()) // the table's elements, and the file's offsets
	convert := cast.New(between, to, cast.Origin{})
	return func(data arrow.ArrayData) arrow.ArrayData {
		data = withChildren(data, between, elements.apply(data.Children()[0]))
		defer data.Release()
		converted, _ := convert(data) // Its elements stay as they are, so none fails.
		return converted
	}, err
}
