package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A row group that loses no row need not be encoded again: its compressed pages can be copied. Each is decoded all
// the same, so that damage in a column that no rule reads fails the file as it always does, and so that the
// statistics are our own.

// isCopiable reports whether the part is a row group that is in memory whole, is too large to be joined with
// others, and can be read again from any row.
func (r *partReader) isCopiable() bool {
	return !r.request.Transient && r.to-r.from == r.group.rows && r.group.rows >= smallRows && !r.fetch.isHuge &&
		!slices.ContainsFunc(r.request.Columns, func(col int) bool { return !r.isFlat(col) })
}

// storedPages are those of one column chunk.
type storedPages struct {
	reader *partReader
	col    int
}

func (r *partReader) stored(from, to int64) *format.Stored {
	return &format.Stored{
		IsFirst: from == 0,
		IsLast:  to == r.group.rows,
		Pages:   func(col int) any { return storedPages{r, col} },
		Again:   func(yield func(*format.Chunk) error) error { return r.chunk(from, to).Yield(yield) },
	}
}

// cursor returns one that takes each value for its stored bytes.
func (s storedPages) cursor() *cursor {
	c := s.reader.newCursor(s.col)
	c.element = &element{name: c.name, physical: c.physical, length: c.length, repetition: c.repetition}
	switch {
	case c.physical == typeByteArray:
		c.values = arrow.BinaryTypes.Binary
	case c.physical != typeBoolean:
		c.values = &arrow.FixedSizeBinaryType{ByteWidth: c.width()}
	}
	c.kind = c.values
	return c
}

// CanCopy reports whether some of format.Stored.Pages are such as would be written for a column.
func (c *WriterConfig) CanCopy(col int, pages any) bool {
	stored, isParquet := pages.(storedPages)
	if !isParquet || !stored.reader.hasCursor(stored.col) {
		return false
	}
	to, from := &c.leaves[c.firstLeaf[col]], stored.cursor()
	// The bounds of decimals are found for their shortest form, and categories are a dictionary's own.
	if len(to.path) > 1 || to.categories != nil || to.physical == typeByteArray && to.logical.kind == logicalDecimal {
		return false
	}
	return to.physical == from.physical && to.width() == from.width() && to.repetition == from.repetition &&
		to.logical == stored.reader.leaf(stored.col).logical && from.meta.codec == int(c.codec) &&
		from.isOrdinary(splicers[c.codec] != nil)
}

// isOrdinary reports whether the pages are first coded and then plain, and are of version 1 or can be spliced.
func (d *directory) isOrdinary(canSplice bool) bool {
	for i, p := range d.pages {
		isCoded := p.coded() && (i == 0 || d.pages[i-1].coded())
		if p.kind == pageDataV2 && !canSplice || !isCoded && p.encoding != encodingPlain {
			return false
		}
	}
	return true
}

// Copy fills a column of a new group with pages that CanCopy has allowed, and reports whether it could.
// If not, the column is still empty. Several columns may be copied at once.
func (g *Group) Copy(col int, pages any) bool {
	from, to := pages.(storedPages).cursor(), &g.chunks[g.config.firstLeaf[col]]
	defer from.release()
	copier := pageCopier{from: from, to: to}
	defer copier.release()
	if !copier.run() {
		to.release()
		*to = chunkEncoder{outLeaf: to.outLeaf}
		return false
	}
	if col == 0 {
		g.Rows = to.values
	}
	return true
}

// A pageCopier copies one column chunk.
type pageCopier struct {
	from *cursor
	to   *chunkEncoder
	// unseen holds, for each bound of the dictionary that no row has had so far, the codes that stand for it.
	unseen [][]uint32

	read, head, spliced []byte // scratch
}

func (c *pageCopier) release() {
	mem.Put(c.read)
	mem.Put(c.head)
	mem.Put(c.spliced)
	c.to.open.release()
	c.to.dict.release()
}

// run fails if the bounds would not be exact, or a page turns out to be of a kind that we do not write.
func (c *pageCopier) run() bool {
	c.to.pages = mem.Get[byte](int(min(c.from.meta.size, c.from.file.Size)) + 32*len(c.from.pages))[:0]
	if c.from.pages[0].coded() {
		// An empty dictionary may have no body at all, and goes with no values that would be worth copying.
		if c.checkDictionary(); c.to.dict.count == 0 || !c.copy(*c.from.dictionary) {
			return false
		}
	}
	for i := range c.from.pages {
		p := &c.from.pages[i]
		if c.from.repetition == optional && p.levelEncoding != encodingRLE {
			return false
		}
		if c.check(p); !c.copy(*p) {
			return false
		}
	}
	return len(c.unseen) == 0
}

