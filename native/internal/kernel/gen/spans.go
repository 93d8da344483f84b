package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// moveText copies size bytes to dst plus end, and adds them to end. It moves step bytes at a time, so that
// most texts take one turn of the loop. The next text overwrites the excess.
func moveText(dst, end, from, size reg.Register, step int) {
	done := GP64()
	to := GP64()
	LEAQ(Mem{Base: dst, Index: end, Scale: 1}, to)
	XORL(done.As32(), done.As32())
	Label("move")
	for i := 0; i < step; i += 32 {
		v := YMM()
		VMOVDQU(Mem{Base: from, Index: done, Scale: 1, Disp: i}, v)
		VMOVDQU(v, Mem{Base: to, Index: done, Scale: 1, Disp: i})
	}
	ADDQ(U8(step), done)
	CMPQ(done, size)
	JB(LabelRef("move"))
	ADDQ(size, end)
}

func joinSpans() {
	function("joinSpansAVX2", "func(dst []byte, ends []int32, end int, src []byte, bounds []int32, gap int)")
	dst, ends, src, bounds := base("dst"), base("ends"), base("src"), base("bounds")
	end, gap := Load(Param("end"), GP64()), Load(Param("gap"), GP64())
	repeat("row", length("ends"), func() {
		from, size := GP64(), GP64()
		MOVL(at(bounds, 0), from.As32())
		MOVL(at(bounds, 4), size.As32())
		ADDQ(gap, from)
		SUBQ(from, size)
		ADDQ(src, from)
		moveText(dst, end, from, size, 64)
		MOVL(end.(reg.GPVirtual).As32(), at(ends, 0))
		ADDQ(U8(4), bounds)
		ADDQ(U8(4), ends)
	})
	finish()
}

func gatherTexts(bits int) {
	function(fmt.Sprint("gatherTexts", bits, "AVX2"),
		fmt.Sprintf("func(dst []byte, ends []int%d, src []byte, offsets []int%[1]d, codes []uint32)", bits))
	dst, ends, src, offsets, codes := base("dst"), base("ends"), base("src"), base("offsets"), base("codes")
	l, end := lanes{avx2, bits}, GP64()
	move, part := by(l, MOVL, MOVQ), by(l, reg.GPVirtual.As32, reg.GPVirtual.As64)
	XORL(end.As32(), end.As32())
	repeat("row", length("codes"), func() {
		from, size := GP64(), GP64()
		MOVL(at(codes, 0), size.As32())
		entry := Mem{Base: offsets, Index: size, Scale: uint8(bits / 8)}
		move(entry, part(from))
		move(entry.Offset(bits/8), part(size))
		SUBQ(from, size)
		ADDQ(src, from)
		moveText(dst, end, from, size, 32)
		move(part(end), at(ends, 0))
		ADDQ(U8(4), codes)
		ADDQ(U8(bits/8), ends)
	})
	finish()
}
