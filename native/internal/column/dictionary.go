package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A Dictionary holds the values that codes refer to. One worker uses it at a time.
// One that comes from an Arrow array may have an entry twice, or null entries, to which no code refers.
type Dictionary struct {
	Values arrow.ArrayData
	// Origin is equal for dictionaries that are known to hold the same entries, or is nil.
	Origin any
	// Gathered is set if the entries are in order of first appearance, which says nothing about their rank.
	Gathered bool

	refs     int
	padded   []byte // the fixed-width entries or the offsets of text, and then an empty entry for null rows
	verdicts map[any]*kernel.Table
}

// NewDictionary returns a dictionary that takes over the reference to values.
func NewDictionary(values arrow.ArrayData) *Dictionary { return &Dictionary{Values: values, refs: 1} }

// Len returns the number of entries.
func (d *Dictionary) Len() int { return d.Values.Len() }

// Retain adds a reference.
func (d *Dictionary) Retain() { d.refs++ }

// Release drops a reference. It does nothing to a nil dictionary.
func (d *Dictionary) Release() {
	if d == nil {
		return
	}
	d.refs--
	if d.refs == 0 {
		d.Values.Release()
		mem.Put(d.padded)
	}
}

// Verdict returns what judge returns, and calls it only once for each key.
func (d *Dictionary) Verdict(key any, judge func() *kernel.Table) *kernel.Table {
	verdict, known := d.verdicts[key]
	if !known {
		if d.verdicts == nil {
			d.verdicts = map[any]*kernel.Table{}
		}
		verdict = judge()
		d.verdicts[key] = verdict
	}
	return verdict
}

// PerCode returns a table with a verdict per code: those of entries, and then onNull.
func PerCode(entries kernel.Mask, onNull bool) *kernel.Table {
	table := kernel.NewMask(entries.Rows() + 1)
	copy(table.Words(), entries.Words())
	if onNull {
		table.Set(entries.Rows())
	}
	return kernel.NewTable(table)
}

// wrap returns codes as an Arrow dictionary array.
func (d *Dictionary) wrap(t *arrow.DictionaryType, codes []uint32, valid kernel.Mask) arrow.ArrayData {
	if int64(d.Len()) > MostCategories(t) {
		panic(fault.New(fault.Value, "a column has %d categories, too many for its %s indices", d.Len(), t.IndexType))
	}

	width := Width(t)
	indices := Narrow(codes, width)
	for row := range valid.Clone().Not().Ones() { // Some consumers follow the index of a null row too.
		clear(indices[row*width:][:width])
	}
	data := assemble(t, len(codes), valid, []*memory.Buffer{mem.Buffer(indices)})
	data.SetDictionary(d.Values)
	return data
}

// decode returns the entries that codes refer to.
func (d *Dictionary) decode(codes []uint32, valid kernel.Mask) arrow.ArrayData {
	t := d.Values.DataType()
	switch layout := Storage(t); {
	case layout.ID() == arrow.BOOL:
		return NewBools(PerCode(Bools(d.Values), false).Lookup(codes), valid)
	case Width(t) > 0:
		return NewFixed(t, len(codes), d.gather(codes, Width(t), !valid.IsNil()), valid)
	case IsBytes(layout) && hasLargeOffsets(layout):
		return gatherBytes[int64](d, codes, valid)
	case IsBytes(layout) && !isView(layout):
		return gatherBytes[int32](d, codes, valid)
	case IsBytes(layout):
		text := Texts(d.Values)
		return NewTexts(t, len(codes), valid, func(row int) []byte { return text(int(codes[row])) })
	case layout.ID() == arrow.NULL:
		return NewNulls(t, len(codes))
	}
	panic(fault.New(fault.Value,
		"a dictionary of %s values cannot be decoded. Cast the column to its value type first", t))
}

func (d *Dictionary) gather(codes []uint32, width int, hasNulls bool) []byte {
	entries := Raw(d.Values)
	if hasNulls {
		if d.padded == nil {
			d.padded = mem.Get[byte](len(entries) + width)
			clear(d.padded[copy(d.padded, entries):])
		}
		entries = d.padded
	}
	out := mem.Get[byte](len(codes) * width)
	switch width {
	case 1:
		kernel.Gather(out, entries, codes)
	case 2:
		kernel.Gather(mem.Cast[uint16](out), mem.Cast[uint16](entries), codes)
	case 4:
		kernel.Gather(mem.Cast[uint32](out), mem.Cast[uint32](entries), codes)
	case 8:
		kernel.Gather(mem.Cast[uint64](out), mem.Cast[uint64](entries), codes)
	case 16:
		kernel.Gather(mem.Cast[int128](out), mem.Cast[int128](entries), codes)
	default:
		for row, code := range codes {
			copy(out[row*width:], entries[int(code)*width:][:width])
		}
	}
	return out
}

func gatherBytes[O offset](d *Dictionary, codes []uint32, valid kernel.Mask) arrow.ArrayData {
	entries := slots[O](d.Values, 1, d.Len()+1)
	if !valid.IsNil() {
		if d.padded == nil {
			d.padded = mem.Cast[byte](append(mem.Clone(entries), entries[d.Len()]))
		}
		entries = mem.Cast[O](d.padded)
	}
	size := kernel.TextSize(entries, codes)
	if int(O(size)) != size {
		panic(fault.TooBig("one batch of text", int64(size)))
	}

	offsets, bytes := mem.Get[O](len(codes)+1), mem.Get[byte](size)
	offsets[0] = 0
	kernel.GatherTexts(bytes, offsets[1:], buffer(d.Values, 2), entries, codes)
	return assemble(d.Values.DataType(), len(codes), valid, []*memory.Buffer{mem.Buffer(offsets), mem.Buffer(bytes)})
}
