package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
)

// An Origin says how a table's columns were stored in the Parquet file that it was read from. Arrow's types
// do not tell: to them INT96 is a local time, ENUM is text, and VARIANT is a struct. A nil one knows nothing.
type Origin struct {
	file *mapping
	// columns has, for each name of a column that is as it was read, its place in the file, or several.
	columns map[string][]int
}

// OriginOf returns the origin of the columns of a source, of which none is kept yet, or nil if it is not Parquet.
func OriginOf(source format.Source) *Origin {
	if parquet, ok := source.(interface{ layout() *mapping }); ok {
		return &Origin{parquet.layout(), map[string][]int{}}
	}
	return nil
}

func (s *source) layout() *mapping       { return s.mapping }
func (s *hostedSource) layout() *mapping { return s.own.mapping }

// Keep says that the table has a column of the source unchanged, under a name.
func (o *Origin) Keep(name string, col int) {
	if col < len(o.file.columns) { // An index of pandas may follow those of the file.
		o.columns[name] = append(o.columns[name], col)
	}
}

// places returns, for each field, the column of the file that it is, or -1.
func (o *Origin) places(fields []arrow.Field) []int {
	places, seen := slices.Repeat([]int{-1}, len(fields)), map[string]int{}
	for i := 0; o != nil && i < len(fields); i++ {
		name := fields[i].Name
		if kept := o.columns[name]; seen[name] < len(kept) {
			places[i] = kept[seen[name]]
			seen[name]++
		}
	}
	return places
}

// carry gives a column's elements, and the leaves among them, what those that it was read from say of their
// values. The two may spell a list in different ways, but they have the same leaves and structs in the same order.
func carry(elements []*element, leaves []outLeaf, from []element) {
	if countLeaves(from) != len(leaves) {
		return
	}
	if elements[0].fieldID < 0 {
		elements[0].fieldID = from[0].fieldID
	}
	for i, e := range elements {
		nextLeaf := slices.IndexFunc(from, func(e element) bool { return e.physical != typeGroup })
		if e.physical != typeGroup {
			leaves[0].storeLike(&from[nextLeaf])
			leaves, from = leaves[1:], from[nextLeaf+1:]
			continue
		}
		// A struct's own element is among the groups before the next leaf, and no other struct is just above it.
		for j, group := range from[:nextLeaf] {
			if group.logical.kind >= logicalVariant && e.logical.kind == 0 && e.repetition != repeated &&
				group.children == e.children && from[j+1].name == elements[i+1].name {
				e.logical = group.logical
			}
		}
	}
}

func countLeaves(elements []element) (n int) {
	for i := range elements {
		if elements[i].physical != typeGroup {
			n++
		}
	}
	return n
}

// storeLike stores the leaf as another is, provided that it would then be read as the values that it has.
func (l leaf) storeLike(other *element) {
	read := restoreLeaf(other.arrowType(), l.values)
	if timestamp, ok := l.values.(*arrow.TimestampType); ok && other.physical == typeInt96 {
		read = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: timestamp.TimeZone}
	}
	if arrow.TypeEqual(read, l.values) && other.suits(l.values) {
		l.physical, l.length, l.logical = other.physical, other.length, other.logical
	}
}

// suits reports whether the values were read by the element's logical type, where that could have been ignored.
func (e *element) suits(values arrow.DataType) bool {
	switch e.logical.kind {
	case logicalDecimal:
		return arrow.IsDecimal(values.ID())
	case logicalDate, logicalTime, logicalTimestamp:
		_, hasUnit := values.(arrow.TemporalWithUnit)
		return e.physical != typeInt96 && (hasUnit || values.ID() == arrow.DATE32)
	case logicalInteger:
		return e.logical.bits == 8*column.Width(values) && e.logical.signed == arrow.IsSignedInteger(values.ID())
	case logicalFloat16:
		return values.ID() == arrow.FLOAT16
	}
	return true
}
