package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// pack narrows a vector's worth of codes to lanes of 8 or 16 bits, and then joins neighbours
// until a lane holds a group of eight.
func pack(name string, laneBits int) {
	lowHalves := map[int]uint64{8: 0x00ff00ff00ff00ff, 16: 0x0000ffff0000ffff, 32: 0xffffffff}
	for half := laneBits; half < 64; half *= 2 {
		constant(lowHalves[half])
	}
	function(name, "func(dst []byte, codes []uint32, width int)")
	dst := base("dst")
	codes := base("codes")
	n := length("codes")
	width := Load(Param("width"), GP64())
	// count returns a vector with bits+times*width in every 64-bit lane.
	count := func(bits, times int) reg.VecVirtual {
		scalar, v := GP64(), YMM()
		MOVQ(I32(times), scalar)
		IMULQ(width, scalar)
		ADDQ(U8(bits), scalar)
		VMOVQ(scalar, v.AsX())
		VPBROADCASTQ(v.AsX(), v)
		return v
	}
	gaps := map[int]reg.VecVirtual{}
	for half := laneBits; half < 64; half *= 2 {
		gaps[half] = count(half, -half/laneBits)
	}
	joined := func(v reg.VecVirtual) reg.VecVirtual {
		for half := laneBits; half < 64; half *= 2 {
			low := op(VPAND, constant(lowHalves[half]), v)
			v = op(VPOR, low, op(VPSRLVQ, gaps[half], op(VPXOR, low, v)))
		}
		return v
	}
	words := func(from int) reg.VecVirtual {
		v := YMM()
		VMOVDQU(at(codes, from), v)
		return op(VPACKUSDW, at(codes, from+32), v)
	}
	store := func(move func(...Op), v reg.VecVirtual) {
		move(v.AsX(), at(dst, 0))
		ADDQ(width, dst)
	}

	// Narrowing works within each half of a vector, which leaves a group's first four codes
	// in the low half and its others in the high one.
	upper := YMM()
	if laneBits == 8 {
		SHRQ(U8(5), n)
		repeat("vector", n, func() {
			bytes := op(VPACKUSWB, words(64), words(0))
			VPERMQ(U8(0xd8), bytes, bytes)
			VPSHUFD(U8(0xd8), bytes, bytes)
			groups := joined(bytes)
			VEXTRACTI128(U8(1), groups, upper.AsX())
			for _, two := range []reg.VecVirtual{groups, upper} {
				store(func(ops ...Op) { VMOVQ(ops[0], ops[1]) }, two)
				store(VMOVHPS, two)
			}
			ADDQ(U32(128), codes)
		})
	} else {
		up, down := count(0, 4), count(64, -4)
		SHRQ(U8(4), n)
		repeat("vector", n, func() {
			fours, spilled, group := joined(words(0)), XMM(), YMM()
			VEXTRACTI128(U8(1), fours, upper.AsX())
			VPSRLVQ(down.AsX(), upper.AsX(), spilled)
			VPSLLVQ(up.AsX(), upper.AsX(), upper.AsX())
			VPOR(upper.AsX(), fours.AsX(), fours.AsX())
			for _, unpack := range []func(...Op){VPUNPCKLQDQ, VPUNPCKHQDQ} {
				unpack(spilled, fours.AsX(), group.AsX())
				store(VMOVUPS, group)
			}
			ADDQ(U8(64), codes)
		})
	}
	finish()
}

// decodeWholeRuns decodes runs for as long as each lies wholly in src and fits in
// dst. Columns with few values have a run every few dozen rows, so this loop
// cannot afford a call for each.
func decodeWholeRuns() {
	function("decodeWholeRuns", "func(dst []uint32, src []byte, width int, unpacker *[32]byte) (decoded, consumed int)")
	dst := base("dst")
	room := length("dst")
	src := base("src")
	left := length("src")
	width := Load(Param("width"), GP64())
	unpacker := Load(Param("unpacker"), GP64())
	shuffle := YMM()
	shift := YMM()
	mask := YMM()
	v := YMM()
	VMOVDQU(at(unpacker, 0), shuffle)
	VMOVDQU(at(unpacker, 32), shift)
	VMOVDQU(at(unpacker, 64), mask)
	half, valueBytes := unpacker, GP64()
	MOVQ(width, half)
	SHRQ(U8(1), half)
	LEAQ(at(width, 7), valueBytes)
	SHRQ(U8(3), valueBytes)

	count := GP64()
	size := GP64()
	body := GP64()
	out := GP64()
	// claim leaves the function unless count values fit and size bytes from body are there.
	claim := func() {
		ADDQ(body, size)
		SUBQ(src, size)
		CMPQ(size, left)
		JA(LabelRef("done"))
		CMPQ(count, room)
		JA(LabelRef("done"))
		ADDQ(size, src)
		SUBQ(size, left)
		SUBQ(count, room)
		MOVQ(dst, out)
		LEAQ(Mem{Base: dst, Index: count, Scale: 4}, dst)
	}

	Label("run")
	readHeader(src, count, body, size)
	SHRQ(U8(1), count)
	JCS(LabelRef("packed"))

	MOVQ(valueBytes, size)
	claim()
	MOVL(at(body, 0), count.As32())
	BZHIL(width.(reg.GPVirtual).As32(), count.As32(), count.As32())
	VMOVD(count.As32(), v.AsX())
	VPBROADCASTD(v.AsX(), v)
	Label("fill")
	for i := range 4 {
		VMOVDQU(v, at(out, 32*i))
	}
	ADDQ(U32(128), out)
	CMPQ(out, dst)
	JB(LabelRef("fill"))
	JMP(LabelRef("run"))

	Label("packed")
	MOVQ(count, size)
	IMULQ(width, size)
	SHLQ(U8(3), count)
	claim()
	Label("unpack")
	for i := range 4 {
		VMOVDQU(at(body, 0), v.AsX())
		VINSERTI128(U8(1), Mem{Base: body, Index: half, Scale: 1}, v, v)
		VPSHUFB(shuffle, v, v)
		VPSRLVD(shift, v, v)
		VPAND(mask, v, v)
		VMOVDQU(v, at(out, 32*i))
		ADDQ(width, body)
	}
	ADDQ(U32(128), out)
	CMPQ(out, dst)
	JB(LabelRef("unpack"))
	JMP(LabelRef("run"))

	Label("done")
	for i, counter := range []struct {
		param     string
		remaining reg.Register
	}{{"dst", room}, {"src", left}} {
		used := length(counter.param)
		SUBQ(counter.remaining, used)
		Store(used, ReturnIndex(i))
	}
	finish()
}

// readHeader reads a varint of up to three bytes into value, and points end past it.
func readHeader(src reg.Register, value, end, scratch reg.GPVirtual) {
	XORL(value.As32(), value.As32())
	for i := range 3 {
		MOVBQZX(at(src, i), scratch)
		LEAQ(at(src, i+1), end)
		SHLQ(U8(7*i), scratch)
		ORQ(scratch, value)
		BTRQ(U8(7*i+7), value)
		JCC(LabelRef("header_read"))
	}
	JMP(LabelRef("done"))
	Label("header_read")
}
