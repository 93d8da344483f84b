package parquet

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// Locators describes the row groups.
func (s *source) Locators() []format.Locator {
	locators, row := []format.Locator{}, int64(0)
	for i, group := range s.groups {
		l := format.Locator{Ordinal: i, FirstRow: row, RowCount: group.rows}
		for leaf, meta := range group.columns {
			l.Columns = append(l.Columns, format.ColumnLocator{
				Path:   s.paths[leaf],
				Offset: meta.start,
				Length: meta.size,
				Pages:  []json.RawMessage{},
			})
			l.TotalByteSize += meta.rawSize
			l.CompressedSize += meta.size
			l.PageIndexed = l.PageIndexed || meta.pageIndexed
			if leaf == 0 {
				l.FirstByte = new(meta.start)
			}
		}
		locators, row = append(locators, l), row+group.rows
	}
	return locators
}

// Extremes returns the bounds of every row group, if they are all exact.
func (s *source) Extremes(col int) (arrow.ArrayData, int64) {
	if !s.hasCursor(col) {
		return nil, 0
	}
	var nulls int64
	var filled []rowGroup
	for _, group := range s.groups {
		stats := s.meta(&group, col).stats
		if s.columns[col].flat.repetition == required {
			stats.nulls = 0
		}
		nulls += stats.nulls
		if stats.nulls == group.rows { // It has no values to be bounded.
			continue
		}
		mayBeShortened := s.leaf(col).physical >= typeByteArray && !stats.exact && !s.keepsWholeBounds()
		if stats.nulls < 0 || stats.inexact || mayBeShortened {
			return nil, 0
		}
		filled = append(filled, group)
	}
	return s.boundsOf(col, filled), nulls
}

// boundsOf returns the least and greatest value of each row group, or nil if any is unusable.
func (s *source) boundsOf(col int, groups []rowGroup) arrow.ArrayData {
	l := s.leaf(col)
	if l.physical == typeInt96 || l.physical == typeBoolean {
		return nil
	}

	// The bounds are strung together as a plain page, to be decoded like any other.
	var plain []byte
	for i := range groups {
		stats := s.meta(&groups[i], col).stats
		for _, bound := range [][]byte{stats.min, stats.max} {
			if bound == nil || l.width() > 0 && len(bound) != l.width() {
				return nil
			}
			if l.physical == typeByteArray {
				plain = binary.LittleEndian.AppendUint32(plain, uint32(len(bound)))
			}
			plain = append(plain, bound...)
		}
	}

	var decoded values
	defer decoded.release()
	l.decode(s.Env.Run, &decoded, plain, encodingPlain, 2*len(groups))
	if decoded.owned == nil {
		decoded.replace(mem.Clone(plain))
	}
	bounds := l.array(&decoded, 2*len(groups))
	if column.IsFloat(l.values) && slices.ContainsFunc(column.Floats(bounds), math.IsNaN) {
		bounds.Release()
		return nil
	}
	return bounds
}
