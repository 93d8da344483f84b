package parquet

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"basalticred/native/internal/mem"
)

func TestSplicedStreamsDecompress(t *testing.T) {
	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	pieces := [][]byte{nil, {7}, noise[:60], noise, make([]byte, 300_000), bytes.Repeat(noise[:999], 400)}
	withChecksum, _ := zstd.NewWriter(nil, zstd.WithWindowSize(1<<10))
	var packed, spliced []byte
	defer func() { mem.Put(packed); mem.Put(spliced) }()

	for _, head := range pieces {
		for _, raw := range pieces[1:] {
			check := func(codec Codec, body []byte) {
				got := make([]byte, len(head)+len(raw))
				decompress(int(codec), got, splicers[codec](&spliced, head, body, len(raw)))
				if !bytes.Equal(got, slices.Concat(head, raw)) {
					t.Errorf("codec %d: %d bytes before %d come back changed", codec, len(head), len(raw))
				}
			}
			check(Zstd, Zstd.compress(&packed, raw))
			check(Zstd, withChecksum.EncodeAll(raw, nil))
			check(codecSnappy, Codec(codecSnappy).compress(&packed, raw))
		}
	}
}

func TestSeveralFramesAreNotSpliced(t *testing.T) {
	frame := zstdEncoder().EncodeAll([]byte("text"), nil)
	if blocksOf(frame) == nil || blocksOf(slices.Concat(frame, frame)) != nil {
		t.Error("one frame should have blocks, and two none")
	}
}
