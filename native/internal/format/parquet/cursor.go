package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
)

// A cursor reads any rows of one flat column chunk. Reading them in order decodes each page once.
type cursor struct {
	leaf
	file *file
	kind arrow.DataType // of the column, which may be a dictionary of leaf.values
	meta *chunkMeta
	*directory

	dict    *column.Dictionary
	longest int // of the dictionary's entries

	page   *page // the one that is loaded, or nil
	buffer pageBuffer
	valid  kernel.Mask // the page's rows that are not null, or the zero Mask
	plain  values
	codes  kernel.Runs
	row    int // of the page, up to which it has been read
	value  int // the same place, not counting nulls

	ahead decoded // outlasts release
}

// release frees the cursor's memory. It stays usable, and loads again what it needs.
func (c *cursor) release() {
	c.dict.Release()
	c.buffer.release()
	c.plain.release()
	c.dict, c.page = nil, nil
}

// held returns the bytes that release would free.
func (c *cursor) held() int64 {
	size := int64(cap(c.buffer.packed) + cap(c.buffer.raw) + cap(c.plain.owned) + 4*cap(c.plain.bounds))
	if c.dict != nil {
		size += column.Size(c.dict.Values) + int64(c.dict.Len()*c.size())
	}
	return size
}

func (c *cursor) decodePage(into *values, data []byte, encoding, n int) {
	c.decode(c.file.Env.Run, into, data, encoding, n)
	if into.rounded {
		c.file.warnOfRounding()
	}
}

// loadDictionary returns the chunk's dictionary, which the cursor goes on owning.
func (c *cursor) loadDictionary() *column.Dictionary {
	if c.dict != nil {
		return c.dict
	}
	if c.dictionary == nil {
		panic(fault.Damaged("column %q has lost its dictionary", c.name))
	}

	var buffer pageBuffer
	var entries values
	defer buffer.release()
	defer entries.release()
	_, data := c.file.body(&buffer, c.dictionary, c.meta)
	c.decodePage(&entries, data, encodingPlain, c.dictionary.values)
	if c.size() == 0 {
		for i := range c.dictionary.values {
			c.longest = max(c.longest, len(entries.text(i)))
		}
	}

	if entries.owned == nil { // The page may be too large to have twice.
		entries.replace(buffer.detach(data))
	}
	c.dict = column.NewDictionary(c.array(&entries, c.dictionary.values))
	c.dict.Origin = c.dictionary
	return c.dict
}

// load makes p the page that is read, from its first row.
func (c *cursor) load(p *page) {
	c.page, c.row, c.value = nil, 0, 0
	levels, data := c.file.body(&c.buffer, p, c.meta)

	c.valid = kernel.Mask{}
	present := p.values
	if c.repetition == optional {
		c.file.Env.Run.MustFit("one page", int64(p.values/8))
		if c.valid, data = p.decodeValidity(levels, data); !c.valid.IsNil() {
			present = c.valid.Count()
		}
	}

	switch {
	case !p.coded():
		c.decodePage(&c.plain, data, p.encoding, present)
	case present > 0 && len(data) == 0:
		panic(tooFew())
	case present > 0: // The codes follow their width in bits.
		c.codes = kernel.NewRuns(data[1:], int(data[0]))
	}
	c.page = p
}

// decodeValidity reads the definition levels of a flat column, which are one bit a row. It may return the zero
// Mask if all are set. A page of version 1 has them at the start of its data, and the rest of that is returned.
func (p *page) decodeValidity(levels, data []byte) (valid kernel.Mask, rest []byte) {
	defer fault.BoundsAreDamage()
	switch {
	case p.kind == pageDataV2:
		return decodeLevels(levels, p.values), data
	case p.levelEncoding == encodingBitPacked: // This deprecated encoding starts with the highest bit.
		size := (p.values + 7) / 8
		bitmap := slices.Clone(data[:size])
		for i, b := range bitmap {
			bitmap[i] = bits.Reverse8(b)
		}
		return kernel.FromBitmap(bitmap, 0, p.values), data[size:]
	}
	levels, rest = cutLevels(data)
	return decodeLevels(levels, p.values), rest
}

// decodeLevels makes no mask of one run of ones, which is what most pages have.
func decodeLevels(levels []byte, rows int) kernel.Mask {
	if header, n := binary.Uvarint(levels); n > 0 && header == uint64(rows)<<1 && string(levels[n:]) == "\x01" {
		return kernel.Mask{}
	}
	return kernel.DecodeMask(levels, rows)
}

// cutLevels divides a page of version 1 after its first list of levels, which follows its length.
func cutLevels(data []byte) (levels, rest []byte) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		panic(tooFew())
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:]
}

// present returns how many of the loaded page's next n rows are not null.
func (c *cursor) present(n int) int {
	if c.valid.IsNil() {
		return n
	}
	return c.valid.CountRange(c.row, c.row+n)
}

// walk visits rows [from, to) a page at a time, with the cursor at the first of n rows. Of those, count are not
// null, and present has them unless all are. It returns the rows that are not null.
func (c *cursor) walk(from, to int64, visit func(n, count int, present kernel.Mask)) kernel.Mask {
	var valid kernel.Mask // It is made only once there is a null.
	pages, at := c.span(from, to), 0
	for i := range pages {
		p := &pages[i]
		c.seek(p, int(max(0, from-p.first)))
		n := int(min(int64(p.values), to-p.first)) - c.row
		count := c.present(n)

		var present kernel.Mask
		switch {
		case count < n:
			if present = c.valid; n < p.values {
				present = kernel.FromBitmap(c.valid.Bytes(), c.row, n)
			}
			if valid.IsNil() {
				valid = kernel.NewMask(int(to - from))
				valid.SetRange(0, at)
			}
			valid.Paste(at, present.Bytes(), 0, n)
		case !valid.IsNil():
			valid.SetRange(at, at+n)
		}

		visit(n, count, present)
		c.row += n
		c.value += count
		at += n
	}
	return valid
}

// seek moves to a row of a page. Codes can only be read forward, so going back loads the page again.
func (c *cursor) seek(p *page, row int) {
	if c.page != p || c.row > row {
		c.load(p)
	}
	skipped := c.present(row - c.row)
	c.row = row
	c.value += skipped
	if p.coded() {
		c.skipCodes(skipped)
	}
}

// readCodes fills dst with the loaded page's next codes.
func (c *cursor) readCodes(dst []uint32) {
	if len(dst) == 0 {
		return
	}
	c.unpackCodes(dst)
	// Codes that are too narrow to leave the dictionary need no look.
	if size := c.loadDictionary().Len(); size>>c.codes.Width() == 0 && int(kernel.Largest(dst)) >= size {
		panic(fault.Damaged("column %q has a code outside its dictionary", c.name))
	}
}

func (c *cursor) unpackCodes(dst []uint32) {
	defer fault.BoundsAreDamage()
	c.codes.Read(dst)
}

func (c *cursor) skipCodes(n int) {
	defer fault.BoundsAreDamage()
	c.codes.Skip(n)
}

// allCoded reports whether rows [from, to) lie in pages of codes only.
func (c *cursor) allCoded(from, to int64) bool {
	return c.dictionary != nil && !slices.ContainsFunc(c.span(from, to), func(p page) bool { return !p.coded() })
}
