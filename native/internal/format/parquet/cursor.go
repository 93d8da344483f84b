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
		c.file.Env.Notes.Add("INT96 timestamps are read as microseconds, which drops their last three digits in",
			c.file.Path)
	}
}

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
	for i := range len(entries.bounds) - 1 {
		c.longest = max(c.longest, len(entries.text(i)))
	}
	if entries.owned == nil { // The page may be too large to have twice.
		entries.replace(buffer.detach(data))
	}
	c.dict = column.NewDictionary(c.array(&entries, c.dictionary.values))
	c.dict.Origin = c.directory
	return c.dict
}

func (c *cursor) load(p *page) {
	c.page = nil
	levels, data := c.file.body(&c.buffer, p, c.meta)
	c.valid = kernel.Mask{}
	c.row = 0
	c.value = 0
	present := p.values
	if c.repetition == optional {
		c.file.Env.MustFit("one page", int64(p.values/8))
		switch {
		case p.kind == pageDataV2:
			c.valid = kernel.DecodeMask(levels, p.values)
		case p.levelEncoding == encodingBitPacked:
			levels = slices.Clone(data[:(p.values+7)/8])
			data = data[(p.values+7)/8:]
			for i, b := range levels {
				levels[i] = bits.Reverse8(b)
			}
			c.valid = kernel.FromBitmap(levels, 0, p.values)
		default:
			end := 4 + int(binary.LittleEndian.Uint32(data))
			c.valid = kernel.DecodeMask(data[4:end:len(data)], p.values)
			data = data[end:]
		}
		present = c.valid.Count()
		if present == p.values {
			c.valid = kernel.Mask{}
		}
	}
	if !p.coded() {
		c.decodePage(&c.plain, data, p.encoding, present)
	} else if present > 0 {
		c.codes = kernel.NewRuns(data[1:], int(data[0]))
	}
	c.page = p
}

// present returns how many of the loaded page's next n rows are not null.
func (c *cursor) present(n int) int {
	if c.valid.IsNil() {
		return n
	}
	return c.valid.CountRange(c.row, c.row+n)
}

// walk visits rows [from, to) a page at a time, with the cursor at the first of
// n rows, of which count are not null. It returns the rows that are not null.
func (c *cursor) walk(from, to int64, visit func(n, count int)) kernel.Mask {
	var valid kernel.Mask
	pages, at := c.span(from, to), 0
	for i := range pages {
		p := &pages[i]
		start := int(max(0, from-p.first))
		if c.page != p || c.row > start {
			c.load(p)
		}
		skipped := c.present(start - c.row)
		c.row, c.value = start, c.value+skipped
		if p.coded() {
			c.codes.Skip(skipped)
		}
		n := int(min(int64(p.values), to-p.first)) - start
		count := c.present(n)
		if count < n && valid.IsNil() {
			valid = kernel.NewMask(int(to - from))
			valid.SetRange(0, at)
		}
		if count < n {
			valid.Paste(at, c.valid.Bytes(), start, n)
		} else if !valid.IsNil() {
			valid.SetRange(at, at+n)
		}
		visit(n, count)
		c.row += n
		c.value += count
		at += n
	}
	return valid
}

// readCodes fills dst with the loaded page's next codes.
func (c *cursor) readCodes(dst []uint32) {
	if len(dst) == 0 {
		return
	}
	c.codes.Read(dst)
	if size := c.loadDictionary().Len(); size>>c.codes.Width() == 0 && int(kernel.Largest(dst)) >= size {
		panic(fault.Damaged("column %q has a code outside its dictionary", c.name))
	}
}

func (c *cursor) allCoded(from, to int64) bool {
	return c.dictionary != nil && !slices.ContainsFunc(c.span(from, to), func(p page) bool { return !p.coded() })
}
