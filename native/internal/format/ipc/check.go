package ipc

import (
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// arrow-go allocates whatever metadata declares, and an allocation that is too large ends the
// process. These checks panic first.

// viewCounts says how many view arrays a record batch has, and how many each dictionary, by its id.
type viewCounts struct {
	batch        int
	dictionaries map[int64]int
}

// checkSchema panics unless arrow-go can read a schema without recursing or allocating beyond reason.
func checkSchema(schema table) *viewCounts {
	schema.vector(schemaMetadata, 4)
	counts := &viewCounts{dictionaries: map[int64]int{}}
	allowance := len(schema.buf) / 4
	var checkFields func(parent table, list, depth int) int
	checkFields = func(parent table, list, depth int) (views int) {
		start, n := parent.vector(list, 4)
		allowance -= n
		if allowance < 0 || depth > format.MaxDepth {
			panic(fault.Damaged("its schema is nested more than %d levels deep, or refers to itself", format.MaxDepth))
		}
		for i := range n {
			field := parent.follow(start + 4*i)
			field.vector(fieldMetadata, 4)
			own := checkFields(field, fieldChildren, depth+1)
			switch field.byteField(fieldTypeKind) {
			case kindDecimal:
				checkDecimal(field.child(fieldType))
			case kindUnion:
				field.child(fieldType).vector(unionTypeIDs, 4)
			case kindBinaryView, kindStringView:
				own++
			}
			if field.field(fieldEncoding) == 0 {
				views += own
			} else {
				id := field.child(fieldEncoding).longField(encodingID)
				counts.dictionaries[id] = max(counts.dictionaries[id], own)
			}
		}
		return views
	}
	counts.batch = checkFields(schema, schemaFields, 0)
	return counts
}

// mostDigits is the greatest precision of a decimal, by its width in bits.
var mostDigits = map[int]int{32: 9, 64: 18, 128: 38, 256: 76}

// checkDecimal refuses a type that arrow-go would let through, for pyarrow to fail on.
func checkDecimal(decimal table) {
	precision, bits := decimal.intField(decimalPrecision, 0), decimal.intField(decimalBits, 128)
	if precision < 1 || precision > mostDigits[bits] {
		panic(fault.Damaged("its schema has a decimal of %d digits in %d bits", precision, bits))
	}
}

// checkBatch checks the metadata of a record batch, or of a dictionary's, that has so many view arrays.
func (s *source) checkBatch(header table, views int) {
	rows := header.longField(batchRows)
	if rows < 0 || rows > 1<<32 {
		panic(fault.Damaged("a batch declares %d rows", rows))
	}
	// The elements of a list of nulls take no room in the file, but a bit each to select.
	nodes, n := header.vector(batchNodes, 16)
	for i := range n {
		if length := header.i64(nodes + 16*i); length > rows {
			s.Env.Run.MustFit("one nested column", length/8)
		}
	}
	// arrow-go reads a count for each view array, even past the end of the list.
	_, buffers := header.vector(batchBuffers, 16)
	start, n := header.vector(batchVariadics, 8)
	if start != 0 && n < views {
		panic(fault.Damaged("a batch counts the buffers of %d of its %d view columns", n, views))
	}
	for i := range n {
		if uint64(header.i64(start+8*i)) > uint64(buffers) {
			panic(fault.Damaged("a batch counts more buffers than it has"))
		}
	}
}
