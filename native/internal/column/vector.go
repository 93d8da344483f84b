package column

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A Vector is a column's values for the rows of one chunk: either an Arrow array,
// or a code per row into a dictionary. Codes let a rule be judged once per entry,
// and a row be written without being decoded.
//
// INVARIANT: a null row's code is Dict.Len(), and every other code is below that.
type Vector struct {
	// Type is the column's type, which Take returns. It need not be a dictionary type for the vector to be coded.
	Type arrow.DataType
	// Data is nil if the vector is coded.
	Data  arrow.ArrayData
	Dict  *Dictionary
	Codes []uint32
	// Valid holds the rows of a coded vector that are not null, or is the zero Mask.
	Valid kernel.Mask

	onHeap bool
}

// Own returns a vector that takes over a reference to data, which lies outside the Go heap.
func Own(data arrow.ArrayData) *Vector { return &Vector{Type: data.DataType(), Data: data} }

// OwnHeap is Own for data on the Go heap. Take always copies it, since the heap
// would stay large after Python had let go.
func OwnHeap(data arrow.ArrayData) *Vector {
	return &Vector{Type: data.DataType(), Data: data, onHeap: true}
}

// NewCoded returns a coded vector, which takes over the block codes and retains dict.
func NewCoded(t arrow.DataType, dict *Dictionary, codes []uint32, valid kernel.Mask) *Vector {
	dict.Retain()
	return &Vector{Type: t, Dict: dict, Codes: codes, Valid: valid}
}

// Repeat returns a string vector with the same text in every row.
func Repeat(text string, rows int) *Vector {
	dict := NewDictionary(
		NewTexts(arrow.BinaryTypes.String, 1, kernel.Mask{}, func(int) []byte { return []byte(text) }))
	defer dict.Release()
	return NewCoded(arrow.BinaryTypes.String, dict, mem.Zeroed[uint32](rows), kernel.Mask{})
}

// Release frees the vector. It does nothing to a nil one.
func (v *Vector) Release() {
	switch {
	case v == nil:
	case v.Data != nil:
		v.Data.Release()
	default:
		v.Dict.Release()
		mem.Put(v.Codes)
	}
}

// Rows returns the number of rows.
func (v *Vector) Rows() int {
	if v.Data != nil {
		return v.Data.Len()
	}
	return len(v.Codes)
}

// Size returns about the bytes that the vector keeps alive.
func (v *Vector) Size() int64 {
	if v.Data != nil {
		return Footprint(v.Data)
	}
	return 4*int64(len(v.Codes)) + Size(v.Dict.Values)
}

// Validity returns the rows that are not null, or the zero Mask. The caller must not change it.
func (v *Vector) Validity() kernel.Mask {
	if v.Data != nil {
		return Validity(v.Data)
	}
	return v.Valid
}

// Take returns the selected rows as an array of the vector's type, fit to hand to Python.
func (v *Vector) Take(s *Selection) arrow.ArrayData {
	if v.Data != nil {
		if s.isAll() && !v.onHeap {
			return Share(v.Data)
		}
		return Take(v.Data, s)
	}
	codes := v.Codes
	if !s.isAll() {
		codes = Pick(codes, s)
		defer mem.Put(codes)
	}
	if t, ok := v.Type.(*arrow.DictionaryType); ok {
		return v.Dict.wrap(t, codes, s.Bits(v.Valid))
	}
	return v.Dict.decode(codes, s.Bits(v.Valid))
}

// Decode returns the values as an array of ValueType(v.Type).
func (v *Vector) Decode() arrow.ArrayData {
	if v.Data == nil {
		return v.Dict.decode(v.Codes, v.Valid)
	}
	if coded := Encoded(v.Data); coded != nil {
		defer coded.Release()
		return coded.Decode()
	}
	v.Data.Retain()
	return v.Data
}

// TakeValues returns the selected rows of a coded vector as an array of ValueType(v.Type).
func (v *Vector) TakeValues(s *Selection) arrow.ArrayData {
	codes := Pick(v.Codes, s)
	defer mem.Put(codes)
	return v.Dict.decode(codes, s.Bits(v.Valid))
}

// Slice returns rows [from, to) as a vector of their own.
func (v *Vector) Slice(from, to int) *Vector {
	if v.Data != nil {
		return &Vector{Type: v.Type, Data: Slice(v.Data, from, to), onHeap: v.onHeap}
	}
	var valid kernel.Mask
	if !v.Valid.IsNil() {
		valid = kernel.FromBitmap(v.Valid.Bytes(), from, to-from)
	}
	return NewCoded(v.Type, v.Dict, mem.Clone(v.Codes[from:to]), valid)
}

// Row returns one row of a vector that is coded or plain, as an array.
func (v *Vector) Row(row int) arrow.ArrayData {
	if v.Data != nil {
		return Slice(v.Data, row, row+1)
	}
	return v.Dict.decode(v.Codes[row:row+1], kernel.Filled(1, v.Valid.Allows(row)))
}

// An Outline is what a reader knows of a column's values in a chunk without reading
// them. Where either field is set, no row is null. The reader keeps owning both.
type Outline struct {
	// Dict holds every value that occurs.
	Dict *Dictionary
	// Bounds has two rows, and no value lies outside them.
	Bounds arrow.ArrayData
	// Tight is set if both bounds occur in the file, though maybe not in this chunk.
	Tight bool
}
