package parquet

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// A dictionaryPage collects the entries of one column chunk's dictionary. Those of its first
// source's dictionary are copied, as they differ already. Any that come later are hashed.
type dictionaryPage struct {
	plain []byte
	count int

	origin any      // of the latest source's dictionary
	remap  []uint32 // from its codes to ours, or unused
	mapped int      // those in remap that are not unused

	slots  []uint32 // an open-addressed table of codes, or unused; nil until something is hashed
	bounds []uint32 // where each entry starts in plain, and then its end, as far as measure has got

	checked int // the entries that have been looked at for NaN
	hasNaN  bool
}

const (
	unused = math.MaxUint32
	// wanted marks in remap the entries that are about to be copied. Setting bits would make each wait for the last.
	wanted = unused - 1
)

func (d *dictionaryPage) release() {
	mem.Put(d.plain)
	mem.Put(d.remap)
	mem.Put(d.slots)
	mem.Put(d.bounds)
	*d = dictionaryPage{}
}

func (d *dictionaryPage) forgetSource() {
	mem.Put(d.remap)
	d.origin, d.remap = nil, nil
}

func (d *dictionaryPage) size() int {
	return len(d.plain) + 4*(len(d.remap)+len(d.slots)+len(d.bounds))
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
	return d.origin == originOf(v.Dict) || categorical || v.Dict.Len() <= max(1024, 3*v.Rows())
}

// translate returns our codes for the source's in a new block, or nil if the dictionary is full. Only entries
// that occur are copied, so clean files hold no trace of rejected values and the statistics are exact.
func (d *dictionaryPage) translate(l *outLeaf, source *column.Dictionary, codes []uint32) []uint32 {
	if d.origin != originOf(source) {
		if d.count > 0 && !d.startHashing(l.leaf) {
			return nil
		}
		d.origin, d.mapped = originOf(source), 0
		d.remap = mem.Resize(d.remap, source.Len())
		kernel.Fill(d.remap, unused)
		if l.categories != nil && !d.copyCategories(l, source) {
			return nil
		}
	}

	// After the first pages every code is usually known, and one gather is all the work.
	ours := mem.Get[uint32](len(codes))
	if d.count == 0 {
		for _, code := range codes {
			d.remap[code] = wanted
		}
	} else if kernel.Gather(ours, d.remap, codes); d.mapped == len(d.remap) || kernel.Largest(ours) != unused {
		return ours
	} else {
		for row := range kernel.Within(ours, unused, 0).Ones() {
			d.remap[codes[row]] = wanted
		}
	}

	if !d.copyEntries(l, source, kernel.Within(d.remap, wanted, 0)) {
		mem.Put(ours)
		return nil
	}
	kernel.Gather(ours, d.remap, codes)
	return ours
}

// copyEntries gives some entries of the source a code, and reports whether there was room.
func (d *dictionaryPage) copyEntries(l *outLeaf, source *column.Dictionary, entries kernel.Mask) bool {
	selected := column.Select(entries)
	d.mapped += selected.Count
	if d.slots == nil {
		d.plain = l.appendPlain(d.plain, source.Values, selected)
		for code := range entries.Ones() {
			d.remap[code] = uint32(d.count)
			d.count++
		}
		return true
	}

	plain := l.appendPlain(nil, source.Values, selected)
	defer mem.Put(plain)
	codes := d.intern(l.leaf, plain, selected.Count, false)
	if codes == nil {
		return false
	}
	defer mem.Put(codes)
	i := 0
	for code := range entries.Ones() {
		d.remap[code] = codes[i]
		i++
	}
	return true
}

// measure finds the bounds of the entries that were copied.
func (d *dictionaryPage) measure(l leaf) {
	if d.bounds == nil {
		d.bounds = mem.Append(d.bounds, 0)
	}
	for end := d.bounds[len(d.bounds)-1]; len(d.bounds) <= d.count; d.bounds = mem.Append(d.bounds, end) {
		end += uint32(plainLength(d.plain[end:], l.width()))
	}
}

// plainLength returns the bytes of the first of some plain values, which have their own lengths if width is 0.
func plainLength(plain []byte, width int) int {
	if width == 0 {
		return 4 + int(binary.LittleEndian.Uint32(plain))
	}
	return width
}

// appendEntries appends to the block dst the plain values that codes stand for.
func (d *dictionaryPage) appendEntries(l leaf, dst []byte, codes []uint32) []byte {
	d.measure(l)
	for _, code := range codes {
		dst = mem.Append(dst, d.entry(code)...)
	}
	return dst
}

// Hashing gives up at this many entries or bytes.
const (
	maxHashed      = 1 << 16
	maxHashedBytes = 1 << 20
)

var seed = maphash.MakeSeed()

func (d *dictionaryPage) canHash() bool {
	return d.count <= maxHashed && len(d.plain) <= maxHashedBytes
}

// startHashing makes the table of the entries so far, and reports whether they are few enough for that.
func (d *dictionaryPage) startHashing(l leaf) bool {
	if d.slots == nil && d.canHash() {
		d.measure(l)
		d.rehash(max(256, 1<<bits.Len(uint(4*d.count))))
	}
	return d.slots != nil
}

// intern returns a code for each of n plain values in a new block, or nil if the dictionary
// is full, or if they must repeat and do so too little.
func (d *dictionaryPage) intern(l leaf, plain []byte, n int, mustRepeat bool) []uint32 {
	if !d.startHashing(l) {
		return nil
	}
	codes := mem.Get[uint32](n)
	countBefore, sizeBefore := d.count, len(d.plain)
	for i, width := 0, l.width(); i < n; i++ {
		length := plainLength(plain, width)
		value := plain[:length]
		plain = plain[length:]

		slot := d.find(value)
		if *slot != unused {
			codes[i] = *slot
			continue
		}
		mostlyNew := mustRepeat && i > 4096 && d.count-countBefore > i*3/4
		if d.count == maxHashed || len(d.plain)+length > maxHashedBytes || mostlyNew {
			// The earlier pages keep their entries. The table is left stale, as no codes follow a plain page.
			d.count, d.plain, d.bounds = countBefore, d.plain[:sizeBefore], d.bounds[:countBefore+1]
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
