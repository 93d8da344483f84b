package text

import (
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// Cells are the text of one column, in place. Row r lies strictly between the
// positions Bounds[r*Stride] and Bounds[r*Stride+1] of Data, where the largest
// uint32 stands for -1. Data must have slack, as cells are loaded eight bytes at a time.
type Cells struct {
	Data         []byte
	Bounds       []uint32
	Stride, Rows int
	// Clean, unless nil, strips quotes or padding. Its result lasts until the next call.
	Clean func(raw []byte) []byte
	// Plain turns off the quick parsers.
	Plain bool
}

func (c *Cells) span(row int) (start, size int) {
	before := c.Bounds[row*c.Stride] + 1
	return int(before), int(c.Bounds[row*c.Stride+1] - before)
}

// At returns a row's text.
func (c *Cells) At(row int) []byte {
	start, size := c.span(row)
	if c.Clean != nil {
		return c.Clean(c.Data[start : start+size])
	}
	return c.Data[start : start+size]
}

// A converter fills one column, some rows at a time.
type converter interface {
	// fill panics with format.ErrGuessedWrong at a cell that would have changed the type.
	fill(from, to int)
	finish() arrow.ArrayData
	// Release frees what finish has not taken.
	Release()
}

// Columns are converted in turn for one mask word of rows, which stay in the L1 cache meanwhile.
const tileRows = 64

// ConvertAll reads each column's cells as its type. The columns must have the same number of rows.
func ConvertAll(types []*Type, cells []Cells) []arrow.ArrayData {
	converters := make([]converter, len(types))
	columns := make([]arrow.ArrayData, len(types))
	for i, t := range types {
		converters[i] = t.converter(cells[i])
		defer converters[i].Release()
	}
	for from := 0; len(cells) > 0 && from < cells[0].Rows; from += tileRows {
		for _, c := range converters {
			c.fill(from, min(from+tileRows, cells[0].Rows))
		}
	}
	for i, c := range converters {
		columns[i] = c.finish()
	}
	return columns
}

// Convert is ConvertAll for one column.
func (t *Type) Convert(c Cells) arrow.ArrayData { return ConvertAll([]*Type{t}, []Cells{c})[0] }

func (t *Type) converter(c Cells) converter {
	switch t.Kind {
	case KindText:
		texts := &textConverter{Type: t, Cells: c, valid: kernel.Filled(c.Rows, true)}
		texts.Reserve(c.Rows, c.Rows*8)
		return texts
	case KindInt:
		return newFixed(t, c, kernel.ParseInts, t.int)
	case KindFloat:
		c.Plain = c.Plain || t.Locale.Comma
		return newFixed(t, c, kernel.ParseFloats, t.float)
	case KindDate:
		return newFixed(t, c, nil, func(text []byte) (int32, bool) {
			stamp, ok := t.Locale.Time(text)
			return int32(stamp.Seconds / cell.SecondsPerDay), ok && !stamp.HasClock
		})
	case KindDuration:
		return newFixed(t, c, nil, cell.Microseconds)
	case KindTimestamp:
		c.Plain = c.Plain || t.Zoned || t.Nanos || t.Locale.Formats != nil
		return newFixed(t, c, quickTimestamps, t.timestamp)
	}
	return newFixed(t, c, nil, func(text []byte) (bool, bool) {
		value, ok := t.Locale.Bool(text)
		return value, ok && t.Kind == KindBool
	})
}

// A fixedConverter gives parse the rows that quick refuses.
type fixedConverter[T any] struct {
	*Type
	Cells
	quick quickParser[T]
	parse func([]byte) (T, bool)
	out   []T
	valid kernel.Mask
}

func newFixed[T any](t *Type, c Cells, quick quickParser[T], parse func([]byte) (T, bool)) converter {
	if c.Plain || t.Locale.Nulls != nil {
		quick = nil
	}
	return &fixedConverter[T]{t, c, quick, parse, mem.Get[T](c.Rows), kernel.Filled(c.Rows, true)}
}

func (c *fixedConverter[T]) fill(from, to int) {
	refused := uint64(1)<<(to-from) - 1
	if c.quick != nil {
		refused = c.quick(c.out[from:to], c.Data, c.Bounds[from*c.Stride:], c.Stride)
	}
	for ; refused != 0; refused &= refused - 1 {
		row := from + bits.TrailingZeros64(refused)
		text := cell.Trim(c.At(row))
		if c.Locale.IsNull(text) {
			clear(c.out[row : row+1])
			c.valid.Clear(row)
			continue
		}
		value, ok := c.parse(text)
		if !ok {
			panic(format.ErrGuessedWrong)
		}
		c.out[row] = value
	}
}

func (c *fixedConverter[T]) finish() arrow.ArrayData {
	switch c.Kind {
	case KindNull:
		return column.NewNulls(arrow.Null, c.Rows)
	case KindBool:
		return column.NewBools(kernel.Within(mem.Cast[uint8](c.out), 1, 0), c.valid)
	}
	out := c.out
	c.out = nil
	return column.NewFixed(c.Arrow(), c.Rows, out, c.valid)
}

func (c *fixedConverter[T]) Release() { mem.Put(c.out) }

func (t *Type) int(text []byte) (int64, bool) {
	var scratch [64]byte
	plain := t.Locale.Plain(text, &scratch)
	n, ok := cell.Int(plain)
	return n, ok && !cell.IsCode(plain)
}

func (t *Type) float(text []byte) (float64, bool) {
	var scratch [64]byte
	plain := t.Locale.Plain(text, &scratch)
	value, ok := cell.Float(plain)
	if !ok || cell.IsCode(plain) {
		return 0, false
	}
	if len(plain) > safeDigits && cell.IsInteger(plain) {
		n, small := cell.Int(plain)
		return value, small && cell.FloatHolds(value, n)
	}

	// A cell that calls for a warning fits only once the type has one.
	risk := riskOf(text, plain, value, t.Bare)
	if t.Suspicion != "" {
		return value, risk != isChanged
	}
	return value, risk == noRisk && (!t.Locale.Comma || t.Locale.Given || t.keepsPlaces(text))
}

// keepsPlaces reports whether a number with a decimal comma is padded as those before it were.
func (t *Type) keepsPlaces(text []byte) bool {
	if t.Places == 0 && text[len(text)-1] != '0' {
		return true
	}
	places, padded := commaPlaces(text)
	return places == 0 || places == t.Places || t.Places == 0 && !padded
}

func (t *Type) timestamp(text []byte) (int64, bool) {
	perSecond := int64(1e6)
	if t.Nanos {
		perSecond = 1e9
	}
	stamp, ok := t.Locale.Time(text)
	ticks, exact := stamp.Ticks(perSecond)
	return ticks, ok && exact && stamp.Zoned == t.Zoned
}

type textConverter struct {
	*Type
	Cells
	column.TextBuilder
	valid       kernel.Mask
	hasNullMark bool
}

func (c *textConverter) fill(row, to int) {
	for ; row < to; row++ {
		text := c.At(row)
		if len(text) == 0 || c.Locale.Nulls != nil && slices.Contains(c.Locale.Nulls, mem.String(text)) {
			c.valid.Clear(row)
			text = nil
		} else if string(text) == nullMark {
			c.hasNullMark = true
		}
		c.Append(text)
	}
}

func (c *textConverter) finish() arrow.ArrayData {
	if c.hasNullMark && c.onNullMark != nil {
		c.onNullMark()
	}
	return c.Finish(arrow.BinaryTypes.String, c.valid)
}
