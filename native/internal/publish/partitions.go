package publish

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/target"
)

// escape leaves only what means nothing to a file system, a URL or a glob.
func escape(text []byte) string {
	var escaped strings.Builder
	for i, c := range text {
		if isPlain(c) && !(i == 0 && string(text) == target.NullKey) {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", c)
		}
	}
	return escaped.String()
}

func isPlain(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 || c == '-' || c == '_' || c == '.' }

// segmentOf returns the directory for a value, which is an array of one row.
func segmentOf(name string, value arrow.ArrayData) string {
	if !column.Validity(value).Allows(0) {
		return name + "=" + target.NullKey
	}
	text := column.Render(value)(nil, 0)
	if t, isTime := value.DataType().(*arrow.TimestampType); isTime { // Spark and DuckDB have a space, and no Z.
		text = []byte(strings.TrimSuffix(strings.Replace(string(text), "T", " ", 1), "Z"))
		if t.TimeZone != "" {
			text = append(text, "+00:00"...)
		}
	}
	return name + "=" + escape(text)
}

// looseSpelling is a null, a boolean, a number or a date in a form that some reader takes, and none writes.
var looseSpelling = regexp.MustCompile(
	`^((?i:null)|T(?i:rue)|F(?i:alse)|0[xXbB][[:xdigit:]]+|\d{4}-(\d-\d\d?|\d\d-\d))$`)

// pandasMetadata has pandas take the columns that may be null in the names of directories as Arrow's types.
// It would make categories of them, and cannot if one is null.
func (l Layout) pandasMetadata() *arrow.Metadata {
	var columns []map[string]any
	for _, col := range l.PartitionBy {
		field, kind := l.Schema.Field(col), "large_string"
		if id := field.Type.ID(); arrow.IsInteger(id) || id == arrow.BOOL || id == arrow.DATE32 {
			kind = field.Type.Name()
		}
		if field.Nullable {
			columns = append(columns, map[string]any{
				"name": field.Name, "field_name": field.Name, "metadata": nil,
				"pandas_type": "object", "numpy_type": kind + "[pyarrow]",
			})
		}
	}
	if columns == nil {
		return nil
	}
	encoded, _ := json.Marshal(map[string]any{"index_columns": []string{}, "columns": columns}) // It is all text.
	return new(arrow.NewMetadata([]string{"pandas"}, []string{string(encoded)}))
}

// misleads reports whether readers that go by a directory's name would take a text for another value.
func misleads(text string) bool {
	if text == "" || text == target.NullKey || looseSpelling.MatchString(text) {
		return true
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(whole, 10) != text
	}
	isNumber := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	return isNumber && string(column.AppendFloat(nil, number, 64)) != text
}

// A directory's name has at most this many bytes, and all of a file's have at most that many. That leaves
// a quarter of an object store's longest key for the rest.
const (
	maxSegmentBytes   = 255
	maxPartitionBytes = 768
)

// NameCheck returns the check of a text column that is one of so many to partition by.
func NameCheck(name string, partitions int) input.Check {
	room := min(maxSegmentBytes, maxPartitionBytes/partitions) - len(name) - 1
	tooLong := func(data arrow.ArrayData) kernel.Mask {
		valid, textOf := column.Validity(data), column.Texts(data)
		return kernel.MaskOf(data.Len(), func(row int) bool {
			return valid.Allows(row) && 3*len(textOf(row)) > room && len(escape(textOf(row))) > room
		})
	}
	return func(v *column.Vector) (kernel.Mask, string) {
		const problem = "the value is too long for the name of a partition"
		if v.Data != nil {
			return tooLong(v.Data), problem
		}
		return column.PerCode(tooLong(v.Dict.Values), false).Lookup(v.Codes), problem
	}
}

// codesOf numbers the values of some columns, so that rows with equal codes have equal values.
// All codes are below size. They may be the first column's own.
func codesOf(columns []*column.Vector) (codes []uint32, size int) {
	codes, size = codesOfOne(columns[0])
	for _, v := range columns[1:] {
		own, _ := codesOfOne(v)
		codes, size = renumber(len(codes), func(row int) uint64 { return uint64(codes[row])<<32 | uint64(own[row]) })
	}
	return codes, size
}

func codesOfOne(v *column.Vector) (codes []uint32, size int) {
	if v.Data == nil {
		return v.Codes, v.Dict.Len() + 1
	}
	if v.Validity().IsNil() && column.Width(v.Type) == 4 {
		values := column.Values[uint32](v.Data)
		return renumber(len(values), func(row int) uint32 { return values[row] })
	}

	identity, seen := v.Identity(math.MaxInt), map[string]uint32{}
	var key []byte
	codes = make([]uint32, v.Rows())
	for row := range codes {
		key = identity(key[:0], row)
		code, isSeen := seen[string(key)]
		if !isSeen {
			code = uint32(len(seen))
			seen[string(key)] = code
		}
		codes[row] = code
	}
	return codes, len(seen)
}

func renumber[K comparable](rows int, keyOf func(row int) K) (codes []uint32, size int) {
	codes, seen := make([]uint32, rows), map[K]uint32{}
	var previous K
	for row := range codes {
		key := keyOf(row)
		if row > 0 && key == previous { // Rows tend to come in the order of their partitions.
			codes[row] = codes[row-1]
			continue
		}
		code, isSeen := seen[key]
		if !isSeen {
			code = uint32(len(seen))
			seen[key] = code
		}
		codes[row], previous = code, key
	}
	return codes, len(seen)
}
