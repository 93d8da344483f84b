package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// permutations declares a table with eight VPERMD indices, a byte each, for every
// mask of one vector. A lane that takes no value has the index -1.
func permutations(name string, l lanes, spread bool) Mem {
	table := GLOBL(name, RODATA|NOPTR)
	halves := l.bits / 32
	for mask := range 1 << l.count() {
		entry, packed := ^uint64(0), 0
		for lane := range 8 {
			if mask>>(lane/halves)&1 == 0 {
				continue
			}
			to, from := packed, lane
			if spread {
				to, from = lane, packed
			}
			entry = entry&^(0xff<<(8*to)) | uint64(from)<<(8*to)
			packed++
		}
		DATA(mask*8, U64(entry))
	}
	return table
}

// eachVector calls step for every vector's worth of the mask parameter, with its
// bits and where that vector lies in rows. packed advances by the number of set bits.
func eachVector(l lanes, rows, packed reg.Register, step func(bits reg.GPVirtual, row Mem)) {
	mask, words := base("mask"), length("mask")
	repeat("word", words, func() {
		for i := range 64 / l.count() {
			bits := GP64()
			switch from := at(mask, i*l.count()/8); {
			case l.count() == 16:
				MOVWLZX(from, bits.As32())
			case l.count() == 8:
				MOVBLZX(from, bits.As32())
			case i%2 == 0:
				MOVBLZX(from, bits.As32())
				ANDL(U8(15), bits.As32())
			default:
				MOVBLZX(from, bits.As32())
				SHRL(U8(4), bits.As32())
			}
			step(bits, at(rows, i*l.bytes))
			POPCNTL(bits.As32(), bits.As32())
			LEAQ(Mem{Base: packed, Index: bits, Scale: uint8(l.bits / 8)}, packed)
		}
		ADDQ(U32(8*l.bits), rows)
		ADDQ(U8(8), mask)
	})
	finish()
}

// mover starts a compress or expand function, and returns the address of its table if it needs one.
func mover(verb string, l lanes, signature string) (table reg.Register) {
	name := fmt.Sprint(verb, l.bits, l.name)
	if l.hasMasks() {
		function(name, fmt.Sprintf(signature, l.bits))
		return nil
	}
	data := permutations(name+"Table", l, verb == "expand")
	function(name, fmt.Sprintf(signature, l.bits))
	table = GP64()
	LEAQ(data, table)
	return table
}

func compress(l lanes) {
	table := mover("compress", l, "func(dst, src []uint%d, mask []uint64)")
	dst := base("dst")
	eachVector(l, base("src"), dst, func(bits reg.GPVirtual, row Mem) {
		v := l.reg()
		if l.hasMasks() {
			// Compressing straight to memory is very slow on Zen 4.
			KMOVW(bits.As32(), reg.K1)
			VMOVUPS(row, v)
			by(l, VPCOMPRESSD_Z, VPCOMPRESSQ_Z)(v, reg.K1, v)
		} else {
			VPMOVSXBD(Mem{Base: table, Index: bits, Scale: 8}, v)
			VPERMD(row, v, v)
		}
		VMOVUPS(v, at(dst, 0))
	})
}

func expand(l lanes) {
	table := mover("expand", l, "func(dst, src []uint%d, mask []uint64, fill uint%[1]d)")
	src, fill := base("src"), l.broadcast("fill")
	eachVector(l, base("dst"), src, func(bits reg.GPVirtual, row Mem) {
		v, other := l.reg(), l.reg()
		if l.hasMasks() {
			KMOVW(bits.As32(), reg.K1)
			VMOVUPS(at(src, 0), other)
			VMOVUPS(fill, v)
			by(l, VPEXPANDD, VPEXPANDQ)(other, reg.K1, v)
		} else {
			VPMOVSXBD(Mem{Base: table, Index: bits, Scale: 8}, other)
			VPERMD(at(src, 0), other, v)
			VBLENDVPS(other, fill, v, v)
		}
		VMOVUPS(v, row)
	})
}

// gatherInRegister is for a table of eight entries. Those of 64 bits are given as eight low halves
// and then eight high ones.
func gatherInRegister(l lanes) {
	function(fmt.Sprint("gatherInRegister", l.bits),
		fmt.Sprintf("func(dst []uint%d, table *[16]uint32, codes []uint32)", l.bits))
	dst := base("dst")
	table := Load(Param("table"), GP64())
	codes := base("codes")
	n := length("codes")
	lows, highs := YMM(), YMM()
	VMOVDQU(at(table, 0), lows)
	VMOVDQU(at(table, 32), highs)
	SHRQ(U8(3), n)
	repeat("vector", n, func() {
		index, low, high := YMM(), YMM(), YMM()
		if l.bits == 32 {
			VMOVDQU(at(codes, 0), index)
			VPERMD(lows, index, low)
			VMOVDQU(low, at(dst, 0))
		} else {
			VPERMQ(U8(0xd8), at(codes, 0), index) // Unpacking works within each half of a vector.
			VPERMD(lows, index, low)
			VPERMD(highs, index, high)
			VPUNPCKLDQ(high, low, index)
			VPUNPCKHDQ(high, low, high)
			VMOVDQU(index, at(dst, 0))
			VMOVDQU(high, at(dst, 32))
		}
		ADDQ(U8(32), codes)
		ADDQ(U8(l.bits), dst)
	})
	finish()
}

