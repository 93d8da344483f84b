package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"basalticred/native/internal/mem"
)

// BenchmarkKernels times a chunk that is in the cache, under each instruction set.
func BenchmarkKernels(b *testing.B) {
	const rows = 32 << 10
	rng := rand.New(rand.NewPCG(1, 2))
	most := MaskOf(rows, func(int) bool { return rng.IntN(8) > 0 })
	few := MaskOf(rows, func(int) bool { return rng.IntN(5) == 0 })
	floats, codes := block(b, rows, rng.Float64), block(b, rows, func() uint32 { return rng.Uint32N(8) })
	positions, packed := block(b, few.Count(), rng.Uint32), mem.Get[byte](4*rows)
	defer mem.Put(packed)

	defer func() { _ = Use("") }()
	for _, kernel := range []struct {
		name string
		run  func()
	}{
		{"between", func() { Between(floats, 0.2, 0.7) }},
		{"atLeast", func() { Between(floats, 0.2, math.Inf(1)) }},
		{"within", func() { Within(codes, 2, 3) }},
		{"extract", func() { few.Extract(most) }},
		{"positions", func() { Positions(positions, few) }},
		{"pack3", func() { current().pack(packed, codes, 3) }},
		{"pack13", func() { current().pack(packed, codes, 13) }},
	} {
		for _, name := range Available() {
			b.Run(fmt.Sprint(kernel.name, "/", name), func(b *testing.B) {
				_ = Use(name)
				for b.Loop() {
					kernel.run()
				}
			})
		}
	}
}
