package column

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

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
		values = data.Children()[1]
		indices = make([]int64, data.Len())
		eachRun(data, func(run, from, to int) { kernel.Fill(indices[from:to], int64(run)) })
	default:
		return nil
	}

	dict := NewDictionary((&Vector{Data: values}).Decode())
	dict.Origin = values
	defer dict.Release()

	// A row is also null if its entry is.
	present, known := Validity(data), Validity(dict.Values)
	v := NewCoded(data.DataType(), dict, mem.Get[uint32](data.Len()), kernel.Filled(data.Len(), true))
	for row, index := range indices {
		if present.Allows(row) && uint64(index) >= uint64(dict.Len()) {
			v.Release()
			panic(fault.Damaged("an index of %d points outside its dictionary", index))
		}
		v.Codes[row] = uint32(index)
		if !present.Allows(row) || !known.Allows(int(index)) {
			v.Codes[row] = uint32(dict.Len())
			v.Valid.Clear(row)
		}
	}
	return v
}

// Categorize returns an array of text as a coded vector of the dictionary type t.
func Categorize(t *arrow.DictionaryType, data arrow.ArrayData) *Vector {
	var entries TextBuilder
	text := Texts(data)
	valid := Validity(data)
	codes := mem.Get[uint32](data.Len())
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
	dict.Gathered = true
	defer dict.Release()
	return NewCoded(t, dict, codes, valid)
}
