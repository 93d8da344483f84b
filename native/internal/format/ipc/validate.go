package ipc

import (
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
)

// validated returns a batch of arrow-go's with some of its columns checked in full, and safe to use.
// Like the batch, the result is on the Go heap.
func validated(stored arrow.RecordBatch, columns []int) (checked arrow.RecordBatch, err error) {
	arrays := slices.Clone(stored.Columns())
	err = fault.InLibrary(func() error {
		for _, i := range columns {
			arrays[i] = array.MakeFromData(mended(arrays[i].Data()))
			if err := array.ValidateFull(arrays[i]); err != nil {
				return err
			}
		}
		checked = array.NewRecordBatch(stored.Schema(), arrays, stored.NumRows())
		return nil
	})
	return checked, err
}

// mended returns the same values without what arrow-go's validation refuses in a sound file. It
// changes nothing in place, as the workers share dictionaries.
func mended(data arrow.ArrayData) arrow.ArrayData {
	t, buffers := data.DataType(), data.Buffers()
	switch id := column.Storage(t).ID(); {
	case id == arrow.NULL: // The reader gives it no buffers, but validation expects one.
		buffers = []*memory.Buffer{nil}
	case id == arrow.STRING && data.NullN() != 0:
		buffers = withBlankNulls(data, arrow.BinaryTypes.Binary)
	case id == arrow.LARGE_STRING && data.NullN() != 0:
		buffers = withBlankNulls(data, arrow.BinaryTypes.LargeBinary)
	case id == arrow.FIXED_SIZE_BINARY && column.Width(t) == 0:
		panic(fault.New(fault.Unreadable, "a column has the type %s, which is not supported. Cast it to binary", t))
	}

	var children []arrow.ArrayData
	for _, child := range data.Children() {
		children = append(children, mended(child))
	}
	copied := array.NewData(t, data.Len(), buffers, children, data.NullN(), data.Offset())
	if values, _ := data.Dictionary().(*array.Data); values != nil {
		copied.SetDictionary(mended(values))
	}
	return copied
}

// withBlankNulls returns the buffers of a string array with only UTF-8 under its nulls, where the format
// allows any bytes. binary is the type with the same layout.
func withBlankNulls(data arrow.ArrayData, binary arrow.DataType) []*memory.Buffer {
	buffers := data.Buffers()
	raw := array.NewData(binary, data.Len(), buffers, nil, data.NullN(), data.Offset())
	if array.ValidateFull(array.MakeFromData(raw)) != nil || buffers[2] == nil {
		return buffers
	}
	span, text := column.Spans(data), buffers[2].Bytes()
	if !hasBytesUnderNulls(column.Validity(data), span) {
		return buffers
	}
	text = slices.Clone(text)
	blankNulls(text, column.Validity(data), span)
	return []*memory.Buffer{buffers[0], buffers[1], memory.NewBufferBytes(text)}
}

func hasBytesUnderNulls(valid kernel.Mask, span func(row int) (from, to int)) bool {
	for row := range valid.Clone().Not().Ones() {
		if from, to := span(row); from < to {
			return true
		}
	}
	return false
}

func blankNulls(text []byte, valid kernel.Mask, span func(row int) (from, to int)) {
	for row := range valid.Clone().Not().Ones() {
		from, to := span(row)
		clear(text[from:to])
	}
}

// isUTF8 reports whether every row of a text is UTF-8: it is as a whole, and no row starts within a character.
func isUTF8(text []byte, starts []int32) bool {
	return utf8.Valid(text) && !slices.ContainsFunc(starts, func(start int32) bool {
		return int(start) < len(text) && !utf8.RuneStart(text[start])
	})
}
