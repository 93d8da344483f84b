package parquet

import (
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	arrowschema "github.com/apache/arrow-go/v18/parquet/schema"
)

// bareSchema returns the schema that pqarrow is to read a file by. It leaves out the logical types that pqarrow
// would refuse or make extensions of, and has INT96 as its twelve bytes, which pqarrow would take as nanoseconds.
func (m *mapping) bareSchema(own *arrowschema.Schema) *arrowschema.Schema {
	rest := m.elements
	return arrowschema.NewSchema(bareNode(own.Root(), &rest).(*arrowschema.GroupNode))
}

// bareNode consumes the elements of one of arrow-go's nodes.
func bareNode(node arrowschema.Node, rest *[]element) arrowschema.Node {
	e := &(*rest)[0]
	*rest = (*rest)[1:]
	logical := node.LogicalType()
	if e.isOpaque() || e.logical.kind == logicalEnum || e.logical.kind == logicalBSON {
		logical = arrowschema.NoLogicalType{}
	}

	if group, ok := node.(*arrowschema.GroupNode); ok {
		children := make(arrowschema.FieldList, group.NumFields())
		for i := range children {
			children[i] = bareNode(group.Field(i), rest)
		}
		if logical.IsNone() { // A group has no way but this to say so.
			logical = nil
		}
		return arrowschema.Must(arrowschema.NewGroupNodeLogical(e.name, node.RepetitionType(), children, logical, -1))
	}
	kind, length := arrowparquet.Type(e.physical), e.width()
	if e.physical == typeInt96 {
		kind = arrowparquet.Types.FixedLenByteArray
	} else if logical.Equals(node.LogicalType()) {
		return node
	}
	return arrowschema.Must(
		arrowschema.NewPrimitiveNodeLogical(e.name, node.RepetitionType(), logical, kind, length, -1))
}
