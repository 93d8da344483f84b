package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// pack narrows eight codes to lanes of 8 or 16 bits, and squeezes out the spare bits with PEXT.
func pack(name string, laneBits int) {
	function(name, "func(dst []byte, codes []uint32, width int, lanes uint64)")
	dst := base("dst")
	codes := base("codes")
	groups := length("codes")
	width := Load(Param("width"), GP64())
	lanes := Load(Param("lanes"), GP64())
	// The second four codes start at bit 4*width, which is at most 64: so shift in two steps.
	half, rest := GP64(), GP64()
	LEAQ(Mem{Base: width, Index: width, Scale: 1}, half)
	MOVQ(half, rest)
	SHLQ(U8(1), rest)
	NEGQ(rest)
	SHRQ(U8(3), groups)
	repeat("group", groups, func() {
		v, first := XMM(), GP64()
		VMOVDQU(at(codes, 0), v)
		VPACKUSDW(at(codes, 16), v, v)
		if laneBits == 8 {
			VPACKUSWB(v, v, v)
		}
		VMOVQ(v, first)
		PEXTQ(lanes, first, first)
		if laneBits == 16 {
			second, moved := GP64(), GP64()
			VPEXTRQ(U8(1), v, second)
			PEXTQ(lanes, second, second)
			SHLXQ(half, second, moved)
			SHLXQ(half, moved, moved)
			ORQ(moved, first)
			SHRXQ(rest, second, second)
			MOVQ(second, at(dst, 8))
		}
		MOVQ(first, at(dst, 0))
		ADDQ(width, dst)
		ADDQ(U8(32), codes)
	})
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
