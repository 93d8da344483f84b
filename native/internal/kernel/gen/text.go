package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const eachByte = 0x0101010101010101

// loadCells returns the first eight bytes of four cells, and their sizes.
func loadCells(data, bounds, stride reg.Register) (words, sizes reg.VecVirtual) {
	var pairs, texts [2]reg.VecVirtual
	for i := range 4 {
		start := GP64()
		MOVL(at(bounds, 0), start.As32())
		INCL(start.As32())
		text := Mem{Base: data, Index: start, Scale: 1}
		if half := i / 2; i%2 == 0 {
			pairs[half], texts[half] = YMM(), YMM()
			VMOVQ(at(bounds, 0), pairs[half].AsX())
			VMOVQ(text, texts[half].AsX())
		} else {
			VMOVHPS(at(bounds, 0), pairs[half].AsX(), pairs[half].AsX())
			VMOVHPS(text, texts[half].AsX(), texts[half].AsX())
		}
		LEAQ(Mem{Base: bounds, Index: stride, Scale: 4}, bounds)
	}
	VINSERTI128(U8(1), pairs[1].AsX(), pairs[0], pairs[0])
	VINSERTI128(U8(1), texts[1].AsX(), texts[0], texts[0])
	// Each lane has the bound before a cell and the one after it, and the size is one less than their distance.
	distances := op(VPSUBD, op(VPSLLQ, U8(32), pairs[0]), pairs[0])
	return texts[0], op(VPSUBQ, constant(1), op(VPSRLQ, U8(32), distances))
}

// joinDigits is kernel.JoinDigits.
func joinDigits(digits Op) reg.VecVirtual {
	fours := op(VPMADDWD, constant(0x0001006400010064), op(VPMADDUBSW, constant(0x010a010a010a010a), digits))
	return op(VPADDQ, op(VPSRLQ, U8(32), fours), op(VPMULUDQ, constant(10000), fours))
}

func toFloat(integers Op) reg.VecVirtual {
	const twoToThe52 = 0x4330000000000000
	return op(VSUBPD, constant(twoToThe52), op(VPOR, constant(twoToThe52), integers))
}

// parseNumbers follows parseCell in portable_text.go, four cells at a time.
// The sign bit of a lane of refused says that its cell is not a short number.
func parseNumbers(floats bool) {
	for _, value := range []uint64{
		0, 1, 8, 64, 0xff, '-', 0xf0ff, 10000, 0x0001006400010064, 0x010a010a010a010a, 0x4330000000000000,
		eachByte, 9 * eachByte, '0' * eachByte, ('.' ^ '0') * eachByte,
	} {
		constant(value)
	}
	name, kind := "parseIntsAVX2", "int64"
	if floats {
		name, kind = "parseFloatsAVX2", "float64"
	}
	function(name, "func(dst []"+kind+", data []byte, bounds []uint32, stride int) uint64")
	dst := base("dst")
	n := length("dst")
	data := base("data")
	bounds := base("bounds")
	stride := Load(Param("stride"), GP64())
	all := GP64()
	row := GP64()
	XORL(all.As32(), all.As32())
	XORL(row.As32(), row.As32())
	SHRQ(U8(2), n)
	repeat("cells", n, func() {
		words, sizes := loadCells(data, bounds, stride)
		negative := op(VPCMPEQQ, constant('-'), op(VPAND, constant(0xff), words))
		refused := op(VPCMPGTQ, constant(8), sizes)
		words = op(VPXOR, constant('0'*eachByte), op(VPSRLVQ, op(VPAND, constant(8), negative), words))
		sizes = op(VPADDQ, negative, sizes)
		leadingZero := op(VPAND, op(VPCMPGTQ, constant(1), sizes),
			op(VPCMPEQQ, constant(0), op(VPAND, constant(0xf0ff), words)))
		refused = op(VPOR, op(VPOR, leadingZero, refused), op(VPSUBQ, constant(1), sizes))
		unused := YMM()
		VMOVDQU(constant(64), unused)
		words = op(VPSLLVQ, op(VPSUBQ, op(VPSLLQ, U8(3), sizes), unused), words)
		var points reg.VecVirtual
		if floats {
			points = op(VPCMPEQB, constant(('.'^'0')*eachByte), words)
			none := op(VPCMPEQQ, constant(0), points)
			before := op(VPANDN, op(VPSUBQ, constant(1), points), op(VPOR, none, points))
			through := op(VPANDN, op(VPOR, constant(0xff), op(VPSLLQ, U8(8), before)), none)
			words = op(VPOR, op(VPSLLQ, U8(8), op(VPAND, before, words)), op(VPANDN, words, through))
			refused = op(VPOR, points, refused)
		}
		refused = op(VPOR, refused,
			op(VPCMPEQQ, constant(0), op(VPCMPEQQ, constant(0), op(VPSUBUSB, constant(9*eachByte), words))))
		value := joinDigits(words)
		if floats {
			// A one in the place of the point is the power of ten to divide by.
			divisor := op(VPMAXUD, constant(1), joinDigits(op(VPAND, constant(eachByte), points)))
			value = op(VPOR, op(VPSLLQ, U8(63), negative), op(VDIVPD, toFloat(divisor), toFloat(value)))
		} else {
			value = op(VPSUBQ, negative, op(VPXOR, negative, value))
		}
		VMOVDQU(value, Mem{Base: dst, Index: row, Scale: 8})
		bits := GP64()
		VMOVMSKPD(refused, bits.As32())
		SHLXQ(row, bits, bits)
		ORQ(bits, all)
		ADDQ(U8(4), row)
	})
	Store(all, ReturnIndex(0))
	finish()
}

func survey() {
	quotes := constant('"' * eachByte)
	returns := constant('\r' * eachByte)
	function("surveyAVX2", "func(text []byte, newline byte) (newlines int, plain bool)")
	text := base("text")
	n := length("text")
	newline, odd, count := avx2.broadcastByte("newline"), YMM(), GP64()
	VPXOR(odd, odd, odd)
	XORL(count.As32(), count.As32())
	SHRQ(U8(6), n)
	repeat("word", n, func() {
		for half := range 2 {
			v, found := YMM(), GP64()
			VMOVDQU(at(text, 32*half), v)
			VPOR(op(VPOR, op(VPCMPEQB, quotes, v), op(VPOR, op(VPCMPEQB, returns, v), v)), odd, odd)
			VPMOVMSKB(op(VPCMPEQB, newline, v), found.As32())
			POPCNTL(found.As32(), found.As32())
			ADDQ(found, count)
		}
		ADDQ(U8(64), text)
	})
	bits, plain := GP32(), GP8()
	VPMOVMSKB(odd, bits)
	TESTL(bits, bits)
	SETEQ(plain)
	Store(count, ReturnIndex(0))
	Store(plain, ReturnIndex(1))
	finish()
}
