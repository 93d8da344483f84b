package parquet

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

const aheadChunks, aheadRows = 8, 40_000

// threeColumns returns a file of one row group, with nulls and several pages in each column.
func threeColumns(t *testing.T, rng *rand.Rand) []byte {
	var fields []arrow.Field
	for _, name := range []string{"few", "some", "many"} {
		fields = append(fields, arrow.Field{Name: name, Type: int64Type, Nullable: true})
	}
	config := must(NewWriterConfig(arrow.NewSchema(fields, nil), nil, Zstd, true))
	group := config.NewGroup()
	defer group.Release()
	for range aheadChunks {
		for col, distinct := range []int64{3, 500, 1 << 40} {
			values := mem.Get[int64](aheadRows)
			for row := range values {
				values[row] = rng.Int64N(distinct)
			}
			valid := kernel.MaskOf(aheadRows, func(int) bool { return rng.IntN(50) > 0 })
			v := column.Own(column.NewFixed(int64Type, aheadRows, values, valid))
			group.Add(col, v, column.All(aheadRows))
			v.Release()
		}
	}
	group.Seal()
	return writeGroups(t, config, []*Group{group}, "")
}

// digests returns one for each column of each chunk that wanted names.
func digests(t *testing.T, content []byte, threads int, wanted func(chunk, col int) bool) (all []string, err error) {
	env := newEnv(t, 1<<30, threads)
	source := must(Open(fileOf(env, content)))
	defer source.Close()
	read := func(chunks format.Chunks) (found []string, err error) {
		digest := func(chunk *format.Chunk, col int) {
			data := chunk.Borrow(col).Decode()
			defer data.Release()
			found = append(found, fmt.Sprint(xxh3.Hash(column.Raw(data)), data.NullN()))
		}
		var first *format.Stored
		err = chunks(func(chunk *format.Chunk, at format.Position) error {
			if first = cmp.Or(first, chunk.Stored); chunk.Stored.IsLast { // As a writer that gives up copying does.
				_ = first.Again(func(earlier *format.Chunk) error {
					digest(earlier, 1)
					return nil
				})
			}
			for col := range 3 {
				if wanted(int(at.Row())/aheadRows, col) {
					digest(chunk, col)
				}
			}
			return nil
		})
		return found, err
	}
	request := format.Request{Columns: format.All(3), BatchRows: aheadRows, Verbatim: true}
	err = format.Gather(env.Run, source, request, read, func(found []string) { all = append(all, found...) })
	return all, err
}

func TestIdleWorkersChangeNoOutcome(t *testing.T) {
	sound := threeColumns(t, begin(t))
	s := must(Open(fileOf(newEnv(t, 1<<30, 1), sound))).(*source)
	defer s.Close()
	var pages directory
	s.listPages(&pages, &s.groups[0].columns[2], s.groups[0].rows, s.groups[0].rows)
	last := pages.pages[len(pages.pages)-1]
	damaged := slices.Clone(sound)
	clear(damaged[last.offset:][:last.size])

	always := func(int, int) bool { return true }
	beforeDamage := func(chunk, col int) bool { return col < 2 || (chunk+1)*aheadRows <= int(last.first) }
	for name, c := range map[string]struct {
		content []byte
		wanted  func(chunk, col int) bool
		fails   bool
	}{
		"all columns":        {sound, always, false},
		"changing columns":   {sound, func(chunk, col int) bool { return (chunk+col)%4 > 0 }, false},
		"damage":             {damaged, always, true},
		"damage passed over": {damaged, beforeDamage, false},
	} {
		want, wantErr := digests(t, c.content, 1, c.wanted)
		got, err := digests(t, c.content, 4, c.wanted)
		if !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("%s: got %v and %v, want %v and %v", name, got, err, want, wantErr)
		}
		if fault.Is(err, fault.Unreadable) != c.fails || len(got) == 0 && !c.fails || last.first < aheadRows {
			t.Errorf("%s: %d digests and %v, with the last page at row %d", name, len(got), err, last.first)
		}
	}
}
