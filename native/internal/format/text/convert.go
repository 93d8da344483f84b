package text

import (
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

// Convert reads the cells as type t. It panics with format.ErrGuessedWrong at one that would have changed the type.
func (t *Type) Convert(c Cells) arrow.ArrayData {
	switch t.Kind {
	case KindText:
		return t.texts(c)
	case KindInt:
		return convert(t, c, quickInts, t.int)
	case KindFloat:
		if t.Locale.Comma {
			c.Plain = true
		}
		return convert(t, c, quickFloats, t.float)
	case KindDate:
		return convert(t, c, nil, func(text []byte) (int32, bool) {
			stamp, ok := t.Locale.Time(text)
			return int32(stamp.Seconds / cell.SecondsPerDay), ok && !stamp.HasClock
		})
	case KindTimestamp:
		c.Plain = c.Plain || t.Zoned || t.Nanos
		return convert(t, c, quickTimestamps, t.timestamp)
	}
	flags := convert(t, c, nil, func(text []byte) (bool, bool) {
		value, ok := cell.Bool(text)
		return value, ok && t.Kind == KindBool
	})
	defer flags.Release()
	if t.Kind == KindNull {
		return column.NewNulls(arrow.Null, c.Rows)
	}
	return column.NewBools(kernel.Within(column.Values[uint8](flags), 1, 0), column.Validity(flags))
}

// convert runs quick, which returns at the first row that is not in the commonest form, and gives that row to parse.
func convert[T any](t *Type, c Cells, quick func(c *Cells, out []T, from int) int, parse func([]byte) (T, bool)) arrow.ArrayData {
	out := mem.Get[T](c.Rows)
	var valid kernel.Mask
	for row := 0; row < len(out); row++ {
		if quick != nil && !c.Plain && t.Locale.Nulls == nil {
			if row = quick(&c, out, row); row == len(out) {
				break
			}
		}
		text, ok := cell.Trim(c.At(row)), true
		if t.Locale.IsNull(text) {
			if clear(out[row : row+1]); valid.IsNil() {
				valid = kernel.Filled(len(out), true)
			}
			valid.Clear(row)
		} else if out[row], ok = parse(text); !ok {
			mem.Put(out)
			panic(format.ErrGuessedWrong)
		}
	}
	if t.Kind == KindBool || t.Kind == KindNull {
		return column.NewFixed(arrow.PrimitiveTypes.Uint8, len(out), out, valid)
	}
	return column.NewFixed(t.Arrow(), len(out), out, valid)
}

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
	if len(plain) > 15 && cell.IsInteger(plain) {
		n, small := cell.Int(plain)
		ok = small && cell.FloatHolds(value, n)
	}
	return value, ok && !cell.IsCode(plain)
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

func (t *Type) texts(c Cells) arrow.ArrayData {
	var out column.TextBuilder
	out.Reserve(c.Rows, c.Rows*8)
	valid := kernel.Filled(c.Rows, true)
	for row := range c.Rows {
		text := c.At(row)
		if len(text) == 0 || t.Locale.Nulls != nil && slices.Contains(t.Locale.Nulls, mem.String(text)) {
			valid.Clear(row)
			text = nil
		}
		out.Append(text)
	}
	return out.Finish(arrow.BinaryTypes.String, valid)
}
