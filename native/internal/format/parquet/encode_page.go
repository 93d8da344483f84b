package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// appendLevels adds to the page what encode appends, after its length.
func (g *Group) appendLevels(encode func(dst []byte) []byte) {
	start := len(g.page)
	g.page = mem.Append(g.page, 0, 0, 0, 0)
	g.page = encode(g.page)
	binary.LittleEndian.PutUint32(g.page[start:], uint32(len(g.page)-start-4))
}

// addPage completes a page of n levels, which g.page holds, with the present values of v.
func (g *Group) addPage(c *chunkEncoder, v *column.Vector, present *column.Selection, n int) {
	c.values += int64(n)
	c.nulls += int64(n - present.Count)

	start := len(g.page)
	encoding, codec := encodingPlain, g.config.codec.compress
	if codes := g.codesOrPlain(c, v, present); codes != nil {
		defer mem.Put(codes)
		g.appendCodes(c, codes)
		encoding = encodingDictionary
	} else if g.packDeltas(c, start) {
		encoding, codec = encodingDelta, storeAsZstd
	}

	g.appendPage(c, &c.pages, g.page, codec, pageData, func(header *encoder) {
		header.object(headerDataPage, func() {
			header.i32(dataNumValues, n)
			header.i32(dataEncoding, encoding)
			header.i32(dataDefinitionLevelEncoding, encodingRLE)
			header.i32(dataRepetitionLevelEncoding, encodingRLE)
		})
	})
}

// appendCodes adds codes to the page, in as few bits as the dictionary so far needs.
func (g *Group) appendCodes(c *chunkEncoder, codes []uint32) {
	width := max(1, bits.Len(uint(max(1, c.dict.count)-1)))
	g.page = mem.Append(g.page, byte(width))
	g.page = kernel.AppendRuns(g.page, codes, width)
	c.hasCodes = true
}

// packDeltas replaces the plain integers from start on with their deltas, if those take about as
// little room as ZSTD would leave. ZSTD finds a short match in every timestamp or serial number,
// which makes them the slowest columns to compress.
func (g *Group) packDeltas(c *chunkEncoder, start int) bool {
	const sample = 4096
	ints := mem.Cast[int64](g.page[start:])
	if c.physical != typeInt64 || g.config.codec != Zstd || len(ints) < sample {
		return false
	}
	if !c.deltaTried {
		compressed := len(Zstd.compress(&g.packed, g.page[start:][:8*sample]))
		g.packed = appendDelta(g.packed[:0], ints[:sample])
		c.deltaTried, c.hasDeltas = true, len(g.packed) < compressed*9/8
	}
	if c.hasDeltas {
		g.packed = mem.Append(g.packed[:0], g.page[:start]...)
		g.packed = appendDelta(g.packed, ints)
		g.page, g.packed = g.packed, g.page
	}
	return c.hasDeltas
}

// codesOrPlain returns the values as codes if it can, and otherwise appends them to the page.
func (g *Group) codesOrPlain(c *chunkEncoder, v *column.Vector, present *column.Selection) []uint32 {
	canCode := !c.wentPlain && c.physical != typeBoolean && c.logical.kind != logicalNull
	if v.Data == nil && canCode && c.dict.accepts(v, c.categorical) {
		picked := column.Pick(v.Codes, present)
		defer mem.Put(picked)
		if c.categorical {
			c.addCategories(v.Dict, picked)
		}
		return c.dict.translate(c.outLeaf, v.Dict, picked)
	}

	// Other values are first laid out as a plain page, which is also the form that they are hashed in.
	data, start := v.Decode(), len(g.page)
	defer data.Release()
	g.page = c.appendPlain(g.page, data, present)
	if plain := g.page[start:]; canCode && (g.config.hash || present.Count == 0) && c.dict.origin == nil {
		if codes := c.dict.intern(c.leaf, plain, present.Count); codes != nil {
			g.page = g.page[:start]
			return codes
		}
	}

	c.wentPlain = true
	c.add(c.leaf, g.page[start:], present.Count)
	return nil
}

// addCategories takes into the statistics those categories that occur.
func (c *chunkEncoder) addCategories(dict *column.Dictionary, codes []uint32) {
	used := kernel.NewMask(dict.Len())
	for _, code := range codes {
		used.Set(int(code))
	}
	entries := column.Select(used)
	plain := c.appendPlain(nil, dict.Values, entries)
	defer mem.Put(plain)
	c.add(c.leaf, plain, entries.Count)
}

// appendPage compresses a page, and appends it to the block dst. describe writes the header's part for its kind.
func (g *Group) appendPage(
	c *chunkEncoder,
	dst *[]byte,
	body []byte,
	compress func(scratch *[]byte, src []byte) []byte,
	kind int,
	describe func(*encoder),
) {
	if len(body) >= 1<<31 {
		panic(fault.TooBig("one page", int64(len(body))))
	}
	packed := compress(&g.packed, body)
	var header encoder
	header.objectElement(func() {
		header.i32(headerType, kind)
		header.i32(headerUncompressedPageSize, len(body))
		header.i32(headerCompressedPageSize, len(packed))
		header.i32(headerCRC, int(int32(crc32.ChecksumIEEE(packed))))
		describe(&header)
	})
	*dst = append(append(mem.Grow(*dst, len(header.buf)+len(packed)), header.buf...), packed...)
	c.rawSize += int64(len(header.buf) + len(body))
}
