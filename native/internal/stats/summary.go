package stats

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// Covers reports whether Summarize takes columns of type t.
func Covers(t arrow.DataType) bool {
	t = column.ValueType(t)
	_, isTemporal := t.(arrow.TemporalWithUnit)
	return IsNumber(t) || column.IsText(t) || isTemporal || t.ID() == arrow.DATE32 || t.ID() == arrow.DATE64
}

// IsNumber reports whether the bounds of a column of type t are numbers.
func IsNumber(t arrow.DataType) bool {
	t = column.ValueType(t)
	return arrow.IsInteger(t.ID()) || arrow.IsDecimal(t.ID()) || column.IsFloat(t)
}

// A Bound is a least or greatest value: a Number, or else Text, which for a time is ISO 8601.
type Bound struct {
	Number float64
	Text   string
	ticks  int64 // order times, which their text does not always do
}

func (a *Bound) compare(b *Bound) int {
	return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.ticks, b.ticks), cmp.Compare(a.Text, b.Text))
}

// A Summary holds a column's statistics for some rows. Its bounds are nil if they are all null or NaN.
type Summary struct {
	Low, High *Bound
	Nulls     int64
}

// Merge adds the summary of other rows.
func (s *Summary) Merge(other Summary) {
	s.Nulls += other.Nulls
	if other.Low == nil {
		return
	}
	if s.Low == nil || other.Low.compare(s.Low) < 0 {
		s.Low = other.Low
	}
	if s.High == nil || other.High.compare(s.High) > 0 {
		s.High = other.High
	}
}

// Summarize takes an array that is not dictionary encoded.
func Summarize(data arrow.ArrayData) Summary {
	rows := kernel.Filled(data.Len(), true).And(column.Validity(data))
	s := Summary{Nulls: int64(data.Len() - rows.Count())}
	switch t := column.Storage(data.DataType()); {
	case rows.Count() == 0:
	case column.IsText(t):
		var found Texts
		text := column.Texts(data)
		for row := range rows.Ones() {
			found.Add(text(row), bytes.Compare)
		}
		s.Low, s.High = &Bound{Text: string(found.Low)}, &Bound{Text: string(found.High)}
	case column.IsFloat(t):
		if found := boundsOf(column.Floats(data), rows); found.Any {
			s.Low, s.High = &Bound{Number: found.Low}, &Bound{Number: found.High}
		}
	default:
		low, high := extremeRows(data, rows)
		s.Low, s.High = exactBound(data, low), exactBound(data, high)
	}
	return s
}

func boundsOf[T Number](values []T, rows kernel.Mask) (found Numbers[T]) {
	for from, to := range rows.Runs() {
		found.Add(values[from:to])
	}
	return found
}

// extremeRows returns where an array of integers, decimals or times has its bounds.
func extremeRows(data arrow.ArrayData, rows kernel.Mask) (low, high int) {
	if ints, fits := column.Ints(data); fits {
		found := boundsOf(ints, rows) // A null row that happens to hold the same integer serves as well.
		return slices.Index(ints, found.Low), slices.Index(ints, found.High)
	}
	byValue := func(a, b int) int { return column.BigInt(data, a).Cmp(column.BigInt(data, b)) }
	valid := slices.Collect(rows.Ones())
	return slices.MinFunc(valid, byValue), slices.MaxFunc(valid, byValue)
}

func exactBound(data arrow.ArrayData, row int) *Bound {
	one := column.Slice(data, row, row+1)
	defer one.Release()
	text := string(column.Render(one)(nil, 0))
	if IsNumber(data.DataType()) {
		number, _ := strconv.ParseFloat(text, 64) // A decimal of 76 digits is far from a float's limit.
		return &Bound{Number: number}
	}
	return &Bound{Text: text, ticks: column.BigInt(one, 0).Int64()}
}
