// Package kernel holds the loops that touch every row: comparing values into bit
// masks, selecting by a mask, packing dictionary codes and finding bytes in text.
//
// Portable Go defines each of them. The assembly versions, which for amd64 are generated from
// gen/, work on whole 64-row words, and leave tails to the portable code. Some
// read or write up to mem.Slack bytes past a slice's length, and are used only
// where its capacity allows that.
package kernel

import (
	"encoding/binary"
	"strings"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

//go:generate go run -C gen . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg kernel

// A set is one implementation of every kernel.
type set struct {
	name string

	within32  func(dst []uint64, values []uint32, low, span uint32)
	within64  func(dst []uint64, values []uint64, low, span uint64)
	between32 func(dst []uint64, values []float32, low, high float32)
	between64 func(dst []uint64, values []float64, low, high float64)
	lookup    func(dst []uint64, codes []uint32, table *Table)
	match     func(dst []uint64, text []byte, a, b byte)

	compress32 func(dst, src []uint32, mask []uint64)
	compress64 func(dst, src []uint64, mask []uint64)
	expand32   func(dst, src []uint32, mask []uint64, fill uint32)
	expand64   func(dst, src []uint64, mask []uint64, fill uint64)
	gather32   func(dst, table, codes []uint32)
	gather64   func(dst, table []uint64, codes []uint32)
	positions  func(dst []uint32, mask []uint64)
	extract    func(dst, src, mask []uint64)

	parseInts   parser[int64]
	parseFloats parser[float64]
	survey      func(text []byte, newline byte) (newlines int, plain bool)

	largest    func(codes []uint32) uint32
	pack       func(dst []byte, codes []uint32, width int)
	decodeRuns func(dst []uint32, src []byte, width int) (decoded, consumed int)

	unsnappy      func(dst, src []byte) bool
	joinSpans     func(dst []byte, ends []int32, end int, src []byte, bounds []int32, gap int)
	gatherTexts32 func(dst []byte, ends []int32, src []byte, offsets []int32, codes []uint32)
	gatherTexts64 func(dst []byte, ends []int64, src []byte, offsets []int64, codes []uint32)
}

// sets lists what this CPU can run, fastest first.
var sets = append(vectorSets(), &portable)

var chosen atomic.Pointer[set]

func current() *set {
	if s := chosen.Load(); s != nil {
		return s
	}
	return sets[0]
}

// Available names the instruction sets that this CPU can run, fastest first.
func Available() []string {
	var names []string
	for _, s := range sets {
		names = append(names, s.name)
	}
	return names
}

// InUse names the instruction set in use.
func InUse() string { return current().name }

// Use switches the process to the named set, or to the fastest if name is empty.
// All sets give the same results, so calls under way are not disturbed.
func Use(name string) error {
	for _, s := range sets {
		if name == "" || s.name == name {
			chosen.Store(s)
			return nil
		}
	}
	return fault.New(fault.Value, "BASALTIC_RED_KERNEL is %q, but this CPU runs only: %s",
		name, strings.Join(Available(), ", "))
}

// hasSlack reports whether a kernel may run past the end of values.
func hasSlack[T any](values []T) bool { return cap(mem.Cast[byte](values[len(values):])) >= mem.Slack }

// load64 reads a little-endian word at offset, with zeros past the end of src.
func load64(src []byte, offset int) uint64 {
	if offset+8 <= len(src) {
		return binary.LittleEndian.Uint64(src[offset:])
	}
	var padded [8]byte
	copy(padded[:], src[min(offset, len(src)):])
	return binary.LittleEndian.Uint64(padded[:])
}
