package input

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
)

// A Partition gives a contract's clean file back the columns that are only in the names of its directories.
// It is the member "partition" of the file's stamp.
type Partition struct {
	// Fields is the IPC form of a schema with those columns. The other two are in its order: their places among
	// all columns, and their values as Constant gives them.
	Fields []byte   `json:"fields"`
	Places []int    `json:"places"`
	Values [][]byte `json:"values"`
}

// Constant returns the bytes of an array of one row, or nil for a null.
func Constant(value arrow.ArrayData) []byte {
	switch t := value.DataType(); {
	case !column.Validity(value).Allows(0):
		return nil
	case t.ID() == arrow.BOOL:
		return []byte{byte(column.Bools(value).Count())}
	case column.IsBytes(t):
		return append([]byte{}, column.Texts(value)(0)...)
	}
	return bytes.Clone(column.Raw(value))
}

// NewPartition takes the values by the names of their columns in the schema of the whole table.
func NewPartition(schema *arrow.Schema, values map[string][]byte) (p *Partition, err error) {
	p = &Partition{}
	var fields []arrow.Field
	for col, field := range schema.Fields() {
		if value, isKey := values[field.Name]; isKey {
			fields, p.Places, p.Values = append(fields, field), append(p.Places, col), append(p.Values, value)
		}
	}
	p.Fields, err = ipc.EncodeSchema(arrow.NewSchema(fields, nil))
	return p, err
}

var errBadPartition = fault.Damaged("its footer describes its partition wrongly")

// withPartition returns the source itself unless its stamp has a partition.
func withPartition(source format.Source, text string) (format.Source, error) {
	var stamp struct {
		Partition *Partition `json:"partition"`
	}
	if !strings.Contains(text, `"partition":`) {
		return source, nil
	}
	if json.Unmarshal([]byte(text), &stamp) != nil || stamp.Partition == nil {
		return source, errBadPartition
	}
	keys, err := ipc.DecodeSchema(stamp.Partition.Fields)
	places, values := stamp.Partition.Places, stamp.Partition.Values
	if err != nil || len(places) != keys.NumFields() || len(values) != len(places) {
		return source, errBadPartition
	}

	stored, p := source.Schema(), &projected{Source: source}
	var fields []arrow.Field
	for key := 0; len(fields) < stored.NumFields()+len(places); {
		switch own := len(fields) - key; {
		case key < len(places) && places[key] == len(fields) && isConstant(values[key], keys.Field(key)):
			fields = append(fields, keys.Field(key))
			p.columns = append(p.columns, projection{stored: -1, constant: values[key]})
			key++
		case own < stored.NumFields():
			fields, p.columns = append(fields, stored.Field(own)), append(p.columns, projection{stored: own})
		default:
			return source, errBadPartition
		}
	}
	p.schema = arrow.NewSchema(fields, new(stored.Metadata()))
	return p, nil
}

func isConstant(value []byte, field arrow.Field) bool {
	switch t := field.Type; {
	case value == nil:
		return field.Nullable
	case t.ID() == arrow.BOOL:
		return len(value) == 1
	case t.ID() == arrow.DICTIONARY:
		return false
	}
	return column.IsText(field.Type) || len(value) == column.Width(field.Type) && len(value) > 0
}
