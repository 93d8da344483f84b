package avro

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// An object is a JSON object of the schema. Asking for a member of the wrong type gives its zero value.
type object map[string]any

func member[T any](o object, key string) T {
	value, _ := o[key].(T)
	return value
}

// A parser resolves named types by reading their definition again, within bounds.
type parser struct {
	named        map[string]object
	depth, nodes int
}

func parseSchema(source string) (*arrow.Schema, []datum, error) {
	var root any
	// Only a default can be NaN, and a reader that takes the file's own schema has no use for defaults.
	if err := json.Unmarshal(format.StrictJSON(source), &root); err != nil {
		return nil, nil, fault.Damaged("its schema is not JSON (%v)", err)
	}
	p := &parser{named: map[string]object{}}
	if record, _ := root.(map[string]any); record["type"] == "record" {
		fields, columns := p.fields(record, p.define(record, ""))
		return arrow.NewSchema(fields, nil), columns, nil
	}
	only := p.parse(root, "")
	return arrow.NewSchema([]arrow.Field{only.field("value")}, nil), []datum{only}, nil
}

// define records a named type, and returns the namespace of what it contains.
func (p *parser) define(o object, namespace string) string {
	name := member[string](o, "name")
	if own, ok := o["namespace"].(string); ok {
		namespace = own
	}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	}
	o["namespace"], p.named[namespace+"."+name] = namespace, o
	return namespace
}

func (p *parser) fields(record object, namespace string) (fields []arrow.Field, members []datum) {
	for _, field := range member[[]any](record, "fields") {
		o, _ := field.(map[string]any)
		t := p.parse(o["type"], namespace)
		fields = append(fields, t.field(member[string](o, "name")))
		members = append(members, t)
	}
	return fields, members
}

func (p *parser) parse(node any, namespace string) datum {
	p.depth, p.nodes = p.depth+1, p.nodes+1
	defer func() { p.depth-- }()
	if p.depth > 3*format.MaxDepth || p.nodes > 4*format.MaxColumns {
		panic(fault.New(fault.Unreadable, "its schema is recursive, or past the limits of %d levels and %d columns",
			format.MaxDepth, format.MaxColumns))
	}
	switch node := node.(type) {
	case []any:
		return p.union(node, namespace)
	case string:
		for _, name := range []string{namespace + "." + node, node, "." + node} {
			if definition, ok := p.named[name]; ok {
				return p.complex(definition, namespace)
			}
		}
		return primitive(object{"type": node})
	case map[string]any:
		return p.complex(node, namespace)
	}
	panic(fault.Damaged("its schema has a type that is %v", node))
}

func (p *parser) complex(o object, namespace string) datum {
	switch o["type"] {
	case "record", "error":
		fields, members := p.fields(o, p.define(o, namespace))
		return datum{kind: arrow.StructOf(fields...), read: func(d *decoder, b array.Builder) {
			record := b.(*array.StructBuilder)
			record.Append(true)
			d.spend(len(members))
			for i, m := range members {
				m.read(d, record.FieldBuilder(i))
			}
		}}
	case "array":
		item := p.parse(o["items"], namespace)
		return datum{kind: arrow.ListOf(item.kind), read: func(d *decoder, b array.Builder) {
			list := b.(*array.ListBuilder)
			list.Append(true)
			d.items(func() { item.read(d, list.ValueBuilder()) })
		}}
	case "map":
		key := primitive(object{"type": "string"})
		item := p.parse(o["values"], namespace)
		return datum{kind: arrow.MapOf(key.kind, item.kind), read: func(d *decoder, b array.Builder) {
			pairs := b.(*array.MapBuilder)
			pairs.Append(true)
			d.items(func() {
				key.read(d, pairs.KeyBuilder())
				item.read(d, pairs.ItemBuilder())
			})
		}}
	case "enum":
		p.define(o, namespace)
		symbols := member[[]any](o, "symbols")
		return scalar(arrow.BinaryTypes.String, func(d *decoder) string {
			symbol, isText := symbols[d.choice(len(symbols))].(string)
			check(isText, "the symbol of an enum is not text")
			return symbol
		})
	case "fixed":
		p.define(o, namespace)
		return fixed(o)
	}
	if !slices.Contains(primitives, member[string](o, "type")) {
		return p.parse(o["type"], namespace)
	}
	return primitive(o)
}

func fixed(o object) datum {
	size, ok := o["size"].(float64)
	if !ok || size < 0 || size >= format.MaxRecordBytes {
		panic(fault.Damaged("its schema has a fixed type without a valid size"))
	}
	var kind arrow.DataType = &arrow.FixedSizeBinaryType{ByteWidth: int(size)}
	if int(size) == 0 { // arrow-go has no such fixed size.
		kind = arrow.BinaryTypes.Binary
	}
	return binaryOrDecimal(o, kind, func(d *decoder) []byte { return d.take(int64(size)) })
}

// union gives null and one other type as that type, and any more as an Arrow union.
func (p *parser) union(nodes []any, namespace string) datum {
	var branches, others []datum
	for _, node := range nodes {
		branches = append(branches, p.parse(node, namespace))
	}
	isNull := func(t datum) bool { return t.kind.ID() == arrow.NULL }
	others = slices.DeleteFunc(slices.Clone(branches), isNull)
	if len(branches) > int(arrow.MaxUnionTypeCode) {
		panic(fault.New(fault.Unreadable, "a union has more members than the limit of %d", arrow.MaxUnionTypeCode))
	}
	if len(others) <= 1 {
		var kind arrow.DataType = arrow.Null
		if len(others) == 1 {
			kind = others[0].kind
		}
		return datum{
			kind:     kind,
			nullable: len(others) < len(branches) || len(others) == 0,
			read: func(d *decoder, b array.Builder) {
				branches[d.choice(len(branches))].read(d, b)
			},
		}
	}
	var fields []arrow.Field
	var codes []arrow.UnionTypeCode
	for i, branch := range branches {
		branch.nullable = true
		fields = append(fields, branch.field(fmt.Sprint("member", i)))
		codes = append(codes, arrow.UnionTypeCode(i))
	}
	return datum{kind: arrow.DenseUnionOf(fields, codes), nullable: true, read: func(d *decoder, b array.Builder) {
		i := d.choice(len(branches))
		union := b.(*array.DenseUnionBuilder)
		union.Append(codes[i])
		branches[i].read(d, union.Child(i))
	}}
}
