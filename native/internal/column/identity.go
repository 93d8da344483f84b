package column

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
)

// Identity returns a function that appends bytes which tell a row's value, or its null, from any other of the
// vector's type. It is much cheaper than Render. Text counts up to longest bytes. v must be coded or plain.
func (v *Vector) Identity(longest int) func(dst []byte, row int) []byte {
	data := v.Data
	if data == nil {
		data = v.Dict.Values
	}
	valid, bytesOf := Validity(data), storedBytes(data)
	return func(dst []byte, row int) []byte {
		if v.Data == nil {
			row = int(v.Codes[row])
		}
		if row == data.Len() || !valid.Allows(row) {
			return append(dst, 0)
		}
		value := bytesOf(row)
		value = value[:min(len(value), longest)]
		return append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
	}
}

func storedBytes(data arrow.ArrayData) func(row int) []byte {
	t := Storage(data.DataType())
	if IsBytes(t) {
		return Texts(data)
	}
	if width := Width(t); width > 0 {
		raw := Raw(data)
		return func(row int) []byte { return raw[row*width:][:width] }
	}
	render, scratch := Render(data), []byte(nil)
	return func(row int) []byte {
		scratch = render(scratch[:0], row)
		return scratch
	}
}
