package parquet

import (
	"slices"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// preload loads the first page of each column in parallel. A short slice is one part, and that is
// nearly all of its work.
func (r *partReader) preload() error {
	if !r.isWorthPreloading() {
		return nil
	}
	return r.Env.Run.Each(len(r.request.Columns), func(i int) error {
		if col := r.request.Columns[i]; r.hasCursor(col) {
			r.use(col, false, func(c *cursor) {
				c.load(&c.span(r.from, r.to)[0])
				if c.page.coded() {
					c.loadDictionary()
				}
			})
		}
		return nil
	})
}

// isWorthPreloading reports whether the part is a short slice of a row group that is neither tiny nor too large.
func (r *partReader) isWorthPreloading() bool {
	var size int64
	for _, meta := range r.group.columns {
		size += meta.rawSize
	}
	isShortSlice := r.request.To != 0 && r.to-r.from <= format.DefaultBatchRows
	return isShortSlice && size >= 1<<20 && size <= r.Env.Run.Share()/4
}

// decoded holds rows [from, to) of a column, which no one has asked for yet.
type decoded struct {
	vector   *column.Vector
	from, to int64
}

// decodeAhead has idle workers help to decode rows [from, to) of the columns that the last chunk was asked for.
// So a few large row groups keep all cores busy, and are still cut into the same chunks.
func (r *partReader) decodeAhead(from, to int64) {
	columns := slices.Compact(slices.Sorted(slices.Values(r.asked)))
	if r.asked = nil; !r.Env.Run.CanSpread(int(to-from), len(columns)) {
		return
	}
	_ = r.Env.Run.Spread(len(columns), func(i int) error {
		if r.isCrowded.Load() { // Codes would keep alive the dictionaries that there is no room for.
			return nil
		}
		col := columns[i]
		err := fault.Guard(func() error {
			r.use(col, false, func(c *cursor) { c.ahead = decoded{c.read(from, to), from, to} })
			return nil
		})
		if err != nil { // It is met again, by a cursor that starts afresh, if the column is asked for.
			r.use(col, true, func(*cursor) {})
		}
		return nil
	})
}

// dropAhead frees what no one has asked for.
func (r *partReader) dropAhead() {
	for _, c := range r.cursors {
		c.ahead.vector.Release()
		c.ahead = decoded{}
	}
}
