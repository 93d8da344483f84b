package catalog

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// hasStats reports whether a map records the bounds of columns of type t.
func hasStats(t arrow.DataType) bool {
	t = column.ValueType(t)
	_, isTemporal := t.(arrow.TemporalWithUnit)
	return isNumber(t) || column.IsText(t) || isTemporal || t.ID() == arrow.DATE32 || t.ID() == arrow.DATE64
}

func isNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || arrow.IsDecimal(t.ID()) || column.IsFloat(t)
}

// A bound is a least or greatest value. Bounds of one column are ordered by their fields in turn.
type bound struct {
	number float64
	ticks  int64
	text   string
}

func (a *bound) compare(b *bound) int {
	return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.ticks, b.ticks), cmp.Compare(a.text, b.text))
}

// A summary holds a column's statistics for some rows. Its bounds are nil if they are all null or NaN.
type summary struct {
	low, high *bound
	nulls     int64
}

func (s *summary) merge(other summary) {
	s.nulls += other.nulls
	if other.low == nil {
		return
	}
	if s.low == nil || other.low.compare(s.low) < 0 {
		s.low = other.low
	}
	if s.high == nil || other.high.compare(s.high) > 0 {
		s.high = other.high
	}
}

// summarize takes an array that is not dictionary encoded.
func summarize(data arrow.ArrayData) summary {
	t := column.Storage(data.DataType())
	rows := kernel.Filled(data.Len(), true).And(column.Validity(data))
	s := summary{nulls: int64(data.Len() - rows.Count())}
	var less func(a, b int) bool
	var ticks []int64
	var floats []float64
	switch {
	case column.IsText(t):
		text := column.Texts(data)
		less = func(a, b int) bool { return bytes.Compare(text(a), text(b)) < 0 }
	case column.IsFloat(t):
		floats = column.Floats(data)
		rows.And(kernel.Between(floats, math.Inf(-1), math.Inf(1)))
		less = func(a, b int) bool { return floats[a] < floats[b] }
	default:
		var fits bool
		ticks, fits = column.Ints(data)
		less = func(a, b int) bool { return ticks[a] < ticks[b] }
		if !fits {
			less = func(a, b int) bool { return column.BigInt(data, a).Cmp(column.BigInt(data, b)) < 0 }
		}
	}
	low, high := -1, -1
	for row := range rows.Ones() {
		if low < 0 || less(row, low) {
			low = row
		}
		if high < 0 || less(high, row) {
			high = row
		}
	}
	render := column.Render(data)
	at := func(row int) *bound {
		text := string(render(nil, row))
		switch {
		case floats != nil:
			return &bound{number: floats[row]}
		case isNumber(t):
			number, _ := strconv.ParseFloat(text, 64)
			return &bound{number: number}
		case ticks != nil:
			return &bound{ticks: ticks[row], text: text}
		}
		return &bound{text: text}
	}
	if low >= 0 {
		s.low, s.high = at(low), at(high)
	}
	return s
}

type columnStats struct {
	Min    *float64 `json:"min"`
	Max    *float64 `json:"max"`
	MinStr *string  `json:"min_str"`
	MaxStr *string  `json:"max_str"`
	Nulls  int64    `json:"null_count"`
}

// A longer bound is left out, to keep the map small.
const maxTextBound = 4096

func (s summary) stored(t arrow.DataType) columnStats {
	store := func(b *bound) (*float64, *string) {
		switch {
		case b == nil || math.IsInf(b.number, 0) || len(b.text) > maxTextBound: // JSON has no infinity.
			return nil, nil
		case isNumber(column.ValueType(t)):
			if b.number == 0 { // Parquet writers give a least value of zero as -0.
				return new(0.0), nil
			}
			return &b.number, nil
		}
		return nil, &b.text
	}
	stats := columnStats{Nulls: s.nulls}
	stats.Min, stats.MinStr = store(s.low)
	stats.Max, stats.MaxStr = store(s.high)
	return stats
}
