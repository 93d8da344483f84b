package catalog

import (
	"bufio"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/format"
	"basalticred/native/internal/vfs"
)

// A batch holds about this many bytes, so that looking up one file decodes little.
const batchBytes = 4 << 20

// writeMap replaces the map with one of the entries, which it sorts.
func writeMap(env *format.Env, root string, options Options, entries []*Entry) error {
	slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.Rel, b.Rel) })
	schema := arrow.NewSchema(mapFields, new(options.metadata()))
	return env.FS.WriteFile(filepath.Join(root, MapName), func(draft *vfs.Draft) error {
		buffered := bufio.NewWriterSize(draft, 1<<20)
		w, err := arrowipc.NewFileWriter(buffered, arrowipc.WithSchema(schema))
		if err != nil {
			return err
		}
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		var firstRow int64
		for i, size := 0, 0; i <= len(entries) && err == nil; i++ {
			if i == len(entries) || size > batchBytes {
				err, size = cmp.Or(w.Write(builder.NewRecordBatch()), env.Err()), 0
			}
			if i < len(entries) {
				e := entries[i]
				e.appendTo(builder, firstRow)
				firstRow, size = firstRow+e.Rows, size+len(e.Rel)+len(e.Stats)+len(e.Locators)+len(e.Reader)
			}
		}
		return cmp.Or(err, w.Close(), buffered.Flush())
	})
}

func (e *Entry) appendTo(b *array.RecordBuilder, firstRow int64) {
	stored := *e
	stored.Locators = cmp.Or(e.Locators, "[]")
	for col, text := range [...]string{colRel: e.Rel, colStats: e.Stats, colLocators: stored.Locators, colHash: e.Hash, colReader: e.Reader} {
		if texts, ok := b.Field(col).(*array.StringBuilder); ok && text == "" && mapFields[col].Nullable {
			texts.AppendNull()
		} else if ok {
			texts.Append(text)
		}
	}
	b.Field(colSize).(*array.Uint64Builder).Append(uint64(e.Size))
	b.Field(colMtime).(*array.Int64Builder).Append(e.MtimeMs)
	b.Field(colRows).(*array.Uint64Builder).Append(uint64(e.Rows))
	b.Field(colFirstRow).(*array.Uint64Builder).Append(uint64(firstRow))
	b.Field(colCheck).(*array.Uint32Builder).Append(stored.checksum())
}
