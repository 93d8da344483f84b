package parquet

import (
	"encoding/binary"

	"basalticred/native/internal/vfs"
)

// A Writer puts sealed row groups into a file. The same groups always give the same bytes.
type Writer struct {
	plan   *Plan
	draft  *vfs.Draft
	rows   int64
	groups int
	listed encoder // the row groups' entries in the footer
}

// NewWriter starts a file.
func (p *Plan) NewWriter(draft *vfs.Draft) (*Writer, error) {
	_, err := draft.Write([]byte(magic))
	return &Writer{plan: p, draft: draft}, err
}

// Append writes a row group.
func (w *Writer) Append(g *Group) error {
	starts := make([]int64, len(g.chunks))
	var rawSize int64
	for i := range g.chunks {
		starts[i] = w.draft.Written()
		rawSize += g.chunks[i].rawSize
		for _, pages := range [][]byte{g.chunks[i].head, g.chunks[i].pages} {
			if _, err := w.draft.Write(pages); err != nil {
				return err
			}
		}
	}
	w.draft.Flush()
	out := &w.listed
	out.objectElement(func() {
		out.objects(1, len(g.chunks), func(i int) {
			out.i64(2, 0)
			out.object(3, func() { g.chunks[i].describe(out, w.plan.codec, starts[i]) })
		})
		out.i64(2, rawSize)
		out.i64(3, g.Rows)
	})
	w.rows, w.groups = w.rows+g.Rows, w.groups+1
	return nil
}

func (c *chunkEncoder) describe(out *encoder, codec Codec, start int64) {
	encodings := []int64{encodingPlain, encodingRLE}
	if c.hasCodes {
		encodings = append(encodings, encodingDictionary)
	}
	if c.hasDeltas {
		encodings = append(encodings, encodingDelta)
	}
	out.i32(1, int(c.physical))
	out.list(2, len(encodings), wireI32)
	for _, encoding := range encodings {
		out.buf = binary.AppendVarint(out.buf, encoding)
	}
	out.list(3, len(c.path), wireBinary)
	for _, name := range c.path {
		out.stringElement(name)
	}
	out.i32(4, int(codec))
	out.i64(5, c.values)
	out.i64(6, c.rawSize)
	out.i64(7, int64(len(c.head)+len(c.pages)))
	out.i64(9, start+int64(len(c.head)))
	if c.hasCodes {
		out.i64(11, start)
	}
	out.object(12, func() {
		out.i64(3, c.nulls)
		if c.min != nil && !c.withheld {
			out.string(5, string(c.max))
			out.string(6, string(c.min))
			out.bool(7, true)
			out.bool(8, true)
		}
	})
}

// Finish writes the footer, with stamp under stampKey unless it is empty. The draft is then complete.
func (w *Writer) Finish(stamp string) error {
	keys, values, err := w.plan.metadata()
	if err != nil {
		return err
	}
	if stamp != "" {
		keys, values = append(keys, stampKey), append(values, stamp)
	}
	var out encoder
	out.objectElement(func() {
		out.i32(1, 2)
		out.objects(2, len(w.plan.elements), func(i int) { w.plan.elements[i].encode(&out, i == 0) })
		out.i64(3, w.rows)
		out.list(4, w.groups, wireStruct)
		out.buf = append(out.buf, w.listed.buf...)
		out.objects(5, len(keys), func(i int) {
			out.string(1, keys[i])
			out.string(2, values[i])
		})
		out.string(6, "basaltic-red")
		// Each column is sorted as its type defines, which tells readers that they may use the bounds.
		out.objects(7, len(w.plan.leaves), func(int) { out.object(1, nil) })
	})
	_, err = w.draft.Write(append(binary.LittleEndian.AppendUint32(out.buf, uint32(len(out.buf))), magic...))
	return err
}
