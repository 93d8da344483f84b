package parquet

import (
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A chunkEncoder holds the pages of one leaf column.
type chunkEncoder struct {
	*outLeaf
	open openPage
	dict dictionaryPage
	// unique is set once a dictionary is known not to pay. It is for good, as readers expect no page of codes
	// after a plain one.
	unique bool
	// outgrown is what mayOutgrowIndices said when the chunk was sealed.
	outgrown bool
	// trial may be that of the column in other groups too.
	trial *trial

	head, pages            []byte // the dictionary page, and the data pages that are closed
	codedPages, plainPages int32
	rawSize                int64
	values, nulls          int64
	extremes
}

func (c *chunkEncoder) release() {
	c.open.release()
	c.dict.release()
	mem.Put(c.head)
	mem.Put(c.pages)
	c.head, c.pages = nil, nil
}

// addValues puts the present values of v on the open page. hash is as for NewWriterConfig.
func (c *chunkEncoder) addValues(v *column.Vector, present *column.Selection, hash bool) {
	if c.physical == typeBoolean || c.logical.kind == logicalNull {
		c.unique = true
	}
	if !c.addCodes(v, present) && present.Count > 0 {
		c.unique = c.unique || !hash && v.Data != nil
		c.addPlain(v, present)
	}
	c.open.present += present.Count
}

// addCodes adds the values without decoding them, and reports whether it could.
func (c *chunkEncoder) addCodes(v *column.Vector, present *column.Selection) bool {
	if v.Data != nil || c.unique || c.open.block != nil || !c.dict.accepts(v, c.categories != nil) {
		return false
	}
	picked := column.Pick(v.Codes, present)
	defer mem.Put(picked)
	codes := c.dict.translate(c.outLeaf, v.Dict, picked)
	if codes == nil {
		c.unique = true
		return false
	}
	c.open.addCodes(codes)
	return true
}

// takeCodes appends the codes of another chunk's open page, translated, and reports whether it could.
// That takes a lookup for each entry and not for each value, so it is for entries that repeat.
func (c *chunkEncoder) takeCodes(other *chunkEncoder) bool {
	codes := other.open.codes
	if c.unique || c.open.block != nil || c.categories != nil || len(codes) == 0 || other.dict.count > len(codes)/2 {
		return false
	}
	ours := c.dict.intern(c.leaf, other.dict.plain, other.dict.count, false)
	if ours == nil {
		c.unique = true
		return false
	}
	defer mem.Put(ours)
	translated := mem.Get[uint32](len(codes))
	kernel.Gather(translated, ours, codes)
	c.open.addCodes(translated)
	return true
}

// addPlain lays values out as a plain page does, which is also the form that they are hashed in.
func (c *chunkEncoder) addPlain(v *column.Vector, present *column.Selection) {
	if v.Data == nil { // Only the selected rows are decoded.
		v = column.Own(v.TakeValues(present))
		defer v.Release()
		present = column.All(present.Count)
	}
	if c.physical == typeBoolean {
		c.open.bools.add(present.Bits(column.Bools(v.Data)), present.Count)
		return
	}
	c.open.startPlain(present.Count * max(c.size(), c.width()))
	c.open.block = c.appendPlain(c.open.block, v.Data, present)
}
