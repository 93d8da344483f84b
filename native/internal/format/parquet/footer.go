package parquet

import (
	"encoding/binary"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// A footer is a file's metadata. Its byte slices point into the file's tail.
type footer struct {
	rawSchema    []byte
	rows         int64
	groups       []rowGroup
	keys, values []string
	createdBy    string
}

// Reading this much of the end brings in most footers, and small files whole.
const tailGuess = 64 << 10

// A file is an open Parquet file with its footer.
type file struct {
	format.File
	footer
	tail []byte
}

func openFile(opened format.File) (*file, error) {
	f := &file{File: opened}
	if err := fault.Guard(f.readFooter); err != nil {
		f.freeTail()
		return nil, err
	}
	return f, nil
}

func (f *file) freeTail() { mem.Put(f.tail) }

func (f *file) Close() {
	f.freeTail()
	f.File.Close()
}

func (f *file) readTail(size int64) {
	f.tail = mem.Resize(f.tail, int(size))
	f.MustRead(f.tail, f.Size-size)
}

func (f *file) readFooter() error {
	f.readTail(min(f.Size, tailGuess))
	end := len(f.tail) - 8
	if end >= 4 && string(f.tail[end+4:]) == "PARE" {
		return fault.New(fault.Value, "it is encrypted, which is not supported. Decrypt it first")
	}
	if end < 4 || string(f.tail[end+4:]) != magic {
		return fault.Damaged("it does not end as a Parquet file does")
	}
	size := int64(binary.LittleEndian.Uint32(f.tail[end:]))
	if size > f.Size-12 {
		return fault.Damaged("its footer is longer than the file")
	}
	if size > int64(end) {
		f.Env.MustFit("its footer", 2*size)
		f.readTail(size + 8)
		end = int(size)
	}
	f.footer.decode(&decoder{buf: f.tail[end-int(size) : end], wire: wireStruct})
	var rows int64
	for _, group := range f.groups {
		if rows += group.rows; group.rows < 0 || group.rows > 1<<48 {
			return fault.Damaged("a row group declares %d rows", group.rows)
		}
	}
	// Early versions of parquet-rs left the total at zero.
	if f.rows != rows && f.rows != 0 {
		return fault.Damaged("it declares %d rows, but its row groups have %d", f.rows, rows)
	}
	return nil
}

// read returns size bytes at offset, with slack after them. They are in the tail, or else in scratch.
func (f *file) read(scratch *[]byte, offset int64, size int) []byte {
	if at := offset - (f.Size - int64(len(f.tail))); at >= 0 && offset+int64(size) <= f.Size {
		return f.tail[at:][:size]
	}
	*scratch = mem.Resize(*scratch, size)
	return f.MustRead(*scratch, offset)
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
				f.keys, f.values = append(f.keys, pair[1]), append(f.values, pair[2])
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

func decodeElements(raw []byte) (elements []element) {
	d := &decoder{buf: raw, wire: wireList}
	d.each(func() {
		e, converted := element{physical: typeGroup, fieldID: -1}, -1
		var legacy logical
		for id := range d.fields() {
			switch id {
			case 1:
				e.physical = physical(d.int())
			case 2:
				e.length = int(d.int())
			case 3:
				e.repetition = int(d.int())
			case 4:
				e.name = string(d.bytes())
			case 5:
				e.children = int(d.int())
			case 6:
				converted = int(d.int())
			case 7:
				legacy.scale = int(d.int())
			case 8:
				legacy.precision = int(d.int())
			case 9:
				e.fieldID = int(d.int())
			case 10:
				e.logical = decodeLogical(d)
			}
		}
		if e.logical.kind == 0 && converted >= 0 && converted < len(convertedTypes) {
			e.logical = convertedTypes[converted]
			e.logical.precision, e.logical.scale = legacy.precision, legacy.scale
		}
		if e.children > 0 {
			e.physical = typeGroup
		}
		if elements = append(elements, e); len(elements) > 4*format.MaxColumns {
			panic(fault.New(fault.IO, "it has more columns than the limit of %d", format.MaxColumns))
		}
	})
	return elements
}

func decodeLogical(d *decoder) (l logical) {
	for l.kind = range d.fields() {
		for id := range d.fields() {
			switch timed := l.kind == logicalTime || l.kind == logicalTimestamp; {
			case l.kind == logicalDecimal && id == 1:
				l.scale = int(d.int())
			case l.kind == logicalDecimal && id == 2:
				l.precision = int(d.int())
			case l.kind == logicalInteger && id == 1:
				l.bits = int(d.int())
			case l.kind == logicalInteger && id == 2:
				l.signed = d.bool()
			case timed && id == 1:
				l.utc = d.bool()
			case timed && id == 2:
				for l.unit = range d.fields() {
				}
			}
		}
	}
	return l
}
