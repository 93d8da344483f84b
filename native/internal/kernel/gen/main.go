// Command gen writes the kernel package's assembly with avo. It is a module of
// its own, so that the library does not depend on avo.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	for _, bits := range []int{32, 64} {
		for _, set := range []isa{avx2, avx512} {
			l := lanes{set, bits}
			within(l)
			between(l)
			compress(l)
			expand(l)
		}
		compareFloats(lanes{avx2, bits}, "atLeast", floatAtMost)
		compareFloats(lanes{avx2, bits}, "atMost", floatAtLeast)
		compareFloats(lanes{avx2, bits}, "equal", floatEqual)
		gatherInRegister(lanes{avx2, bits})
		gatherInMemory(lanes{avx2, bits})
	}
	match(avx2)
	match(avx512)
	lookupInRegister()
	lookupInMemory()
	positions()
	extract()
	parseNumbers(false)
	parseNumbers(true)
	survey()
	largest()
	pack("packBytes", 8)
	pack("packWords", 16)
	decodeWholeRuns()
	unsnappy()
	joinSpans()
	gatherTexts(32)
	gatherTexts(64)
	Generate()
}

// An isa is a vector instruction set.
type isa struct {
	name  string
	bytes int
	reg   func() reg.VecVirtual
}

var (
	avx2   = isa{"AVX2", 32, YMM}
	avx512 = isa{"AVX512", 64, ZMM}
)

func (s isa) hasMasks() bool { return s.bytes == 64 }

// lanes is a vector of one instruction set, divided into values of so many bits.
type lanes struct {
	isa
	bits int
}

func (l lanes) count() int { return l.bytes * 8 / l.bits }

// by picks the 32-bit or the 64-bit form of an instruction.
func by[T any](l lanes, narrow, wide T) T {
	if l.bits == 32 {
		return narrow
	}
	return wide
}

func function(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func base(param string) reg.Register    { return Load(Param(param).Base(), GP64()) }
func length(param string) reg.Register  { return Load(Param(param).Len(), GP64()) }
func at(r reg.Register, offset int) Mem { return Mem{Base: r, Disp: offset} }

// broadcast copies a parameter to every lane.
func (l lanes) broadcast(param string) reg.VecVirtual {
	field, err := Param(param).Resolve()
	if err != nil {
		panic(err)
	}
	v := l.reg()
	by(l, VBROADCASTSS, VBROADCASTSD)(field.Addr, v)
	return v
}

func (s isa) broadcastByte(param string) reg.VecVirtual {
	v := s.reg()
	VMOVD(Load(Param(param), GP32()), v.AsX())
	VPBROADCASTB(v.AsX(), v)
	return v
}

// repeat runs body n times, which may be none, and counts n down.
func repeat(label string, n reg.Register, body func()) {
	TESTQ(n, n)
	JZ(LabelRef(label + "_done"))
	Label(label)
	body()
	DECQ(n)
	JNZ(LabelRef(label))
	Label(label + "_done")
}

func finish() {
	VZEROUPPER()
	RET()
}

var constants = map[uint64]Mem{}

// constant returns a vector in memory with value in each 64-bit lane.
func constant(value uint64) Mem {
	if _, declared := constants[value]; !declared {
		constants[value] = GLOBL(fmt.Sprintf("all%x", value), RODATA|NOPTR)
		for lane := range 4 {
			DATA(8*lane, U64(value))
		}
	}
	return constants[value]
}

// op applies an instruction into a new register.
func op[Instruction func(a, b, dst Op) | func(...Op)](instruction Instruction, a, b Op) reg.VecVirtual {
	dst := YMM()
	switch apply := any(instruction).(type) {
	case func(a, b, dst Op):
		apply(a, b, dst)
	case func(...Op):
		apply(a, b, dst)
	}
	return dst
}
