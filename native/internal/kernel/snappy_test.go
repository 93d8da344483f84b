package kernel

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"

	"basalticred/native/internal/mem"
)

// randomSnappy returns a block of at least size bytes with every kind of element, which no one encoder writes.
func randomSnappy(rng *rand.Rand, size int) []byte {
	var body []byte
	written := 0
	for written < size {
		n, offset := 1+rng.IntN(64), 1+rng.IntN(max(1, min(written, []int{4, 20, 70, 2047}[rng.IntN(4)])))
		switch kind := rng.IntN(5); {
		case written == 0 || kind == 0:
			n = 1 + rng.IntN(60)
			body = appendNoise(append(body, byte(n-1)<<2), rng, n)
		case kind == 1:
			n = 4 + rng.IntN(8)
			body = append(body, byte(offset>>8<<5|(n-4)<<2|1), byte(offset))
		case kind == 2:
			body = binary.LittleEndian.AppendUint16(append(body, byte((n-1)<<2|2)), uint16(offset))
		case kind == 3:
			body = binary.LittleEndian.AppendUint32(append(body, byte((n-1)<<2|3)), uint32(offset))
		default:
			width := 1 + rng.IntN(4)
			n = 1 + rng.IntN(min(256*width, 600))
			body = append(body, byte(59+width)<<2)
			body = appendNoise(binary.LittleEndian.AppendUint32(body, uint32(n-1))[:len(body)+width], rng, n)
		}
		written += n
	}
	return append(binary.AppendUvarint(nil, uint64(written)), body...)
}

func appendNoise(dst []byte, rng *rand.Rand, n int) []byte {
	for range n {
		dst = append(dst, byte(rng.Uint32()))
	}
	return dst
}

// checkUnsnappy reports whether the block was taken. If so, the library must make the same of it.
func checkUnsnappy(t *testing.T, packed []byte) bool {
	size, err := s2.DecodedLen(packed)
	if err != nil || size > 1<<20 {
		return false
	}
	const guard = 64
	src, room := mem.Clone(packed), bytes.Repeat([]byte{0xa5}, guard+size+mem.Slack+guard)
	defer mem.Put(src)
	dst := room[guard : guard+size : guard+size+mem.Slack]

	taken := Unsnappy(dst, src)
	if bytes.Count(room[:guard], []byte{0xa5})+bytes.Count(room[len(room)-guard:], []byte{0xa5}) != 2*guard {
		t.Fatalf("%x was written outside its block", packed)
	}
	if want, err := s2.Decode(nil, packed); taken && (err != nil || !bytes.Equal(dst, want)) {
		t.Fatalf("%x: got %x, want %x (%v)", packed, dst, want, err)
	}
	return taken
}

func TestUnsnappy(t *testing.T) {
	everySet(t, func(t *testing.T, rng *rand.Rand, size int) {
		packed := randomSnappy(rng, size)
		if !checkUnsnappy(t, packed) && (InUse() == "avx2" || InUse() == "avx512") {
			t.Fatalf("%x was declined", packed)
		}

		for range 30 {
			damaged := bytes.Clone(packed)
			damaged[rng.IntN(len(damaged))] = []byte{0, 0xff, 0xfc, byte(rng.Uint32())}[rng.IntN(4)]
			checkUnsnappy(t, damaged)
			if checkUnsnappy(t, packed[:rng.IntN(len(packed))]) || checkUnsnappy(t, appendNoise(packed, rng, 2)) {
				t.Fatalf("%x was taken at another length", packed)
			}
		}
	})
}

func FuzzUnsnappy(f *testing.F) {
	f.Add(randomSnappy(rand.New(rand.NewPCG(1, 2)), 500))
	f.Fuzz(func(t *testing.T, packed []byte) { checkUnsnappy(t, packed) })
}
