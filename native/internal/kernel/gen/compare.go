package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Predicates of VCMPPS, VCMPPD and VPCMPU.
const (
	floatAtLeast = 0x1d
	floatAtMost  = 0x12
	intAtMost    = 2
)

// fillMask writes the words of dst. test judges one vector of the source
// parameter, and leaves a bit per lane in a register that is otherwise zero.
func fillMask(l lanes, source string, invert bool, test func(values Mem, found reg.GPVirtual)) {
	dst := base("dst")
	words := length("dst")
	src := base(source)
	repeat("word", words, func() {
		word := GP64()
		test(at(src, 0), word)
		for i := 1; i < 64/l.count(); i++ {
			found := GP64()
			test(at(src, i*l.bytes), found)
			SHLQ(U8(i*l.count()), found)
			ORQ(found, word)
		}
		if invert {
			NOTQ(word)
		}
		MOVQ(word, at(dst, 0))
		ADDQ(U32(8*l.bits), src)
		ADDQ(U8(8), dst)
	})
	finish()
}

func within(l lanes) {
	function(fmt.Sprint("within", l.bits, l.name),
		fmt.Sprintf("func(dst []uint64, values []uint%d, low, span uint%[1]d)", l.bits))
	low, span := l.broadcast("low"), l.broadcast("span")
	if !l.hasMasks() {
		// AVX2 compares signed values only, so both sides get their top bit flipped.
		top := l.reg()
		VPCMPEQD(low, low, top)
		by(l, VPSLLD, VPSLLQ)(U8(l.bits-1), top, top)
		VPXOR(top, low, low)
		VPXOR(top, span, span)
	}
	fillMask(l, "values", !l.hasMasks(), func(values Mem, found reg.GPVirtual) {
		v := l.reg()
		VMOVUPS(values, v)
		by(l, VPSUBD, VPSUBQ)(low, v, v)
		if l.hasMasks() {
			k := K()
			by(l, VPCMPUD, VPCMPUQ)(U8(intAtMost), span, v, k)
			KMOVW(k, found.As32())
			return
		}
		by(l, VPCMPGTD, VPCMPGTQ)(span, v, v)
		by(l, VMOVMSKPS, VMOVMSKPD)(v, found.As32())
	})
}

func between(l lanes) {
	function(fmt.Sprint("between", l.bits, l.name),
		fmt.Sprintf("func(dst []uint64, values []float%d, low, high float%[1]d)", l.bits))
	low, high := l.broadcast("low"), l.broadcast("high")
	compare := by(l, VCMPPS, VCMPPD)
	fillMask(l, "values", false, func(values Mem, found reg.GPVirtual) {
		v := l.reg()
		VMOVUPS(values, v)
		if l.hasMasks() {
			above, below := K(), K()
			compare(U8(floatAtLeast), low, v, above)
			compare(U8(floatAtMost), high, v, below)
			KANDW(above, below, below)
			KMOVW(below, found.As32())
			return
		}
		above := l.reg()
		compare(U8(floatAtLeast), low, v, above)
		compare(U8(floatAtMost), high, v, v)
		VPAND(above, v, v)
		by(l, VMOVMSKPS, VMOVMSKPD)(v, found.As32())
	})
}

func match(set isa) {
	function("match"+set.name, "func(dst []uint64, text []byte, a, b byte)")
	a, b := set.broadcastByte("a"), set.broadcastByte("b")
	fillMask(lanes{set, 8}, "text", false, func(text Mem, found reg.GPVirtual) {
		if set.hasMasks() {
			isA, isB := K(), K()
			VPCMPEQB(text, a, isA)
			VPCMPEQB(text, b, isB)
			KORQ(isA, isB, isA)
			KMOVQ(isA, found)
			return
		}
		isA, isB := YMM(), YMM()
		VPCMPEQB(text, a, isA)
		VPCMPEQB(text, b, isB)
		VPOR(isA, isB, isA)
		VPMOVMSKB(isA, found.As32())
	})
}

// lookupInRegister holds a table of 256 bits in a register. It picks the 32-bit
// word with each code's bit, and shifts that bit to the top of the lane.
func lookupInRegister() {
	function("lookupInRegister", "func(dst []uint64, codes []uint32, table []uint64)")
	table, low5 := YMM(), YMM()
	VMOVDQU(at(base("table"), 0), table)
	VPCMPEQD(table, table, low5)
	VPSRLD(U8(27), low5, low5)
	fillMask(lanes{avx2, 32}, "codes", false, func(codes Mem, found reg.GPVirtual) {
		code, words := YMM(), YMM()
		VMOVDQU(codes, code)
		VPSRLD(U8(5), code, words)
		VPERMD(table, words, words)
		VPANDN(low5, code, code)
		VPSLLVD(code, words, words)
		VMOVMSKPS(words, found.As32())
	})
}

// lookupInMemory takes a table with a byte per code, and shifts each in through the carry.
// That is three operations a row. A vector gather takes five on Zen 3, and more on patched Intel cores.
func lookupInMemory() {
	function("lookupInMemory", "func(dst []uint64, codes []uint32, table []byte)")
	dst := base("dst")
	codes := base("codes")
	table := base("table")
	zero := GP32()
	XORL(zero, zero)
	repeat("word", length("dst"), func() {
		for quarter := range 4 {
			bits := GP32()
			XORL(bits, bits)
			for i := 15; i >= 0; i-- {
				code := GP64()
				MOVL(at(codes, 4*(16*quarter+i)), code.As32())
				CMPB(zero.As8(), Mem{Base: table, Index: code, Scale: 1})
				ADCL(bits, bits)
			}
			MOVW(bits.As16(), at(dst, 2*quarter))
		}
		ADDQ(U32(256), codes)
		ADDQ(U8(8), dst)
	})
	RET()
}
