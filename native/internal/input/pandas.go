package input

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/format"
)

// pandasKey is the schema metadata under which pandas describes a frame.
const pandasKey = "pandas"

// A pandasFrame is what pandas has noted of a frame, as far as its index goes. It is rewritten by
// splicing, since the rest may hold what only Python reads back, such as NaN.
type pandasFrame struct {
	text string
	// levels has the entry of "index_columns" for each level of the index: a column's name, or a range.
	levels []json.RawMessage
}

// An indexRange is a level of an index that has no column, as its labels are evenly spaced.
type indexRange struct {
	Kind  string          `json:"kind"`
	Name  json.RawMessage `json:"name"`
	Start int64           `json:"start"`
	Stop  int64           `json:"stop"`
	Step  int64           `json:"step"`

	// field names the column that the range becomes, once it has one.
	field string
}

// frameWithRange returns nil unless pandas has described the schema, with a range in its index.
func frameWithRange(schema *arrow.Schema) *pandasFrame {
	text, _ := schema.Metadata().GetValue(pandasKey)
	if !strings.Contains(text, `"range"`) {
		return nil
	}
	f := &pandasFrame{text: text}
	_, list, _ := cutList(text, "index_columns")
	isRange := func(level json.RawMessage) bool { return parseRange(level) != nil }
	if json.Unmarshal(format.StrictJSON(list), &f.levels) != nil || !slices.ContainsFunc(f.levels, isRange) {
		return nil
	}
	return f
}

// cutList divides a JSON object around the list that it has under key. list is empty if it has none.
func cutList(object, key string) (before, list, after string) {
	decoder := json.NewDecoder(bytes.NewReader(format.StrictJSON(object)))
	opening, _ := decoder.Token()
	for opening == json.Delim('{') && decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			break
		}
		if end := int(decoder.InputOffset()); name == key && value[0] == '[' {
			return object[:end-len(value)], object[end-len(value) : end], object[end:]
		}
	}
	return object, "", ""
}

// parseRange returns nil for a level that is stored in a column.
func parseRange(level json.RawMessage) *indexRange {
	var r indexRange
	err := json.Unmarshal(level, &r)
	if r.Kind != "range" {
		return nil
	}
	if err != nil { // A bound is no int64, so the range labels no rows.
		r.Step = 0
	}
	return &r
}

// name returns the level's name. Like pyarrow, it makes text of one that is not.
func (r *indexRange) name() (name string, isNamed bool) {
	if r.Name == nil || string(r.Name) == "null" {
		return "", false
	}
	if json.Unmarshal(r.Name, &name) != nil {
		name = string(r.Name)
	}
	return name, true
}

// labels reports whether the range has exactly so many labels.
func (r *indexRange) labels(rows int64) bool {
	// As unsigned numbers, the distances cannot overflow.
	distance, step := uint64(r.Stop-r.Start), uint64(r.Step)
	if r.Step < 0 {
		distance, step = -distance, -step
	}
	switch {
	case r.Step == 0:
		return false
	case r.Step > 0 && r.Stop <= r.Start || r.Step < 0 && r.Stop >= r.Start:
		return rows == 0
	}
	return rows > 0 && (distance-1)/step == uint64(rows-1)
}

// withoutRanges returns the schema with a column for each range that keep accepts, and with metadata
// that says so. The other ranges leave the metadata, as they would misdescribe any selection of the rows.
func (f *pandasFrame) withoutRanges(schema *arrow.Schema, keep func(*indexRange) bool) (*arrow.Schema, []*indexRange) {
	fields := schema.Fields()
	levels := []json.RawMessage{}
	var kept []*indexRange
	for i, level := range f.levels {
		r := parseRange(level)
		if r == nil {
			levels = append(levels, level)
		} else if keep(r) {
			r.field = r.freeName(i, fields)
			kept = append(kept, r)
			fields = append(fields, arrow.Field{Name: r.field, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
			levels = append(levels, toJSON(r.field))
		}
	}

	keys, values := schema.Metadata().Keys(), slices.Clone(schema.Metadata().Values())
	values[slices.Index(keys, pandasKey)] = f.rewritten(levels, kept)
	return arrow.NewSchema(fields, new(arrow.NewMetadata(keys, values))), kept
}

// freeName returns the name that pyarrow gives the column for a level of an index.
func (r *indexRange) freeName(level int, fields []arrow.Field) string {
	name, isNamed := r.name()
	for !isNamed || slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == name }) {
		name, isNamed = fmt.Sprintf("__index_level_%d__", level), true
		level++
	}
	return name
}

// rewritten returns the text with other levels, and with an entry in "columns" for each of the added ranges.
func (f *pandasFrame) rewritten(levels []json.RawMessage, added []*indexRange) string {
	before, _, after := cutList(f.text, "index_columns")
	text := before + string(toJSON(levels)) + after
	for _, r := range added {
		before, list, after := cutList(text, "columns")
		if entries, found := strings.CutSuffix(list, "]"); found {
			if strings.TrimSpace(entries) != "[" {
				entries += ", "
			}
			text = before + entries + r.describeColumn() + "]" + after
		}
	}
	return text
}

func (r *indexRange) describeColumn() string {
	var name any
	if text, isNamed := r.name(); isNamed {
		name = text
	}
	const entry = `{"name": %s, "field_name": %s, "pandas_type": "int64", "numpy_type": "int64", "metadata": null}`
	return fmt.Sprintf(entry, toJSON(name), toJSON(r.field))
}

func toJSON(value any) json.RawMessage {
	encoded, _ := json.Marshal(value) // It is only given text, and JSON that has been parsed.
	return encoded
}
