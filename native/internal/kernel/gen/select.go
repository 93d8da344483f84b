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
		word := GP64()
		MOVQ(at(mask, 0), word)
		for i := range 64 / l.count() {
			bits := GP64()
			MOVL(word.As32(), bits.As32())
			ANDL(U32(1<<l.count()-1), bits.As32())
			SHRQ(U8(l.count()), word)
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

func gather(l lanes) {
	function(fmt.Sprint("gather", l.bits, l.name), fmt.Sprintf("func(dst, table []uint%d, codes []uint32)", l.bits))
	dst, table, codes, n := base("dst"), base("table"), base("codes"), length("codes")
	const unrolled = 4
	SHRQ(by(l, U8(5), U8(4)), n)
	repeat("vectors", n, func() {
		for i := range unrolled {
			index, v := by(l, YMM, XMM)(), YMM()
			VMOVDQU(at(codes, i*4*l.count()), index)
			gatherInto(by(l, VPGATHERDD, VPGATHERDQ), Mem{Base: table, Index: index, Scale: uint8(l.bits / 8)}, v)
			VMOVDQU(v, at(dst, i*32))
		}
		ADDQ(U32(unrolled*4*l.count()), codes)
		ADDQ(U32(unrolled*32), dst)
	})
	finish()
}

// positions writes in bursts without looking, and then advances by the true
// count, so the only branch that depends on the data is mostly predictable.
func positions() {
	function("positionsBMI", "func(dst []uint32, mask []uint64)")
	const burst = 8
	dst, mask, words, row := base("dst"), base("mask"), length("mask"), GP32()
	XORL(row, row)
	repeat("word", words, func() {
		word, count, out := GP64(), GP64(), GP64()
		MOVQ(at(mask, 0), word)
		POPCNTQ(word, count)
		MOVQ(dst, out)
		Label("burst")
		for i := range burst {
			bit := GP64()
			TZCNTQ(word, bit)
			BLSRQ(word, word)
			ADDL(row, bit.As32())
			MOVL(bit.As32(), at(out, 4*i))
		}
		ADDQ(U8(4*burst), out)
		TESTQ(word, word)
		JNZ(LabelRef("burst"))
		LEAQ(Mem{Base: dst, Index: count, Scale: 4}, dst)
		ADDL(U8(64), row)
		ADDQ(U8(8), mask)
	})
	RET()
}

func extract() {
	function("extractBMI", "func(dst, src, mask []uint64)")
	dst, src, mask := base("dst"), base("src"), base("mask")
	repeat("word", length("mask"), func() {
		word := GP64()
		MOVQ(at(src, 0), word)
		PEXTQ(at(mask, 0), word, word)
		MOVQ(word, at(dst, 0))
		for _, pointer := range []reg.Register{dst, src, mask} {
			ADDQ(U8(8), pointer)
		}
	})
	RET()
}

func largest() {
	function("largestAVX2", "func(codes []uint32) uint32")
	codes, n, even, odd := base("codes"), length("codes"), YMM(), YMM()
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
