package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The places of the fields of kernel.snappyTables.
const (
	tagLengths = 1024 * iota
	tagMasks
	tagOffsets
	tagNearest
	tagPatterns
)

// A snappyDecoder holds the registers of unsnappy.
type snappyDecoder struct {
	tables, in, inEnd, outStart, out, outEnd reg.Register
	// Of the element at in: its first byte, the bytes that it yields, how far back they lie, and where.
	tag, size, offset, from reg.GPVirtual
	low, high               reg.VecVirtual
	// The byte toSteps past in holds the size of the element there, up to the end of the window.
	toSteps, windowEnd reg.GPVirtual
}

// unsnappy treats literals and copies alike, as a move of 16 or 64 bytes whose source is picked without a branch.
// In a column of numbers they alternate at random, and a decoder that tells them apart mostly mispredicts.
func unsnappy() {
	function("unsnappyWithTables", "func(dst, src []byte, tables *uint32, steps []byte) bool")
	d := snappyDecoder{
		tables: Load(Param("tables"), GP64()), in: base("src"), inEnd: length("src"),
		outStart: base("dst"), out: base("dst"), outEnd: length("dst"),
		tag: GP64(), size: GP64(), offset: GP64(), from: GP64(), low: YMM(), high: YMM(),
		toSteps: GP64(), windowEnd: GP64(),
	}
	ADDQ(d.in, d.inEnd)
	ADDQ(d.out, d.outEnd)
	MOVQ(d.in, d.windowEnd)
	JMP(LabelRef("check"))

	d.usualElement()
	d.nextWindow()
	Label("ended")
	// Both ends must have been met exactly. An element may have passed one, but not the slack.
	XORQ(d.in, d.inEnd)
	XORQ(d.out, d.outEnd)
	ORQ(d.inEnd, d.outEnd)
	Label("done")
	ok := GP8()
	SETEQ(ok)
	Store(ok, ReturnIndex(0))
	finish()
	Label("refuse")
	TESTQ(d.tables, d.tables)
	JMP(LabelRef("done"))

	Label("long_move")
	d.load(d.from)
	d.store(d.out)
	JMP(LabelRef("moved"))
	d.unusualCopy()
	d.longLiteral()
}

func (d snappyDecoder) entry(table int) Mem {
	return Mem{Base: d.tables, Disp: table, Index: d.tag, Scale: 4}
}

func (d snappyDecoder) load(from reg.Register) {
	VMOVDQU(at(from, 0), d.low)
	VMOVDQU(at(from, 32), d.high)
}

func (d snappyDecoder) store(to reg.Register) {
	VMOVDQU(d.low, at(to, 0))
	VMOVDQU(d.high, at(to, 32))
}

// locate points from at the source of a copy, which must lie within the output.
func (d snappyDecoder) locate() {
	MOVQ(d.out, d.from)
	SUBQ(d.offset, d.from)
	CMPQ(d.from, d.outStart)
	JLT(LabelRef("refuse"))
}

// usualElement loops over short literals, and copies that do not overlap what they yield.
func (d snappyDecoder) usualElement() {
	Label("element")
	MOVBLZX(at(d.in, 0), d.tag.As32())
	MOVL(at(d.in, 1), d.offset.As32())
	ANDL(d.entry(tagMasks), d.offset.As32())
	ADDL(d.entry(tagOffsets), d.offset.As32())
	MOVL(d.entry(tagLengths), d.size.As32())
	CMPL(d.offset.As32(), d.entry(tagNearest))
	JB(LabelRef("unusual"))
	d.locate()

	literal, step := GP64(), GP64()
	LEAQ(at(d.in, 1), literal)
	TESTB(U8(3), d.tag.As8())
	CMOVQEQ(literal, d.from)
	MOVBLZX(Mem{Base: d.in, Index: d.toSteps, Scale: 1}, step.As32())
	ADDQ(step, d.in)

	CMPL(d.size.As32(), U8(16))
	JA(LabelRef("long_move"))
	VMOVDQU(at(d.from, 0), d.low.AsX())
	VMOVDQU(d.low.AsX(), at(d.out, 0))
	Label("moved")
	ADDQ(d.size, d.out)
	Label("check")
	CMPQ(d.out, d.outEnd)
	JAE(LabelRef("ended"))
	CMPQ(d.in, d.windowEnd)
	JB(LabelRef("element"))
}

