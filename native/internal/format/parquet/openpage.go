package parquet

import (
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// An openPage gathers a column's next page, which is neither encoded nor compressed until it is worth it. So the
// few rows that each chunk sends to trash share one page, and small row groups can still be joined.
//
// INVARIANT: of the values that are present, those in codes come before those in plain.
type openPage struct {
	entries, present int // A nested column has an entry for each null or empty list too.

	valid    bitList  // of a flat column
	rep, def []uint32 // of a nested one
	codes    []uint32
	block    []byte  // headroom, and then plain values
	bools    bitList // in place of those
}

// headroom fits the levels of a flat page without nulls, so that its values need not be moved behind them.
const headroom = 16

func (p *openPage) release() {
	mem.Put(p.rep)
	mem.Put(p.def)
	mem.Put(p.codes)
	mem.Put(p.block)
	*p = openPage{}
}

// size counts lengths, never capacities: those depend on what the pool has to hand, and a file's layout must not.
func (p *openPage) size() int {
	return 4*(len(p.rep)+len(p.def)+len(p.codes)) + len(p.block) + p.valid.size + p.bools.size
}

// plain returns the values that are not coded.
func (p *openPage) plain() []byte { return p.block[min(headroom, len(p.block)):] }

// startPlain makes block ready to have so many bytes appended.
func (p *openPage) startPlain(size int) {
	if p.block == nil {
		p.block = mem.Get[byte](headroom + size)[:headroom]
	}
}

// addCodes takes over a block of codes.
func (p *openPage) addCodes(codes []uint32) {
	if p.codes == nil {
		p.codes = codes
		return
	}
	p.codes = mem.Append(p.codes, codes...)
	mem.Put(codes)
}

// dropCodes turns the page's codes into the plain values that they stand for.
func (p *openPage) dropCodes(l leaf, dict *dictionaryPage) {
	if len(p.codes) > 0 {
		block := dict.appendEntries(l, mem.Get[byte](headroom), p.codes)
		block = mem.Append(block, p.plain()...)
		mem.Put(p.block)
		p.block = block
	}
	mem.Put(p.codes)
	p.codes = nil
}

// extend appends a page, apart from its codes.
func (p *openPage) extend(later *openPage) {
	p.entries += later.entries
	p.present += later.present
	p.valid.extend(&later.valid)
	p.bools.extend(&later.bools)
	if later.def != nil {
		p.def = mem.Append(p.def, later.def...)
	}
	if later.rep != nil {
		p.rep = mem.Append(p.rep, later.rep...)
	}
	if plain := later.plain(); len(plain) > 0 {
		p.startPlain(len(plain))
		p.block = mem.Append(p.block, plain...)
	}
}

// A bitList is a mask that grows. A stretch of ones, as in the validity of a column without nulls, takes no room.
type bitList struct {
	rows, size int
	zeros      []placedMask
}

type placedMask struct {
	at int
	kernel.Mask
}

// add appends so many rows of m. The zero Mask stands for ones.
func (b *bitList) add(m kernel.Mask, rows int) {
	if !m.IsNil() {
		b.zeros = append(b.zeros, placedMask{b.rows, m.Clone().Not()})
		b.size += 64 + rows/8
	}
	b.rows += rows
}

func (b *bitList) extend(later *bitList) {
	for _, piece := range later.zeros {
		b.zeros = append(b.zeros, placedMask{b.rows + piece.at, piece.Mask})
	}
	b.rows += later.rows
	b.size += later.size
}

func (b *bitList) mask() kernel.Mask {
	zeros := kernel.NewMask(b.rows)
	for _, piece := range b.zeros {
		if piece.Rows() == b.rows {
			return piece.Clone().Not()
		}
		zeros.Paste(piece.at, piece.Bytes(), 0, piece.Rows())
	}
	return zeros.Not()
}
