package parquet

import (
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// A footer is a file's metadata. Its byte slices point into the file's tail.
type footer struct {
	rawSchema    []byte
	rows         int64
	groups       []rowGroup
	keys, values []string
	createdBy    string
}

func (f *footer) decode(d *decoder) {
	for id := range d.fields() {
		switch id {
		case 2:
			start := d.pos
			d.expect(d.wire == wireList)
			d.skip()
			f.rawSchema = d.buf[start:d.pos]
		case 3:
			f.rows = d.int()
		case 4:
			d.each(func() { f.groups = append(f.groups, decodeRowGroup(d)) })
		case 5:
			d.each(func() {
				var pair [3]string
				for id := range d.fields() {
					if id == 1 || id == 2 {
						pair[id] = string(d.bytes())
					}
				}
				f.keys = append(f.keys, pair[1])
				f.values = append(f.values, pair[2])
			})
		case 6:
			f.createdBy = string(d.bytes())
		}
	}
}

func (f *footer) value(key string) string {
	for i := range f.keys {
		if f.keys[i] == key {
			return f.values[i]
		}
	}
	return ""
}

// keepsWholeBounds reports whether the writer is one that drops a long string bound, and never shortens it.
func (f *footer) keepsWholeBounds() bool { return strings.HasPrefix(f.createdBy, "parquet-cpp") }

func decodeRowGroup(d *decoder) (group rowGroup) {
	for id := range d.fields() {
		switch id {
		case 1:
			n, wire := d.list()
			group.columns = make([]chunkMeta, 0, min(n, format.MaxColumns, len(d.buf)/16))
			for range n {
				d.wire = wire
				group.columns = append(group.columns, decodeChunk(d))
			}
		case 3:
			group.rows = d.int()
		}
	}
	return group
}

func decodeChunk(d *decoder) chunkMeta {
	meta := chunkMeta{stats: statistics{nulls: -1}, size: -1}
	for id := range d.fields() {
		switch id {
		case 1:
			if len(d.bytes()) > 0 {
				panic(fault.New(fault.Value, "it only summarises other files. Give those files, or their directory"))
			}
		case 3:
			meta.decode(d)
		case 4:
			meta.pageIndexed = true
		}
	}
	if meta.size < 0 {
		panic(fault.Damaged("a column has no metadata, or is encrypted"))
	}
	return meta
}

func (m *chunkMeta) decode(d *decoder) {
	for id := range d.fields() {
		switch id {
		case 4:
			m.codec = int(d.int())
		case 5:
			m.values = d.int()
		case 6:
			m.rawSize = d.int()
		case 7:
			m.size = d.int()
		case 9, 11: // The first data page and the dictionary page, where 0 means none.
			if offset := d.int(); offset > 0 && (m.start == 0 || offset < m.start) {
				m.start = offset
			}
		case 12:
			m.stats.decode(d)
		}
	}
}

// decode leaves out the deprecated bounds, which old writers sorted wrongly.
func (s *statistics) decode(d *decoder) {
	for id := range d.fields() {
		switch id {
		case 3:
			s.nulls = d.int()
		case 5:
			s.max = d.bytes()
		case 6:
			s.min = d.bytes()
		case 7, 8:
			s.inexact = s.inexact || !d.bool()
			s.exact = !s.inexact
		}
	}
}