// nextWindow works out, for each of the next bytes, how long an element would be that had it for a tag. Finding
// the next element is what all else waits for, and this makes it one load and one addition.
func (d snappyDecoder) nextWindow() {
	CMPQ(d.in, d.inEnd)
	JAE(LabelRef("ended"))
	Load(Param("steps").Base(), d.toSteps)
	SUBQ(d.in, d.toSteps)
	Load(Param("steps").Len(), d.windowEnd)
	ADDQ(d.in, d.windowEnd)
	CMPQ(d.windowEnd, d.inEnd)
	CMOVQHI(d.inEnd, d.windowEnd)

	each := func(value uint32) reg.VecVirtual {
		v := YMM()
		MOVL(U32(value), d.size.As32())
		VMOVD(d.size.As32(), v.AsX())
		VPBROADCASTB(v.AsX(), v)
		return v
	}
	zero, one, kinds, lengths, isLiteral := each(0), each(1), each(3), each(63), YMM()
	MOVQ(d.in, d.from)
	Label("steps")
	VMOVDQU(at(d.from, 0), d.low)
	VPSRLW(U8(2), d.low, d.high)
	VPAND(lengths, d.high, d.high)
	VPADDB(one, d.high, d.high)
	VPAND(kinds, d.low, d.low)
	VPCMPEQB(zero, d.low, isLiteral)
	VPBLENDVB(isLiteral, d.high, d.low, d.low) // the bytes after the tag
	VPADDB(one, d.low, d.low)
	VMOVDQU(d.low, Mem{Base: d.from, Index: d.toSteps, Scale: 1})
	ADDQ(U8(32), d.from)
	CMPQ(d.from, d.windowEnd)
	JB(LabelRef("steps"))
	JMP(LabelRef("element"))
}

// unusualCopy is for one that overlaps what it yields, or has an offset of four bytes.
func (d snappyDecoder) unusualCopy() {
	Label("unusual")
	kind := GP64()
	MOVL(d.tag.As32(), kind.As32())
	ANDL(U8(3), kind.As32())
	JZ(LabelRef("long_literal"))
	CMPL(kind.As32(), U8(3))
	JNE(LabelRef("offset_read"))
	MOVL(at(d.in, 1), d.offset.As32())
	INCL(kind.As32())
	Label("offset_read")
	LEAQ(Mem{Base: d.in, Index: kind, Scale: 1, Disp: 1}, d.in)
	d.locate()
	CMPQ(d.offset, U8(16))
	JA(LabelRef("in_steps"))

	// A short pattern is repeated by a shuffle.
	SHLQ(U8(6), d.offset)
	JZ(LabelRef("refuse"))
	pattern := Mem{Base: d.tables, Disp: tagPatterns, Index: d.offset, Scale: 1}
	VBROADCASTI128(at(d.from, 0), d.high)
	VPSHUFB(pattern, d.high, d.low)
	VPSHUFB(pattern.Offset(32), d.high, d.high)
	d.store(d.out)
	JMP(LabelRef("moved"))

	Label("in_steps")
	for step := 0; step < 64; step += 16 {
		VMOVDQU(at(d.from, step), d.low.AsX())
		VMOVDQU(d.low.AsX(), at(d.out, step))
	}
	JMP(LabelRef("moved"))
}

// longLiteral is for one whose length follows its tag, in one to four bytes.
func (d snappyDecoder) longLiteral() {
	Label("long_literal")
	bits, to := GP64(), GP64()
	SHRL(U8(2), d.tag.As32())
	SUBL(U8(59), d.tag.As32())
	IMUL3L(U8(8), d.tag.As32(), bits.As32())
	BZHIL(bits.As32(), at(d.in, 1), d.size.As32())
	LEAQ(Mem{Base: d.in, Index: d.tag, Scale: 1, Disp: 1}, d.from)
	MOVQ(d.out, to)
	LEAQ(Mem{Base: d.from, Index: d.size, Scale: 1, Disp: 1}, d.in)
	LEAQ(Mem{Base: d.out, Index: d.size, Scale: 1, Disp: 1}, d.out)
	CMPQ(d.in, d.inEnd)
	JA(LabelRef("refuse"))
	CMPQ(d.out, d.outEnd)
	JA(LabelRef("refuse"))

	Label("move")
	d.load(d.from)
	d.store(to)
	ADDQ(U8(64), d.from)
	ADDQ(U8(64), to)
	CMPQ(to, d.out)
	JB(LabelRef("move"))
	JMP(LabelRef("check"))
}
