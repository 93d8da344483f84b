package parquet

import (
	"iter"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// pqarrow verifies no checksum, and allocates what a page declares. So its pages are checked here first.

// headers yields the pages of a column chunk, flat or nested.
func (f *file) headers(meta *chunkMeta) iter.Seq[*page] {
	return func(yield func(*page) bool) {
		var scratch []byte
		defer func() { mem.Put(scratch) }()
		for offset, values := meta.start, int64(0); values < meta.values; {
			p := f.readHeader(&scratch, offset)
			offset = p.offset + int64(p.size)
			if offset > f.Size || p.kind == pageDictionary && p.values > 8*p.rawSize+1 {
				panic(fault.Damaged("the page at offset %d declares more than it holds", p.offset))
			}
			if p.kind != pageDictionary {
				values += int64(p.values)
			}
			if !yield(&p) {
				return
			}
		}
	}
}

// largestPage returns the most that one page of a column chunk takes to load.
func (f *file) largestPage(meta *chunkMeta) (largest int64) {
	for p := range f.headers(meta) {
		largest = max(largest, p.cost())
	}
	return largest
}

// checkPages panics unless pqarrow can be trusted with a leaf. It reports whether a data page is empty.
func (s *source) checkPages(group *rowGroup, leaf int) (hasEmptyPage bool) {
	meta := &group.columns[leaf]
	s.Env.Run.MustFit("one row", meta.values/group.rows*bytesPerNestedValue)
	var buffer pageBuffer
	defer buffer.release()
	for p := range s.headers(meta) {
		hasEmptyPage = hasEmptyPage || p.values == 0 && p.isData()
		switch {
		case p.encoding >= encodingDelta && p.encoding <= encodingDeltaBytes:
			_, data := s.body(&buffer, p, meta)
			for i := 0; i < s.levels[leaf] && p.kind == pageData; i++ {
				_, data = cutLevels(data)
			}
			s.checkDeltas(p, data)
		case p.crc >= 0:
			p.stored = true // The checksum is of the bytes as they are.
			s.body(&buffer, p, meta)
		}
	}
	return hasEmptyPage
}

// pqarrow holds about this much for each value of a nested column, null or not.
const bytesPerNestedValue = 16

// checkDeltas decodes the integers of a page, of which one with prefixes has two runs.
func (f *file) checkDeltas(p *page, data []byte) {
	for run := 0; len(data) > 0 && (run == 0 || run == 1 && p.encoding == encodingDeltaBytes); run++ {
		header := decoder{buf: data}
		header.varint()
		header.varint()
		n := int(min(header.varint(), uint64(p.values)))
		f.Env.Run.MustFit("one page", 8*int64(n))
		var ints []int64
		ints, data = decodeDelta(data, n)
		mem.Put(ints)
	}
}
