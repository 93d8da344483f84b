package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Predicates of VCMPPS, VCMPPD and VPCMPU.
const (
	floatEqual   = 0x00
	floatAtLeast = 0x1d
	floatAtMost  = 0x12
	intAtMost    = 2
)

// fillMask writes the words of dst. test judges one vector of the source
// parameter, and leaves a bit per lane in a register that is otherwise zero.
func fillMask(l lanes, source string, test func(values Mem, found reg.GPVirtual)) {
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
		MOVQ(word, at(dst, 0))
		ADDQ(U32(8*l.bits), src)
		ADDQ(U8(8), dst)
	})
	finish()
}

// fillMaskByPacking is fillMask for AVX2, where test returns a vector with each lane all ones or all zeros.
// It narrows the lanes to bytes first, as moving bits out of a vector takes longer than the test.
func fillMaskByPacking(l lanes, invert bool, test func(values Mem) reg.VecVirtual) {
	var narrowed func(values Mem, vectors int) reg.VecVirtual
	narrowed = func(values Mem, vectors int) reg.VecVirtual {
		if vectors == 1 {
			return test(values)
		}
		low := narrowed(values, vectors/2)
		return op(VPACKSSWB, narrowed(values.Offset(vectors/2*l.bytes), vectors/2), low)
	}

	// Narrowing works within each half of a vector, so the rows of the halves have to be interleaved.
	order, scalar := YMM(), GP64()
	MOVQ(U64(by[uint64](l, 0x0b0a090803020100, 0x0b0a030209080100)), scalar)
	VMOVQ(scalar, order.AsX())
	MOVQ(U64(by[uint64](l, 0x0f0e0d0c07060504, 0x0f0e07060d0c0504)), scalar)
	VPINSRQ(U8(1), scalar, order.AsX(), order.AsX())
	VINSERTI128(U8(1), order.AsX(), order, order)

	dst, src := base("dst"), base("values")
	repeat("word", length("dst"), func() {
		for half := range 2 {
			bytes, found := narrowed(at(src, half*4*l.bits), 32/l.count()), GP32()
			VPERMQ(U8(0xd8), bytes, bytes)
			VPMOVMSKB(op(VPSHUFB, order, bytes), found)
			if invert {
				NOTL(found)
			}
			MOVL(found, at(dst, 4*half))
		}
		ADDQ(U32(8*l.bits), src)
		ADDQ(U8(8), dst)
	})
	finish()
}

func within(l lanes) {
	function(fmt.Sprint("within", l.bits, l.name),
		fmt.Sprintf("func(dst []uint64, values []uint%d, low, span uint%[1]d)", l.bits))
	low, span := l.broadcast("low"), l.broadcast("span")
	distance := func(values Mem) reg.VecVirtual {
		v := l.reg()
		VMOVUPS(values, v)
		by(l, VPSUBD, VPSUBQ)(low, v, v)
		return v
	}
	if l.hasMasks() {
		fillMask(l, "values", func(values Mem, found reg.GPVirtual) {
			k := K()
			by(l, VPCMPUD, VPCMPUQ)(U8(intAtMost), span, distance(values), k)
			KMOVW(k, found.As32())
		})
		return
	}

	// AVX2 compares signed values only, so both sides get their top bit flipped.
	top := l.reg()
	VPCMPEQD(low, low, top)
	by(l, VPSLLD, VPSLLQ)(U8(l.bits-1), top, top)
	VPXOR(top, low, low)
	VPXOR(top, span, span)
	fillMaskByPacking(l, true, func(values Mem) reg.VecVirtual {
		return op(by(l, VPCMPGTD, VPCMPGTQ), span, distance(values))
	})
}

func between(l lanes) {
	function(fmt.Sprint("between", l.bits, l.name),
		fmt.Sprintf("func(dst []uint64, values []float%d, low, high float%[1]d)", l.bits))
	low, high := l.broadcast("low"), l.broadcast("high")
	compare := func(values Mem, above, below Op) {
		v := l.reg()
		VMOVUPS(values, v)
		by(l, VCMPPS, VCMPPD)(U8(floatAtLeast), low, v, above)
		by(l, VCMPPS, VCMPPD)(U8(floatAtMost), high, v, below)
	}
	if l.hasMasks() {
		fillMask(l, "values", func(values Mem, found reg.GPVirtual) {
			above, below := K(), K()
			compare(values, above, below)
			KANDW(above, below, below)
			KMOVW(below, found.As32())
		})
		return
	}
	fillMaskByPacking(l, false, func(values Mem) reg.VecVirtual {
		above, below := YMM(), YMM()
		compare(values, above, below)
		return op(VPAND, above, below)
	})
}

// compareFloats is between for a range with only one bound to test. The predicate has that on its left.
func compareFloats(l lanes, name string, predicate U8) {
	function(fmt.Sprint(name, l.bits), fmt.Sprintf("func(dst []uint64, values []float%d, bound float%[1]d)", l.bits))
	bound := l.broadcast("bound")
	fillMaskByPacking(l, false, func(values Mem) reg.VecVirtual {
		holds := YMM()
		by(l, VCMPPS, VCMPPD)(predicate, values, bound, holds)
		return holds
	})
}

func match(set isa) {
	function("match"+set.name, "func(dst []uint64, text []byte, a, b byte)")
	a, b := set.broadcastByte("a"), set.broadcastByte("b")
	fillMask(lanes{set, 8}, "text", func(text Mem, found reg.GPVirtual) {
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
	fillMask(lanes{avx2, 32}, "codes", func(codes Mem, found reg.GPVirtual) {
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
