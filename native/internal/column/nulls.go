package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// NewNulls makes an array of any type, on the Go heap, in which every row is null. arrow-go's builders cannot:
// they know dictionaries of only some types, and the large strings of pandas are not among them.
func NewNulls(t arrow.DataType, rows int) arrow.ArrayData {
	switch layout := Storage(t).(type) {
	case *arrow.NullType:
		return array.NewData(t, rows, []*memory.Buffer{nil}, nil, rows, 0)
	case *arrow.RunEndEncodedType:
		return nullRun(t, layout, rows)
	case arrow.UnionType:
		return nullUnion(t, layout, rows)
	}

	children := nullChildren(Storage(t), rows)
	defer ReleaseAll(children)
	data := array.NewData(t, rows, zeroBuffers(Storage(t), rows), children, rows, 0)
	if dictionary, ok := Storage(t).(*arrow.DictionaryType); ok {
		values := NewNulls(dictionary.ValueType, 0)
		defer values.Release()
		data.SetDictionary(values)
	}
	return data
}

// zeroBuffers returns a type's buffers, full of zeros. That makes each row null, and each string or list empty.
func zeroBuffers(t arrow.DataType, rows int) (buffers []*memory.Buffer) {
	for _, spec := range t.Layout().Buffers {
		size := 0
		switch spec.Kind {
		case arrow.KindBitmap:
			size = (rows + 7) / 8
		case arrow.KindFixedWidth: // Offsets have one more entry than there are rows.
			size = (rows + 1) * spec.ByteWidth
		}
		buffers = append(buffers, memory.NewBufferBytes(make([]byte, size, size+mem.Slack)))
	}
	return buffers
}

// nullChildren returns the arrays below so many null rows.
func nullChildren(t arrow.DataType, rows int) (children []arrow.ArrayData) {
	switch t := t.(type) {
	case *arrow.FixedSizeListType:
		rows *= int(t.Len())
	case arrow.ListLikeType:
		rows = 0
	}
	if nested, ok := t.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			children = append(children, NewNulls(field.Type, rows))
		}
	}
	return children
}

// nullUnion points each row at a null of the first member, since a union has no bitmap of its own.
func nullUnion(t arrow.DataType, layout arrow.UnionType, rows int) arrow.ArrayData {
	codes := make([]int8, rows)
	for row := range codes {
		codes[row] = layout.TypeCodes()[0]
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(mem.Cast[byte](codes))}
	if layout.Mode() == arrow.DenseMode {
		buffers = append(buffers, memory.NewBufferBytes(make([]byte, 4*rows)))
	}
	members := nullChildren(layout, rows)
	defer ReleaseAll(members)
	return array.NewData(t, rows, buffers, members, 0, 0)
}

// nullRun makes one run of a null, or none if there are no rows.
func nullRun(t arrow.DataType, layout *arrow.RunEndEncodedType, rows int) arrow.ArrayData {
	runs, width := min(rows, 1), Width(layout.RunEnds())
	if width < 8 && rows >= 1<<(8*width-1) {
		panic(fault.New(fault.Value, "%d rows do not fit in %s. Give it wider run ends", rows, t))
	}
	end := memory.NewBufferBytes(mem.Cast[byte]([]int64{int64(rows)})[:width])
	children := []arrow.ArrayData{
		array.NewData(layout.RunEnds(), runs, []*memory.Buffer{nil, end}, nil, 0, 0),
		NewNulls(layout.Encoded(), runs),
	}
	defer ReleaseAll(children)
	return array.NewData(t, rows, []*memory.Buffer{nil}, children, 0, 0)
}
