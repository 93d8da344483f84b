package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// assemble makes an array, and takes over the caller's references to its buffers and children.
func assemble(
	t arrow.DataType,
	rows int,
	valid kernel.Mask,
	buffers []*memory.Buffer,
	children ...arrow.ArrayData,
) *array.Data {
	all := append(make([]*memory.Buffer, 1, 1+len(buffers)), buffers...)
	nulls := 0
	if !valid.IsNil() {
		nulls = rows - valid.Count()
		if nulls > 0 {
			all[0] = mem.Buffer(mem.Clone(valid.Words()))
		}
	}
	data := array.NewData(t, rows, all, children, nulls, 0)
	for _, b := range all {
		if b != nil {
			b.Release()
		}
	}
	for _, child := range children {
		child.Release()
	}
	return data
}

// NewFixed makes a fixed-width array, which takes over the block values.
func NewFixed[T any](t arrow.DataType, rows int, values []T, valid kernel.Mask) arrow.ArrayData {
	return assemble(t, rows, valid, []*memory.Buffer{mem.Buffer(values)})
}

// NewBools makes a boolean array.
func NewBools(values, valid kernel.Mask) arrow.ArrayData {
	return NewFixed(arrow.FixedWidthTypes.Boolean, values.Rows(), mem.Clone(values.Words()), valid)
}

// NewList makes a list array, which takes over the block offsets and the reference to values.
func NewList[O offset](t arrow.DataType, offsets []O, valid kernel.Mask, values arrow.ArrayData) arrow.ArrayData {
	return assemble(t, len(offsets)-1, valid, []*memory.Buffer{mem.Buffer(offsets)}, values)
}

// NewStruct makes a struct array, which takes over the references to fields.
func NewStruct(t arrow.DataType, rows int, valid kernel.Mask, fields []arrow.ArrayData) arrow.ArrayData {
	return assemble(t, rows, valid, nil, fields...)
}

// Retype returns data under another type with the same layout, and with only the rows of valid not null.
func Retype(data arrow.ArrayData, t arrow.DataType, valid kernel.Mask) arrow.ArrayData {
	if t.ID() == arrow.NULL {
		return NewNulls(t, data.Len())
	}
	buffers := append([]*memory.Buffer{nil}, data.Buffers()[1:]...)
	nulls := 0
	if !valid.IsNil() {
		shifted := kernel.NewMask(data.Offset() + data.Len())
		shifted.Paste(data.Offset(), valid.Bytes(), 0, data.Len())
		buffers[0] = mem.Buffer(mem.Clone(shifted.Words()))
		nulls = data.Len() - valid.Count()
		defer buffers[0].Release()
	}
	retyped := array.NewData(t, data.Len(), buffers, data.Children(), nulls, data.Offset())
	if Storage(t).ID() == arrow.DICTIONARY {
		retyped.SetDictionary(data.Dictionary())
	}
	return retyped
}

// NewBatch makes a record batch, which takes over the references to columns.
func NewBatch(schema *arrow.Schema, rows int, columns []arrow.ArrayData) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(columns))
	for i, data := range columns {
		arrays[i] = array.MakeFromData(data)
		data.Release()
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(schema, arrays, int64(rows))
}

// ReleaseAll releases the arrays that are not nil.
func ReleaseAll(columns []arrow.ArrayData) {
	for _, data := range columns {
		if data != nil {
			data.Release()
		}
	}
}
