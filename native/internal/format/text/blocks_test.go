package text

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
	"basalticred/native/internal/task"
)

// blocksOf describes at most so many blocks of a file, and then its error, and returns their text too.
func blocksOf(t *testing.T, content string, workers, size, most int) (described []string, text string) {
	files, run := memory.New(), task.NewRun(t.Context(), 2<<30, workers)
	files.Put("/a", content)
	file, err := store.OpenFile(run, files, "/a", nil)
	if err != nil {
		t.Fatal(err)
	}
	stream := &Stream{Encoding: utf8Name}
	stream.File = format.File{File: file, Env: &format.Env{Run: run}, Compression: format.CompressionOf(content)}
	cut := func(data []byte, _ bool) int { return bytes.LastIndexByte(data, ';') + 1 }
	blocks, err := stream.Blocks(Cursor{Offset: 3, Newline: '\n', Size: size, Cut: cut})
	if err != nil {
		return []string{err.Error()}, ""
	}

	for range most {
		block, err := blocks.Next()
		if block == nil {
			described = append(described, fmt.Sprint(err))
			break
		}
		if int(block.Lines) != strings.Count(text, "\n") || block.Newlines != bytes.Count(block.Data, []byte("\n")) {
			t.Fatalf("the block at %d has %d newlines after %d", block.Offset, block.Newlines, block.Lines)
		}
		if block.Plain && bytes.Contains(block.Data, []byte(`"`)) {
			t.Fatalf("the block at %d is not plain", block.Offset)
		}
		text += string(block.Data)
		described = append(described, fmt.Sprint(block.Offset, len(block.Data), block.Bytes, block.Plain, block.Last))
		mem.Put(block.Data)
	}
	if blocks.Close(); mem.Live() != 0 || !run.Reserve(run.Budget/8) {
		t.Fatalf("%d bytes are not freed, or some are still reserved", mem.Live())
	}
	return described, text
}

func TestReadingAheadGivesTheSameBlocks(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		size, plain := 1000<<rng.IntN(5), "top"
		for range 1 + rng.IntN(40) {
			plain += `"`[:rng.IntN(5)/4] + strings.Repeat("a\nbc", rng.IntN(1<<rng.IntN(15))) + ";"
		}
		if rng.IntN(3) == 0 { // It ends where a stretch does.
			plain = plain[:len(plain)-(len(plain)-3)%size]
		}
		var packed strings.Builder
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write([]byte(plain))
		_ = packer.Close()

		cutOff := packed.String()[:packed.Len()*3/4]
		for _, content := range []string{plain, packed.String(), cutOff} {
			for _, most := range []int{3, 1000} {
				want, _ := blocksOf(t, content, 1, size, most)
				got, text := blocksOf(t, content, 8<<rng.IntN(3), size, most)
				if !slices.Equal(got, want) {
					t.Fatalf("got the blocks %q, want %q", got, want)
				}
				if isWhole := got[len(got)-1] == "<nil>"; isWhole && (text != plain[3:] || content == cutOff) {
					t.Fatalf("the blocks %q have %d bytes of %d", got, len(text), len(plain)-3)
				}
			}
		}
	}
}
