package kernel

import (
	"math"

	"github.com/klauspost/cpuid/v2"
)

func vectorSets() []*set {
	if !cpuid.CPU.Supports(cpuid.AVX2, cpuid.BMI1, cpuid.BMI2, cpuid.POPCNT) {
		return nil
	}
	avx2 := set{
		name:        "avx2",
		within32:    within32AVX2,
		within64:    within64AVX2,
		between32:   byBounds(between32AVX2, atLeast32, atMost32, equal32),
		between64:   byBounds(between64AVX2, atLeast64, atMost64, equal64),
		lookup:      lookupAVX2,
		match:       matchAVX2,
		compress32:  compress32AVX2,
		compress64:  compress64AVX2,
		expand32:    expand32AVX2,
		expand64:    expand64AVX2,
		gather32:    gather32AVX2,
		gather64:    gather64AVX2,
		positions:   positions32AVX2,
		parseInts:   parseIntsAVX2,
		parseFloats: parseFloatsAVX2,
		survey:      surveyAVX2,
		extract:     extractAVX2,
		largest:     largestAVX2,
		pack:        packAVX2,
		decodeRuns:  decodeRunsAVX2,

		unsnappy:      unsnappyAVX2,
		joinSpans:     joinSpansAVX2,
		gatherTexts32: gatherTexts32AVX2,
		gatherTexts64: gatherTexts64AVX2,
	}
	if !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ) {
		return []*set{&avx2}
	}
	// AVX-512 replaces the kernels that gain from its mask registers.
	avx512 := avx2
	avx512.name = "avx512"
	avx512.within32 = within32AVX512
	avx512.within64 = within64AVX512
	avx512.between32 = between32AVX512
	avx512.between64 = between64AVX512
	avx512.compress32 = compress32AVX512
	avx512.compress64 = compress64AVX512
	avx512.expand32 = expand32AVX512
	avx512.expand64 = expand64AVX512
	avx512.match = matchAVX512
	return []*set{&avx512, &avx2}
}

// byBounds makes one comparison a row where that is enough, as it is for most rules.
func byBounds[T float32 | float64](
	between func([]uint64, []T, T, T), atLeast, atMost, equal func([]uint64, []T, T),
) func(dst []uint64, values []T, low, high T) {
	return func(dst []uint64, values []T, low, high T) {
		switch {
		case high == T(math.Inf(1)):
			atLeast(dst, values, low)
		case low == T(math.Inf(-1)):
			atMost(dst, values, high)
		case low == high:
			equal(dst, values, low)
		default:
			between(dst, values, low, high)
		}
	}
}

func lookupAVX2(dst []uint64, codes []uint32, table *Table) {
	var small [4]uint64
	if len(table.bits.words) > len(small) {
		lookupInMemory(dst, codes, table.bytes)
		return
	}
	copy(small[:], table.bits.words)
	lookupInRegister(dst, codes, small[:])
}

func gather32AVX2(dst, table, codes []uint32) {
	if len(table) > 8 {
		gatherInMemory32(dst, table, codes)
		return
	}
	var small [16]uint32
	copy(small[:], table)
	gatherInRegister32(dst, &small, codes)
}

func gather64AVX2(dst, table []uint64, codes []uint32) {
	if len(table) > 8 {
		gatherInMemory64(dst, table, codes)
		return
	}
	var halves [16]uint32
	for i, value := range table {
		halves[i], halves[8+i] = uint32(value), uint32(value>>32)
	}
	gatherInRegister64(dst, &halves, codes)
}

func packAVX2(dst []byte, codes []uint32, width int) {
	whole := len(codes) &^ 31
	switch {
	case width <= 8:
		packBytes(dst, codes[:whole], width)
	case width <= 16:
		packWords(dst, codes[:whole], width)
	default:
		whole = 0
	}
	pack(dst[whole/8*width:], codes[whole:], width)
}

func decodeRunsAVX2(dst []uint32, src []byte, width int) (decoded, consumed int) {
	if width >= len(unpackers) {
		return 0, 0
	}
	return decodeWholeRuns(dst, src, width, &unpackers[width].shuffle)
}
