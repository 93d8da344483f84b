package column

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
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
	dict := NewDictionary(NewTexts(arrow.BinaryTypes.String, 1, kernel.Mask{}, func(int) []byte { return []byte(text) }))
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

// Row returns one row of a vector that is coded or plain, as an array.
func (v *Vector) Row(row int) arrow.ArrayData {
	if v.Data != nil {
		return Slice(v.Data, row, row+1)
	}
	return v.Dict.decode(v.Codes[row:row+1], kernel.Filled(1, v.Valid.Allows(row)))
}

// Encoded returns a dictionary or run-end encoded array as a coded vector, and nil for any other.
func Encoded(data arrow.ArrayData) *Vector {
	var values arrow.ArrayData
	var indices []int64
	switch t := Storage(data.DataType()).(type) {
	case *arrow.DictionaryType:
		plain := Retype(data, t.IndexType, kernel.Mask{})
		defer plain.Release()
		values = data.Dictionary()
		indices, _ = Ints(plain)
	case *arrow.RunEndEncodedType:
		values, indices = data.Children()[1], make([]int64, data.Len())
		eachRun(data, func(run, from, to int) { kernel.Fill(indices[from:to], int64(run)) })
	default:
		return nil
	}
	dict := NewDictionary((&Vector{Data: values}).Decode())
	dict.Origin = values
	defer dict.Release()
	present, known := Validity(data), Validity(dict.Values)
	v := NewCoded(data.DataType(), dict, mem.Get[uint32](data.Len()), kernel.Filled(data.Len(), true))
	for row, index := range indices {
		if present.Allows(row) && uint64(index) >= uint64(dict.Len()) {
			v.Release()
			panic(fault.Damaged("an index of %d points outside its dictionary", index))
		}
		if v.Codes[row] = uint32(index); !present.Allows(row) || !known.Allows(int(index)) {
			v.Codes[row] = uint32(dict.Len())
			v.Valid.Clear(row)
		}
	}
	return v
}

// Categorize returns an array of text as a coded vector of the dictionary type t.
func Categorize(t *arrow.DictionaryType, data arrow.ArrayData) *Vector {
	var entries TextBuilder
	text, valid, codes := Texts(data), Validity(data), mem.Get[uint32](data.Len())
	seen := map[string]uint32{}
	for row := range codes {
		if !valid.Allows(row) {
			continue
		}
		code, ok := seen[string(text(row))]
		if !ok {
			code = uint32(len(seen))
			seen[string(text(row))] = code
			entries.Append(text(row))
		}
		codes[row] = code
	}
	for row := range valid.Clone().Not().Ones() {
		codes[row] = uint32(len(seen))
	}
	dict := NewDictionary(entries.Finish(t.ValueType, kernel.Mask{}))
	defer dict.Release()
	return NewCoded(t, dict, codes, valid)
}

// An Outline is what a reader knows of a column's values in a chunk without reading
// them. Where either field is set, no row is null. The reader keeps owning both.
type Outline struct {
	// Dict holds every value that occurs.
	Dict *Dictionary
	// Bounds has two rows, and no value lies outside them.
	Bounds arrow.ArrayData
}
