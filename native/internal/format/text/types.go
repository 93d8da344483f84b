package text

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/format"
)

// ReaderVersion changes whenever a file that was read without a warning might give other records or types,
// which makes readers ignore what older versions left in a map.
const ReaderVersion = 2

// A Kind is one of the types that text is read as.
type Kind string

// The kinds.
const (
	KindNull      Kind = "null"
	KindBool      Kind = "bool"
	KindInt       Kind = "int"
	KindFloat     Kind = "float"
	KindDate      Kind = "date"
	KindTimestamp Kind = "timestamp"
	KindDuration  Kind = "duration"
	KindText      Kind = "text"
)

// A Type says how the cells of one column are read. Maps store it.
type Type struct {
	Kind  Kind `json:"kind"`
	Zoned bool `json:"zoned,omitempty"`
	Nanos bool `json:"nanos,omitempty"`
	cell.Spelling
	// Stray is the first of the few cells that made the column text, if that is how it came to be.
	Stray string `json:"-"`
	// allNumbers is set for text that one more cell may turn into numbers, as 1 234,5 does with 1 234.
	allNumbers bool
}

// Arrow returns the column's Arrow type.
func (t *Type) Arrow() arrow.DataType {
	switch t.Kind {
	case KindNull:
		return arrow.Null
	case KindBool:
		return arrow.FixedWidthTypes.Boolean
	case KindInt:
		return arrow.PrimitiveTypes.Int64
	case KindFloat:
		return arrow.PrimitiveTypes.Float64
	case KindDate:
		return arrow.FixedWidthTypes.Date32
	case KindDuration:
		return arrow.FixedWidthTypes.Duration_us
	case KindTimestamp:
		stamp := &arrow.TimestampType{Unit: arrow.Microsecond}
		if t.Nanos {
			stamp.Unit = arrow.Nanosecond
		}
		if t.Zoned {
			stamp.TimeZone = "UTC"
		}
		return stamp
	}
	return arrow.BinaryTypes.String
}

// Doubtful reports whether a column that is text by its first rows could turn out otherwise, or needs a warning.
func (t *Type) Doubtful() bool {
	return t.Stray != "" || t.DateDoubt != "" || t.NumberDoubt != "" || t.allNumbers
}

// AsText keeps a column whose type the user gave as text. Its spelling still serves the cast.
func (t *Type) AsText() {
	t.Kind, t.Stray = KindText, ""
	if t.DateDoubt == strayDates {
		t.DateDoubt = ""
	}
}

// WarnOfStrays tells the user if a few cells made the column text.
func (t *Type) WarnOfStrays(file format.File, name string) {
	if t.Stray != "" {
		file.Env.Notes.Add(fmt.Sprintf("column %q is read as text because of a few cells, the first being %q. "+
			"ReadOptions(column_types=...) keeps its type and sends their rows to trash. This is in",
			name, t.Stray), file.Path)
	}
}
