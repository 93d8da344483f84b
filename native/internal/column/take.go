package column

import (
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

func pickBuffer(data arrow.ArrayData, i, width int, s *Selection) *memory.Buffer {
	picked := mem.Get[byte](s.Count * width)
	if s.Count > 0 {
		PickBytes(picked, buffer(data, i)[data.Offset()*width:][:data.Len()*width], width, s)
	}
	return mem.Buffer(picked)
}

// Take copies the selected rows of an array of any type out of the Go heap. It shares
// what rows only point into: dictionaries, the bytes of views and the like.
func Take(data arrow.ArrayData, s *Selection) arrow.ArrayData {
	t, valid := data.DataType(), s.Bits(Validity(data))
	// pick selects from the buffers after the validity bitmap, whose values have the given widths.
	pick := func(widths ...int) (buffers []*memory.Buffer) {
		for i, width := range widths {
			buffers = append(buffers, pickBuffer(data, 1+i, width, s))
		}
		return buffers
	}
	switch layout := Storage(t).(type) {
	case *arrow.NullType:
		return NewNulls(t, s.Count)
	case *arrow.BooleanType:
		return NewFixed(t, s.Count, mem.Clone(s.Bits(Bools(data)).Words()), valid)
	case *arrow.DictionaryType:
		taken := assemble(t, s.Count, valid, pick(Width(layout)))
		values := Share(data.Dictionary())
		defer values.Release()
		taken.SetDictionary(values)
		return taken
	case arrow.FixedWidthDataType:
		return assemble(t, s.Count, valid, pick(Width(layout)))
	case *arrow.StringViewType, *arrow.BinaryViewType:
		buffers := append(pick(len(view{})), data.Buffers()[2:]...)
		for _, shared := range buffers[1:] {
			if shared != nil {
				shared.Retain()
			}
		}
		return assemble(t, s.Count, valid, buffers)
	case *arrow.StringType, *arrow.BinaryType:
		return takeBytes[int32](data, s, valid)
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		return takeBytes[int64](data, s, valid)
	case *arrow.ListType, *arrow.MapType:
		return NewList(t, takeOffsets[int32](data, s), valid, takeElements(data, s))
	case *arrow.LargeListType:
		return NewList(t, takeOffsets[int64](data, s), valid, takeElements(data, s))
	case *arrow.FixedSizeListType:
		return assemble(t, s.Count, valid, nil, takeElements(data, s))
	case *arrow.ListViewType, *arrow.LargeListViewType:
		width := 4
		if hasLargeOffsets(layout) {
			width = 8
		}
		return assemble(t, s.Count, valid, pick(width, width), shareChildren(data)...)
	case *arrow.StructType:
		return NewStruct(t, s.Count, valid, takeFields(data, s))
	case *arrow.SparseUnionType:
		return assemble(t, s.Count, kernel.Mask{}, pick(1), takeFields(data, s)...)
	case *arrow.DenseUnionType:
		return assemble(t, s.Count, kernel.Mask{}, pick(1, 4), shareChildren(data)...)
	case *arrow.RunEndEncodedType:
		return takeRuns(data, s)
	}
	panic("cannot select from type " + t.String())
}

// Share returns another reference to data, or a copy where cdata would export it
// wrongly: it applies the offset of a sliced struct or union to the children twice.
func Share(data arrow.ArrayData) arrow.ArrayData {
	if !exportable(data) {
		return Take(data, All(data.Len()))
	}
	data.Retain()
	return data
}

func exportable(data arrow.ArrayData) bool {
	id := Storage(data.DataType()).ID()
	if id == arrow.DICTIONARY {
		return exportable(data.Dictionary())
	}
	for _, child := range data.Children() {
		if (id == arrow.STRUCT || id == arrow.SPARSE_UNION) && data.Offset() != 0 || !exportable(child) {
			return false
		}
	}
	return true
}

func shareChildren(data arrow.ArrayData) (children []arrow.ArrayData) {
	for _, child := range data.Children() {
		children = append(children, Share(child))
	}
	return children
}

func takeFields(data arrow.ArrayData, s *Selection) (fields []arrow.ArrayData) {
	for i := range data.Children() {
		field := Field(data, i)
		fields = append(fields, Take(field, s))
		field.Release()
	}
	return fields
}

func takeOffsets[O offset](data arrow.ArrayData, s *Selection) []O {
	offsets := slots[O](data, 1, data.Len()+1)
	taken := mem.Get[O](s.Count + 1)
	taken[0] = 0
	n := 0
	for from, to := range s.Mask.Runs() {
		shift, out := taken[n]-offsets[from], taken[n+1:][:to-from]
		for i, end := range offsets[from+1:][:len(out)] {
			out[i] = end + shift
		}
		n += len(out)
	}
	return taken
}

func takeBytes[O offset](data arrow.ArrayData, s *Selection, valid kernel.Mask) arrow.ArrayData {
	offsets := slots[O](data, 1, data.Len()+1)
	taken := takeOffsets[O](data, s)
	src := buffer(data, 2)
	bytes := mem.Get[byte](int(taken[s.Count]))
	rest := bytes
	for from, to := range s.Mask.Runs() {
		rest = rest[copy(rest, src[offsets[from]:offsets[to]]):]
	}
	return assemble(data.DataType(), s.Count, valid, []*memory.Buffer{mem.Buffer(taken), mem.Buffer(bytes)})
}

// takeElements takes the values of the selected lists.
func takeElements(data arrow.ArrayData, s *Selection) arrow.ArrayData {
	first, last := spanOf(data, 0, data.Len())
	elements := Slice(data.Children()[0], first, last)
	defer elements.Release()

	span, keep := Spans(data), kernel.NewMask(last-first)
	for from, to := range s.Mask.Runs() {
		start, _ := span(from)
		_, end := span(to - 1)
		keep.SetRange(start-first, end-first)
	}
	return Take(elements, Select(keep))
}

// eachRun calls visit with the rows of each run of a run-end encoded array.
func eachRun(data arrow.ArrayData, visit func(run, from, to int)) {
	ends, _ := Ints(data.Children()[0])
	run := sort.Search(len(ends), func(i int) bool { return ends[i] > int64(data.Offset()) })
	for from := 0; from < data.Len(); run++ {
		to := min(int(ends[run])-data.Offset(), data.Len())
		visit(run, from, to)
		from = to
	}
}

func takeRuns(data arrow.ArrayData, s *Selection) arrow.ArrayData {
	endType := data.Children()[0].DataType()
	values := data.Children()[1]
	keep := kernel.NewMask(values.Len())
	var ends []int64
	total := 0
	eachRun(data, func(run, from, to int) {
		if kept := s.Mask.CountRange(from, to); kept > 0 {
			total += kept
			ends = append(ends, int64(total))
			keep.Set(run)
		}
	})
	children := []arrow.ArrayData{
		NewFixed(endType, len(ends), Narrow(ends, Width(endType)), kernel.Mask{}),
		Take(values, Select(keep)),
	}
	defer ReleaseAll(children)
	return array.NewData(data.DataType(), s.Count, []*memory.Buffer{nil}, children, 0, 0)
}
