package catalog

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
)

// A batch holds about this many bytes, so that looking up one file decodes little.
const batchBytes = 4 << 20

// writeMap replaces the map with one of the entries, which it sorts.
func writeMap(opener *input.Opener, root string, options Options, entries []*Entry) error {
	slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.Rel, b.Rel) })
	fields := mapFields
	if !store.IsRemote(root) {
		fields = fields[:colETag]
	}
	schema := arrow.NewSchema(fields, new(options.metadata()))
	return store.WriteFile(opener.Run.Context, opener.Store, store.Join(root, MapName), func(draft io.Writer) error {
		buffered := bufio.NewWriterSize(draft, 1<<20)
		w, err := arrowipc.NewFileWriter(buffered, arrowipc.WithSchema(schema))
		if err != nil {
			return err
		}
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		flush := func() error { return w.Write(builder.NewRecordBatch()) }

		var firstRow int64
		size := 0
		for _, e := range entries {
			if size > batchBytes {
				if err := flush(); err != nil {
					return err
				}
				size = 0
			}
			e.appendTo(builder, firstRow)
			firstRow += e.Rows
			size += len(e.Rel) + len(e.Stats) + len(e.Locators) + len(e.Reader)
		}
		return cmp.Or(flush(), w.Close(), buffered.Flush())
	})
}

func (e Entry) appendTo(b *array.RecordBuilder, firstRow int64) {
	text := func(col int, value string) {
		if value == "" && mapFields[col].Nullable {
			b.Field(col).AppendNull()
		} else {
			b.Field(col).(*array.StringBuilder).Append(value)
		}
	}
	count := func(col int, value int64) { b.Field(col).(*array.Uint64Builder).Append(uint64(value)) }
	e.Locators = cmp.Or(e.Locators, "[]") // The oldest maps have none.
	text(colRel, e.Rel)
	count(colSize, e.Size)
	b.Field(colMtime).(*array.Int64Builder).Append(e.MtimeMs)
	count(colRows, e.Rows)
	text(colStats, e.Stats)
	count(colFirstRow, firstRow)
	text(colLocators, e.Locators)
	text(colHash, e.Hash)
	text(colReader, e.Reader)
	b.Field(colCheck).(*array.Uint32Builder).Append(e.checksum())
	if len(b.Fields()) > colETag {
		text(colETag, e.ETag)
	}
}