// gatherInMemory is scalar, for the reason given at lookupInMemory.
func gatherInMemory(l lanes) {
	function(fmt.Sprint("gatherInMemory", l.bits), fmt.Sprintf("func(dst, table []uint%d, codes []uint32)", l.bits))
	dst := base("dst")
	table := base("table")
	codes := base("codes")
	n := length("codes")
	const unrolled = 16
	size := l.bits / 8
	SHRQ(U8(4), n)
	repeat("rows", n, func() {
		for i := range unrolled {
			v := GP64()
			MOVL(at(codes, 4*i), v.As32())
			value := by(l, v.As32(), v.As64())
			move := by(l, MOVL, MOVQ)
			move(Mem{Base: table, Index: v, Scale: uint8(size)}, value)
			move(value, at(dst, size*i))
		}
		ADDQ(U8(4*unrolled), codes)
		ADDQ(U32(size*unrolled), dst)
	})
	RET()
}

// positions adds each byte's first row to that byte's entry in the table of compress.
func positions() {
	l := lanes{avx2, 32}
	table := mover("positions", l, "func(dst []uint%d, mask []uint64)")
	dst, row, eight := base("dst"), YMM(), YMM()
	VPXOR(row, row, row)
	VPCMPEQD(row, row, eight)
	VPSLLD(U8(3), eight, eight)
	eachVector(l, base("mask"), dst, func(bits reg.GPVirtual, _ Mem) {
		v := YMM()
		VPMOVSXBD(Mem{Base: table, Index: bits, Scale: 8}, v)
		VPADDD(row, v, v)
		VPSUBD(eight, row, row) // It holds -8.
		VMOVDQU(v, at(dst, 0))
	})
}

// extract does to four words what PEXT does to one, which takes hundreds of cycles on AMD before Zen 3.
// A bit moves down by the number of gaps below it. Round i moves those for which that has bit i set.
func extract() {
	function("extractAVX2", "func(dst, src, mask []uint64)")
	dst := base("dst")
	src := base("src")
	mask := base("mask")
	n := length("mask")
	ones := YMM()
	VPCMPEQD(ones, ones, ones)
	SHRQ(U8(2), n)
	repeat("vector", n, func() {
		keep := YMM()
		VMOVDQU(at(mask, 0), keep)
		packed, gaps := op(VPAND, at(src, 0), keep), op(VPSLLQ, U8(1), op(VPXOR, ones, keep))
		for round := range 6 {
			odd := gaps
			for shift := 1; shift < 64; shift *= 2 {
				odd = op(VPXOR, op(VPSLLQ, U8(shift), odd), odd)
			}
			moving := op(VPAND, odd, packed)
			packed = op(VPOR, op(VPSRLQ, U8(1<<round), moving), op(VPXOR, moving, packed))
			gaps = op(VPANDN, gaps, odd) // Every second one stays.
		}
		VMOVDQU(packed, at(dst, 0))
		for _, pointer := range []reg.Register{dst, src, mask} {
			ADDQ(U8(32), pointer)
		}
	})
	finish()
}

func largest() {
	function("largestAVX2", "func(codes []uint32) uint32")
	codes := base("codes")
	n := length("codes")
	even := YMM()
	odd := YMM()
	VPXOR(even, even, even)
	VPXOR(odd, odd, odd)
	SHRQ(U8(4), n)
	repeat("vectors", n, func() {
		VPMAXUD(at(codes, 0), even, even)
		VPMAXUD(at(codes, 32), odd, odd)
		ADDQ(U8(64), codes)
	})
	VPMAXUD(odd, even, even)
	VEXTRACTI128(U8(1), even, odd.AsX())
	for _, swap := range []U8{0x4e, 0xb1} {
		VPMAXUD(odd.AsX(), even.AsX(), even.AsX())
		VPSHUFD(swap, even.AsX(), odd.AsX())
	}
	VPMAXUD(odd.AsX(), even.AsX(), even.AsX())
	most := GP32()
	VMOVD(even.AsX(), most)
	Store(most, ReturnIndex(0))
	finish()
}
