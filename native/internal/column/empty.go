package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// NewEmpty makes an array of any type with no rows. arrow-go's builders cannot: they know
// dictionaries of only some types, and the large strings of pandas are not among them.
func NewEmpty(t arrow.DataType) arrow.ArrayData {
	storage := Storage(t)
	var children []arrow.ArrayData
	if nested, ok := storage.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			children = append(children, NewEmpty(field.Type))
		}
	}
	defer ReleaseAll(children)

	// The first buffer is the validity bitmap, whose place even a union keeps. Offsets start with a zero.
	buffers := []*memory.Buffer{nil}
	for _, spec := range storage.Layout().Buffers {
		if spec.Kind == arrow.KindFixedWidth || spec.Kind == arrow.KindVarWidth {
			buffers = append(buffers, memory.NewBufferBytes(make([]byte, max(0, spec.ByteWidth))))
		}
	}
	if storage.ID() == arrow.BOOL {
		buffers = append(buffers, nil)
	}

	data := array.NewData(t, 0, buffers, children, 0, 0)
	if dictionary, ok := storage.(*arrow.DictionaryType); ok {
		values := NewEmpty(dictionary.ValueType)
		defer values.Release()
		data.SetDictionary(values)
	}
	return data
}
