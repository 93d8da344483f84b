package kernel

//go:noescape
func within32NEON(dst []uint64, values []uint32, low, span uint32)

//go:noescape
func within64NEON(dst, values []uint64, low, span uint64)

//go:noescape
func between32NEON(dst []uint64, values []float32, low, high float32)

//go:noescape
func between64NEON(dst []uint64, values []float64, low, high float64)

//go:noescape
func matchNEON(dst []uint64, text []byte, a, b byte)

//go:noescape
func lookupInMemory(dst []uint64, codes []uint32, table []byte)

//go:noescape
func largestNEON(codes []uint32) uint32

//go:noescape
func compressRows32(dst, src []uint32, mask []uint64, by *shuffles)

//go:noescape
func compressRows64(dst, src, mask []uint64, by *shuffles)

//go:noescape
func expandRows32(dst, src []uint32, mask []uint64, by *shuffles, fill uint32)

//go:noescape
func unpackGroups(dst []uint32, src []byte, width int, by *unpacker)
