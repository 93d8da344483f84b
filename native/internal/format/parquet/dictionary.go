package parquet

import (
	"encoding/binary"
	"hash/maphash"
	"math"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A dictionaryPage collects the entries of one column chunk's dictionary. They
// come from one source's dictionary, or else from hashing, and never from both.
type dictionaryPage struct {
	plain []byte
	count int

	origin any      // of the source's dictionary
	remap  []uint32 // from its codes to ours, or unused

	slots  []uint32 // an open-addressed table of codes, or unused
	bounds []uint32 // where each entry starts in plain, and then its end
}

const unused = math.MaxUint32

func (d *dictionaryPage) release() {
	mem.Put(d.plain)
	mem.Put(d.remap)
	mem.Put(d.slots)
	mem.Put(d.bounds)
	*d = dictionaryPage{}
}

func (d *dictionaryPage) size() int {
	return cap(d.plain) + 4*(cap(d.remap)+cap(d.slots)+cap(d.bounds))
}

func originOf(source *column.Dictionary) any {
	if source.Origin != nil {
		return source.Origin
	}
	return source
}

// accepts reports whether a vector's codes are to be translated. The table for that grows
// with the source's dictionary, so the short chunks of a wide table cannot afford a large one.
func (d *dictionaryPage) accepts(v *column.Vector, categorical bool) bool {
	if d.origin != nil {
		return d.origin == originOf(v.Dict)
	}
	return d.slots == nil && (categorical || v.Dict.Len() <= max(1024, 3*v.Rows()))
}

// translate returns our codes for the source's, in a new block. Only entries that
// occur are copied, so clean files hold no trace of rejected values and the statistics are exact.
func (d *dictionaryPage) translate(l *outLeaf, source *column.Dictionary, codes []uint32) []uint32 {
	if d.origin == nil {
		d.origin = originOf(source)
		d.remap = mem.Get[uint32](source.Len())
		kernel.Fill(d.remap, unused)
		if l.categorical {
			d.copyEntries(l, source, kernel.Filled(source.Len(), true))
		}
	}

	// After the first pages every code is usually known, and one gather is all the work.
	ours := mem.Get[uint32](len(codes))
	kernel.Gather(ours, d.remap, codes)
	if kernel.Largest(ours) == unused {
		fresh := kernel.NewMask(source.Len())
		for row := range kernel.Within(ours, unused, 0).Ones() {
			fresh.Set(int(codes[row]))
		}
		d.copyEntries(l, source, fresh)
		kernel.Gather(ours, d.remap, codes)
	}
	return ours
}

func (d *dictionaryPage) copyEntries(l *outLeaf, source *column.Dictionary, entries kernel.Mask) {
	d.plain = l.appendPlain(d.plain, source.Values, column.Select(entries))
	for code := range entries.Ones() {
		d.remap[code] = uint32(d.count)
		d.count++
	}
}

// Hashing gives up at this many entries or bytes.
const (
	maxHashed      = 1 << 16
	maxHashedBytes = 1 << 20
)

var seed = maphash.MakeSeed()

// intern returns a code for each of n plain values in a new block, or nil if they repeat too little.
func (d *dictionaryPage) intern(l leaf, plain []byte, n int) []uint32 {
	if d.slots == nil {
		d.bounds = mem.Append(d.bounds, 0)
		d.rehash(256)
	}
	codes := mem.Get[uint32](n)
	countBefore, sizeBefore := d.count, len(d.plain)
	for i, width := 0, l.width(); i < n; i++ {
		length := width
		if width == 0 {
			length = 4 + int(binary.LittleEndian.Uint32(plain))
		}
		value := plain[:length]
		plain = plain[length:]

		slot := d.find(value)
		if *slot != unused {
			codes[i] = *slot
			continue
		}
		mostlyNew := i > 4096 && d.count-countBefore > i*3/4
		if d.count == maxHashed || len(d.plain)+length > maxHashedBytes || mostlyNew {
			// The earlier pages keep their entries. The table is left stale, as no codes follow a plain page.
			d.count, d.plain = countBefore, d.plain[:sizeBefore]
			mem.Put(codes)
			return nil
		}
		codes[i] = d.insert(slot, value)
	}
	return codes
}

// insert makes an entry of a value that belongs in slot, and returns its code.
func (d *dictionaryPage) insert(slot *uint32, value []byte) uint32 {
	code := uint32(d.count)
	*slot = code
	d.count++
	d.plain = mem.Append(d.plain, value...)
	d.bounds = mem.Append(d.bounds, uint32(len(d.plain)))
	if 4*d.count > len(d.slots) { // A sparse table keeps the probes short.
		d.rehash(4 * len(d.slots))
	}
	return code
}

func (d *dictionaryPage) entry(code uint32) []byte { return d.plain[d.bounds[code]:d.bounds[code+1]] }

// find returns the slot that holds value's code, or the unused one where it belongs.
func (d *dictionaryPage) find(value []byte) *uint32 {
	var hash uint64
	if len(value) == 8 { // One multiplication mixes a number well enough, and costs far less than maphash.
		word := binary.LittleEndian.Uint64(value)
		hash = (word ^ word>>32) * 0x9e3779b97f4a7c15 >> 40
	} else {
		hash = maphash.Bytes(seed, value)
	}
	for ; ; hash++ {
		if slot := &d.slots[hash&uint64(len(d.slots)-1)]; *slot == unused || string(d.entry(*slot)) == string(value) {
			return slot
		}
	}
}

func (d *dictionaryPage) rehash(slots int) {
	d.slots = mem.Resize(d.slots, slots)
	kernel.Fill(d.slots, unused)
	for code := range uint32(d.count) {
		*d.find(d.entry(code)) = code
	}
}
