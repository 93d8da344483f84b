package text

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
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
	// Bare is set for numbers that their format marks as such.
	Bare bool `json:"bare,omitempty"`
	cell.Spelling

	// Suspicion, unless empty, says why a column of numbers may hold something else.
	Suspicion string `json:"suspicion,omitempty"`
	// Places is the number of digits after every decimal comma, if zeros pad them to that.
	Places int `json:"places,omitempty"`
	// Stray is the first of the few cells that made the column text, if that is how it came to be.
	Stray string `json:"-"`
	// allNumbers is set for text that one more cell may turn into numbers, as 1 234,5 does with 1 234.
	allNumbers bool
	// onNullMark, unless nil, is called when a text column turns out to have a cell \N.
	onNullMark func()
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

// NeedsInference reports whether a column could turn out otherwise although its cells fit, or needs a warning.
func (t *Type) NeedsInference() bool {
	return t.Stray != "" || t.DateDoubt != "" || t.NumberDoubt != "" || t.allNumbers || t.Suspicion != ""
}

// AsText keeps a column whose type the user gave as text. Its spelling still serves the cast.
func (t *Type) AsText() {
	t.Kind, t.Stray, t.Suspicion, t.Holds = KindText, "", "", ""
}

// Warn tells the user if a few cells made the column text, or if its numbers may be something else.
func (t *Type) Warn(file format.File, name string) {
	if t.Stray != "" {
		file.Env.Run.Notes.Add(fmt.Sprintf("column %q is read as text because of a few cells, the first being %q. "+
			fault.Option("column_types", "")+" keeps its type and sends their rows to trash. This is in",
			name, t.Stray), file.Path)
	}
	if t.Suspicion != "" {
		file.Env.Run.Notes.Add(fmt.Sprintf("column %q is read as numbers, though %s. This is in", name, t.Suspicion),
			file.Path)
	}
}

// nullMark is what MySQL, PostgreSQL and Hive write for null.
const nullMark = `\N`

// WarnOfNullMarks arranges a warning for when the column is read and has such a mark, which in text is kept.
// With an escape, the reader has told the mark from text already.
func (t *Type) WarnOfNullMarks(file format.File, name string) {
	if t.Locale.Nulls == nil && file.Env.Options.Escape == "" {
		t.onNullMark = func() {
			file.Env.Run.Notes.Add(fmt.Sprintf(`the text column %q has cells \N, which are kept as text. `+
				fault.Option("null_values", "")+" makes them null. This is in", name), file.Path)
		}
	}
}
