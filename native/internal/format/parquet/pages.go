package parquet

import (
	"errors"
	"hash/crc32"
	"slices"
	"sort"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// A page is what its header says of it.
type page struct {
	kind, encoding, levelEncoding int
	offset                        int64 // of its body
	size, rawSize                 int
	first                         int64 // its first row in the row group
	values                        int
	levelBytes                    int   // version 2 keeps its levels ahead of what is compressed
	repetitionBytes               int   // come first among those, and say nothing in a flat column
	stored                        bool  // not compressed, whatever the codec
	crc                           int64 // negative if there is none
}

func (p *page) isData() bool { return p.kind == pageData || p.kind == pageDataV2 }

func (p *page) coded() bool {
	return p.encoding == encodingDictionary || p.encoding == encodingPlainDictionary
}

// isConsistent reports whether the page's levels lie within it, and no count is negative.
func (p *page) isConsistent() bool {
	return p.values >= 0 && 0 <= p.repetitionBytes && p.repetitionBytes <= p.levelBytes &&
		p.levelBytes <= min(p.size, p.rawSize)
}

// cost is the bytes that loading the page takes.
func (p *page) cost() int64 { return int64(p.size) + int64(p.rawSize) }

// A directory lists the pages of one flat column chunk. With it a cursor can
// start at any row, so several workers can share a large row group.
type directory struct {
	once       sync.Once
	err        error
	dictionary *page
	pages      []page
}

// listPages fills in d, as far as it takes to cover the first wanted of the chunk's rows.
func (f *file) listPages(d *directory, meta *chunkMeta, wanted, rows int64) {
	d.once.Do(func() {
		var scratch []byte
		defer func() { mem.Put(scratch) }()
		d.err = fault.Guard(func() (err error) {
			for l := newLister(meta, rows); l.row < wanted && err == nil; {
				err = l.listNext(f, &scratch, d)
			}
			return err
		})
	})
	if d.err != nil {
		panic(d.err)
	}
}

// A lister goes through the page headers of a flat column chunk.
type lister struct {
	meta *chunkMeta
	rows int64 // of the row group
	// offset is that of the next header, and row the first that no listed page has.
	offset, row int64
}

func newLister(meta *chunkMeta, rows int64) lister {
	return lister{meta: meta, rows: rows, offset: meta.start}
}

// end returns the offset that no page of the chunk goes past.
func (l *lister) end(f *file) int64 { return min(f.Size, l.meta.start+l.meta.size+uncountedHeader) }

// listNext reads one header, and adds its page to d if that is the dictionary or has rows.
func (l *lister) listNext(f *file, scratch *[]byte, d *directory) error {
	if l.meta.values != l.rows {
		return fault.Damaged("a column has %d values in a row group of %d rows", l.meta.values, l.rows)
	}
	p := f.readHeader(scratch, l.offset)
	if l.offset = p.offset + int64(p.size); l.offset > l.end(f) {
		return fault.Damaged("a column ends after %d of its %d rows", l.row, l.rows)
	}

	switch {
	case p.kind == pageDictionary:
		d.dictionary = new(p)
	case p.isData() && p.values > 0:
		p.first, l.row = l.row, l.row+int64(p.values)
		d.pages = append(d.pages, p)
	}
	if l.row > l.rows {
		return fault.Damaged("a column's pages have more rows than the %d of its row group", l.rows)
	}
	return nil
}

// largest returns the cost of the dictionary and the largest other page.
func (d *directory) largest() (cost int64) {
	for i := range d.pages {
		cost = max(cost, d.pages[i].cost())
	}
	if d.dictionary != nil {
		cost += d.dictionary.cost()
	}
	return cost
}

// span returns the pages that hold rows [from, to).
func (d *directory) span(from, to int64) []page {
	after := func(row int64) int {
		return sort.Search(len(d.pages), func(i int) bool { return d.pages[i].first > row })
	}
	return d.pages[after(from)-1 : after(to-1)]
}

func (f *file) readHeader(scratch *[]byte, offset int64) (p page) {
	// A header's length is not stored, and its statistics can make it long.
	size := int64(256)
	if held := int64(len(f.fetched.From(offset))); held > 0 {
		size = min(size, held) // The last page of a chunk may be shorter than that.
	}
	for ; ; size *= 16 {
		d := decoder{buf: f.read(scratch, offset, int(max(0, min(size, f.Size-offset)))), wire: wireStruct}
		err := fault.Guard(func() error {
			p = decodePage(&d)
			return nil
		})
		if errors.Is(err, errShort) && size < min(f.Size-offset, 16<<20) {
			continue
		}
		if fault.Is(err, fault.Internal) {
			panic(err)
		}
		if err != nil || !p.isConsistent() {
			panic(fault.Damaged("the page header at offset %d cannot be read", offset))
		}
		p.offset = offset + int64(d.pos)
		return p
	}
}

// A pageBuffer holds one page's body, and is reused for the next.
type pageBuffer struct{ packed, raw []byte }

// detach hands over the block that data starts, or else a copy of data.
func (b *pageBuffer) detach(data []byte) []byte {
	for _, block := range []*[]byte{&b.raw, &b.packed} {
		if len(*block) > 0 && len(data) > 0 && &(*block)[0] == &data[0] {
			*block = nil
			return data
		}
	}
	return mem.Clone(data)
}

func (b *pageBuffer) release() {
	mem.Put(b.packed)
	mem.Put(b.raw)
	*b = pageBuffer{}
}

// body reads a page. levels is empty unless the page is of version 2.
func (f *file) body(b *pageBuffer, p *page, meta *chunkMeta) (levels, data []byte) {
	if int64(p.rawSize) > meta.rawSize+1<<20 {
		panic(fault.Damaged("the page at offset %d is larger than its column", p.offset))
	}
	compressed := meta.codec != codecNone && !p.stored
	f.Env.Run.MustFit("one page", int64(p.size))
	if compressed {
		f.Env.Run.MustFit("one page", p.cost())
	}
	data = f.read(&b.packed, p.offset, p.size)
	if p.crc >= 0 && int64(crc32.ChecksumIEEE(data)) != p.crc {
		panic(fault.Damaged("the page at offset %d fails its checksum", p.offset))
	}
	levels = data[p.repetitionBytes:p.levelBytes]
	data = data[p.levelBytes:]
	if !compressed {
		return levels, data
	}
	b.raw = mem.Resize(b.raw, p.rawSize-p.levelBytes)
	decompress(meta.codec, b.raw, data)
	if int64(cap(b.packed)) > f.Env.Run.Share()/8 {
		levels = slices.Clone(levels)
		mem.Put(b.packed)
		b.packed = nil
	}
	return levels, b.raw
}
