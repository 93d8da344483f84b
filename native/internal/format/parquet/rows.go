package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// read returns rows [from, to), as codes if their pages are.
func (c *cursor) read(from, to int64) *column.Vector {
	switch {
	case c.allCoded(from, to):
		return c.readCoded(from, to)
	case c.size() > 0:
		return column.Own(c.readFixed(from, to))
	}
	texts := c.readTexts(from, to)
	if categories, ok := c.kind.(*arrow.DictionaryType); ok {
		defer texts.Release()
		return column.Categorize(categories, texts)
	}
	return column.Own(texts)
}

func (c *cursor) readCoded(from, to int64) *column.Vector {
	dict, codes := c.loadDictionary(), mem.Get[uint32](int(to-from))
	var dense []uint32
	defer func() {
		mem.Put(codes)
		mem.Put(dense)
	}()

	// Pages hold codes for values only. A vector has one for each row, and that of a null is past the last entry.
	rest := codes
	valid := c.walk(from, to, func(n, count int, present kernel.Mask) {
		if count == n {
			c.readCodes(rest[:n])
		} else {
			dense = mem.Resize(dense, count)
			c.readCodes(dense)
			kernel.Expand(rest, dense, present, uint32(dict.Len()))
		}
		rest = rest[n:]
	})
	v := column.NewCoded(c.kind, dict, codes, valid)
	codes = nil
	return v
}

// decodeNext returns the next count values of a page of codes.
func (c *cursor) decodeNext(count int) arrow.ArrayData {
	v := column.NewCoded(c.values, c.loadDictionary(), mem.Get[uint32](count), kernel.Mask{})
	defer v.Release()
	c.readCodes(v.Codes)
	return v.Decode()
}

// readFixed returns values of one width. A chunk turns from codes to plain pages once its dictionary is full.
func (c *cursor) readFixed(from, to int64) arrow.ArrayData {
	size := c.size()
	block := mem.Get[byte](int(to-from) * size)
	defer func() { mem.Put(block) }()
	rest := block
	valid := c.walk(from, to, func(n, count int, present kernel.Mask) {
		if c.page.coded() {
			decoded := c.decodeNext(count)
			defer decoded.Release()
			c.place(rest[:n*size], column.Raw(decoded), present)
		} else {
			c.place(rest[:n*size], c.plain.data[c.value*size:][:count*size], present)
		}
		rest = rest[n*size:]
	})
	rows := block
	block = nil
	return c.fixedArray(rows, valid)
}

func (c *cursor) readTexts(from, to int64) arrow.ArrayData {
	var out column.TextBuilder
	defer out.Release()
	out.Reserve(int(to-from), int(c.plainBytes(from, to)))
	valid := c.walk(from, to, func(_, count int, _ kernel.Mask) {
		switch {
		case count == 0:
		case c.page.coded():
			decoded := c.decodeNext(count)
			defer decoded.Release()
			text := column.Texts(decoded)
			for i := range count {
				out.Append(text(i))
			}
		default:
			out.AppendSpans(c.plain.data, c.plain.bounds[c.value:][:count+1], c.plain.gap)
		}
	})
	if !valid.IsNil() {
		out.Spread(valid)
	}
	return out.Finish(c.values, valid)
}

// plainBytes estimates the text that rows [from, to) have in pages without codes.
func (c *cursor) plainBytes(from, to int64) (size int64) {
	for _, p := range c.span(from, to) {
		if !p.coded() {
			rows := min(to, p.first+int64(p.values)) - max(from, p.first)
			size += min(int64(p.rawSize), c.file.Env.Run.Limit()) * rows / int64(p.values)
		}
	}
	return size
}

// fit returns an end, at most to, before which the rows' text takes no more than about room bytes.
// A file's size says little here: one long dictionary entry may stand for every row.
func (c *cursor) fit(from, to, room int64) int64 {
	for to > from+1 && c.plainBytes(from, to) > room {
		to = from + (to-from)/2
	}
	if !c.span(from, to)[0].coded() || c.kind.ID() == arrow.DICTIONARY {
		return to
	}

	c.loadDictionary()
	if int64(c.longest)*(to-from) <= room {
		return to
	}
	for !c.allCoded(from, to) { // Stop where the codes do.
		pages := c.span(from, to)
		to = pages[len(pages)-1].first
	}
	return c.fitCoded(from, to, room)
}

// fitCoded is fit for rows that are all coded. It adds up the lengths of their entries, in stretches that
// double, so that little is decoded past the end that is found.
func (c *cursor) fitCoded(from, to, room int64) int64 {
	text := column.Texts(c.dict.Values)
	for start, step := from, max(1, room/int64(c.longest)); start < to; start, step = start+step, 2*step {
		v := c.readCoded(start, min(to, start+step))
		defer v.Release()
		for row, code := range v.Codes {
			if v.Valid.Allows(row) {
				room -= int64(len(text(int(code))))
				if room < 0 {
					return max(from+1, start+int64(row))
				}
			}
		}
	}
	return to
}
