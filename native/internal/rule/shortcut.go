package rule

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// A dictionary with more than this many entries per row of the chunk costs more to judge than the rows.
const maxEntriesPerRow = 8

// perEntry wraps a predicate on one column. It judges a coded column once per
// dictionary entry, and reads no rows at all if the column's outline decides them.
func perEntry(slot int, kind arrow.DataType, inner *predicate) *predicate {
	onNull := sync.OnceValue(func() bool {
		null := column.NewNulls(column.ValueType(kind), 1)
		defer null.Release()
		return inner.eval(frameOf(slot, null)).Has(0)
	})
	verdicts := func(dict *column.Dictionary) *kernel.Table {
		return dict.Verdict(inner, func() *kernel.Table {
			return column.PerCode(inner.eval(frameOf(slot, dict.Values)), onNull())
		})
	}
	return &predicate{eval: func(f *frame) kernel.Mask {
		if f.chunk == nil {
			return inner.eval(f)
		}

		outline := f.outline(slot)
		if outline.Bounds != nil && inner.convex && inner.eval(frameOf(slot, outline.Bounds)).Count() == 2 {
			return kernel.Filled(f.rows, true)
		}
		if dict := outline.Dict; dict != nil {
			if passed := verdicts(dict).Verdicts().CountRange(0, dict.Len()); passed == 0 || passed == dict.Len() {
				return kernel.Filled(f.rows, passed > 0)
			}
		}

		if v := f.vector(slot); v.Data == nil && v.Dict.Len() <= maxEntriesPerRow*f.rows {
			return verdicts(v.Dict).Lookup(v.Codes)
		}
		return inner.eval(f)
	}}
}
