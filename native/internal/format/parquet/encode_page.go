package parquet

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// Pages are plain, or codes into a dictionary. Every reader has those two encodings, and some misread the others.

// closePage encodes and compresses a column's open page.
func (g *Group) closePage(c *chunkEncoder) {
	p := &c.open
	if p.entries == 0 {
		return
	}
	defer p.release()
	c.values += int64(p.entries)
	c.nulls += int64(p.entries - p.present)

	g.page = g.page[:0]
	g.appendLevels(c)
	encoding, body := encodingDictionary, []byte(nil)
	if c.codeAll() {
		body = g.codedBody(c)
	} else {
		encoding, body = encodingPlain, g.plainBody(c)
	}

	g.appendPage(c, body, page{kind: pageData, encoding: encoding, values: p.entries})
}

// appendLevels starts g.page with the open page's levels. A page leaves out those that can only be 0.
func (g *Group) appendLevels(c *chunkEncoder) {
	p := &c.open
	if c.maxRep > 0 {
		g.appendSized(func(dst []byte) []byte { return kernel.AppendRuns(dst, p.rep, bits.Len(uint(c.maxRep))) })
	}
	switch {
	case c.maxDef == 0:
	case len(c.path) > 1:
		g.appendSized(func(dst []byte) []byte { return kernel.AppendRuns(dst, p.def, bits.Len(uint(c.maxDef))) })
	case p.present == p.entries:
		g.appendSized(func(dst []byte) []byte { return kernel.AppendRepeat(dst, p.entries, 1, 1) })
	default:
		g.appendSized(func(dst []byte) []byte { return kernel.AppendMask(dst, p.valid.mask()) })
	}
}

// appendSized adds to g.page what encode appends, after its length.
func (g *Group) appendSized(encode func(dst []byte) []byte) {
	start := len(g.page)
	g.page = mem.Append(g.page, 0, 0, 0, 0)
	g.page = encode(g.page)
	binary.LittleEndian.PutUint32(g.page[start:], uint32(len(g.page)-start-4))
}

// codeAll hashes the open page's plain values if they repeat, and reports whether it then has codes only.
func (c *chunkEncoder) codeAll() bool {
	p := &c.open
	if n := p.present - len(p.codes); n > 0 && !c.unique {
		if codes := c.dict.intern(c.leaf, p.plain(), n, true); codes != nil {
			p.addCodes(codes)
		}
	}
	return len(p.codes) == p.present && (p.present > 0 || !c.unique)
}

// codedBody completes g.page with the codes, in as few bits as the dictionary so far needs.
func (g *Group) codedBody(c *chunkEncoder) []byte {
	c.codedPages++
	c.noteCodes()
	width := max(1, bits.Len(uint(max(1, c.dict.count)-1)))
	g.page = mem.Append(g.page, byte(width))
	g.page = kernel.AppendRuns(g.page, c.open.codes, width)
	return g.page
}

// noteCodes takes into the statistics what the dictionary alone does not tell of the open page: how often
// NaN occurs, and which categories do.
func (c *chunkEncoder) noteCodes() {
	if c.isFloat() {
		c.countCodedNaNs()
	}
	if c.categories != nil {
		c.addUsedCategories()
	}
}

// plainBody returns the levels in g.page, and then the plain values.
func (g *Group) plainBody(c *chunkEncoder) []byte {
	p := &c.open
	c.plainPages++
	c.unique = true
	p.dropCodes(c.leaf, &c.dict)
	plain := p.plain()
	if c.physical == typeBoolean {
		plain = p.bools.mask().Bytes()[:(p.present+7)/8]
	}
	c.add(c.leaf, plain, p.present)
	c.countNaNs(c.leaf, plain)

	if start := headroom - len(g.page); start >= 0 && p.block != nil {
		copy(p.block[start:], g.page)
		return p.block[start:]
	}
	g.page = mem.Append(g.page, plain...)
	return g.page
}

// closeDictionary writes the dictionary page, if any page has codes.
func (g *Group) closeDictionary(c *chunkEncoder) {
	defer c.dict.release()
	if c.codedPages == 0 || c.head != nil { // A copied chunk has one already.
		return
	}
	if c.categories == nil { // Then its entries are just the values that occur.
		c.add(c.leaf, c.dict.plain, c.dict.count)
	}
	if c.dict.count == 0 && g.config.codec == codecNone { // fastparquet takes a page of no bytes to have no end.
		c.dict.plain = mem.Append(c.dict.plain, make([]byte, cmp.Or(c.width(), 4))...)
	}
	g.appendPage(c, c.dict.plain, page{kind: pageDictionary, encoding: encodingPlain, values: c.dict.count})
}

// appendPage compresses a page, of which p gives the kind, the encoding and the number of values.
func (g *Group) appendPage(c *chunkEncoder, body []byte, p page) {
	if len(body) >= 1<<31 {
		panic(fault.TooBig("one page", int64(len(body))))
	}
	p.rawSize = len(body)
	c.appendPacked(g.compress(c, body, p.kind), p)
}

// appendPacked gives a compressed page its header, and adds both to the chunk.
func (c *chunkEncoder) appendPacked(packed []byte, p page) {
	var header encoder
	header.objectElement(func() {
		header.i32(headerType, p.kind)
		header.i32(headerUncompressedPageSize, p.rawSize)
		header.i32(headerCompressedPageSize, len(packed))
		header.i32(headerCRC, int(int32(crc32.ChecksumIEEE(packed))))
		p.describeContent(&header)
	})
	dst := &c.pages
	if p.kind == pageDictionary {
		dst = &c.head
	}
	*dst = append(append(mem.Grow(*dst, len(header.buf)+len(packed)), header.buf...), packed...)
	c.rawSize += int64(len(header.buf) + p.rawSize)
}

// describeContent writes the part of a PageHeader that depends on the page's kind.
func (p *page) describeContent(header *encoder) {
	if p.kind == pageDictionary {
		header.object(headerDictionaryPage, func() {
			header.i32(dictionaryNumValues, p.values)
			header.i32(dictionaryEncoding, p.encoding)
		})
		return
	}
	header.object(headerDataPage, func() {
		header.i32(dataNumValues, p.values)
		header.i32(dataEncoding, p.encoding)
		header.i32(dataDefinitionLevelEncoding, encodingRLE)
		header.i32(dataRepetitionLevelEncoding, encodingRLE)
	})
}