// copy adds a page that has been checked to the chunk, as one of version 1, and reports whether it could.
func (c *pageCopier) copy(p page) bool {
	packed := c.from.file.read(&c.read, p.offset, p.size)
	if p.kind == pageDictionary {
		p.encoding = encodingPlain
	} else if p.coded() {
		p.encoding = encodingDictionary
	}
	if p.kind == pageDataV2 {
		packed = c.splice(&p, packed)
	}
	if packed != nil {
		c.to.appendPacked(packed, p)
	}
	return packed != nil
}

// splice makes p a page of version 1, and returns its body or nil.
func (c *pageCopier) splice(p *page, stored []byte) []byte {
	levels, body, rawSize := stored[p.repetitionBytes:p.levelBytes], stored[p.levelBytes:], p.rawSize-p.levelBytes
	codec := Codec(c.from.meta.codec)
	c.head = mem.Resize(c.head, 4+len(levels))[:0]
	if c.from.repetition == optional {
		c.head = append(binary.LittleEndian.AppendUint32(c.head, uint32(len(levels))), levels...)
	}
	if p.stored || codec == codecNone {
		c.head, body, rawSize = mem.Append(c.head, body...), nil, 0
	} else if rawSize == 0 { // Nothing has looked at such a body.
		body = nil
	}
	p.kind, p.rawSize = pageData, len(c.head)+rawSize
	return splicers[codec](&c.spliced, c.head, body, rawSize)
}

// checkDictionary decodes the dictionary, and takes it into the statistics.
func (c *pageCopier) checkDictionary() {
	dict, source := &c.to.dict, c.from.loadDictionary()
	dict.plain, dict.count = c.from.appendPlain(nil, source.Values, column.All(source.Len())), source.Len()
	c.to.add(c.to.leaf, dict.plain, dict.count)
	if c.to.withheld || dict.count == 0 {
		return
	}

	c.unseen = [][]uint32{c.codesOf(c.to.min), c.codesOf(c.to.max)}
}

// codesOf returns those of the dictionary's entries that equal a bound.
func (c *pageCopier) codesOf(bound []byte) (codes []uint32) {
	dict := &c.to.dict
	var equal kernel.Mask
	switch width := c.to.width(); {
	case c.to.isFloat() && isZero(bound):
		equal = kernel.MaskOf(dict.count, func(i int) bool { return isZero(dict.plain[i*width:][:width]) })
	case width == 8:
		equal = kernel.Within(mem.Cast[uint64](dict.plain), binary.LittleEndian.Uint64(bound), 0)
	default:
		dict.measure(c.to.leaf)
		equal = kernel.MaskOf(dict.count, func(i int) bool {
			entry := dict.entry(uint32(i))
			return bytes.Equal(entry[len(entry)-cmp.Or(width, len(entry)-4):], bound) // Text follows its length.
		})
	}
	for code := range equal.Ones() {
		codes = append(codes, uint32(code))
	}
	return codes
}

// isZero reports whether a plain float is a zero of either sign.
func isZero(value []byte) bool {
	return len(bytes.TrimLeft(value[:len(value)-1], "\x00")) == 0 && value[len(value)-1]<<1 == 0
}

// check decodes a data page, and takes it into the statistics.
func (c *pageCopier) check(p *page) {
	c.from.load(p)
	present := c.from.present(p.values)
	c.to.values += int64(p.values)
	c.to.nulls += int64(p.values - present)

	if p.coded() {
		c.checkCodes(present)
		c.to.codedPages++
		return
	}
	plain := c.from.plain.data
	if width := c.to.width(); width > 0 {
		plain = plain[:present*width]
	}
	c.to.add(c.to.leaf, plain, present)
	c.to.countNaNs(c.to.leaf, plain)
	c.to.plainPages++
}

// checkCodes reads the loaded page's codes, in blocks that stay in the L1 cache.
func (c *pageCopier) checkCodes(count int) {
	const block = 4096
	for open := &c.to.open; count > 0; count -= block {
		open.codes = mem.Resize(open.codes, min(count, block))
		c.from.readCodes(open.codes)
		c.to.noteCodes()
		occurs := func(code uint32) bool { return kernel.Within(open.codes, code, 0).Count() > 0 }
		c.unseen = slices.DeleteFunc(c.unseen, func(codes []uint32) bool { return slices.ContainsFunc(codes, occurs) })
	}
}
