package parquet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"basalticred/native/internal/store/local"
)

// BenchmarkFloor only reads and decompresses pages, on every core. No reader can be
// faster than that. tests/benchmarks runs it, with FLOOR_FILES and FLOOR_COLUMNS set.
func BenchmarkFloor(b *testing.B) {
	paths := filepath.SplitList(os.Getenv("FLOOR_FILES"))
	columns := os.Getenv("FLOOR_COLUMNS")
	if len(paths) == 0 {
		b.Skip("FLOOR_FILES is not set")
	}
	env := newEnv(b, 2<<30, 0)
	var work []func() error
	for _, path := range paths {
		s := must(Open(openForTest(env, local.New(""), path))).(*source)
		defer s.Close()
		for _, group := range s.groups {
			for leaf, name := range s.paths {
				if columns == "" || slices.Contains(strings.Split(columns, ","), name) {
					work = append(work, func() error { return decompressAll(s.file, &group.columns[leaf], group.rows) })
				}
			}
		}
	}
	for b.Loop() {
		if err := env.Run.Each(len(work), func(i int) error { return work[i]() }); err != nil {
			b.Fatal(err)
		}
	}
}

func decompressAll(f *file, meta *chunkMeta, rows int64) error {
	var d directory
	var buffer pageBuffer
	defer buffer.release()
	f.listPages(&d, meta, rows, rows)
	if d.dictionary != nil {
		f.body(&buffer, d.dictionary, meta)
	}
	for i := range d.pages {
		f.body(&buffer, &d.pages[i], meta)
	}
	return nil
}
