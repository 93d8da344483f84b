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
		case fileSchema:
			start := d.pos
			d.expect(d.wire == wireList)
			d.skip()
			f.rawSchema = d.buf[start:d.pos]
		case fileNumRows:
			f.rows = d.int()
		case fileRowGroups:
			d.each(func() { f.groups = append(f.groups, decodeRowGroup(d)) })
		case fileKeyValueMetadata:
			d.each(func() { f.decodeKeyValue(d) })
		case fileCreatedBy:
			f.createdBy = string(d.bytes())
		}
	}
}

// countRows makes sure that rows is the sum over the row groups.
func (f *footer) countRows() error {
	var rows int64
	for _, group := range f.groups {
		if group.rows < 0 || group.rows > 1<<48 {
			return fault.Damaged("a row group declares %d rows", group.rows)
		}
		rows += group.rows
	}
	// Early versions of parquet-rs left the total at zero.
	if f.rows != rows && f.rows != 0 {
		return fault.Damaged("it declares %d rows, but its row groups have %d", f.rows, rows)
	}
	f.rows = rows
	return nil
}

func (f *footer) decodeKeyValue(d *decoder) {
	var key, value string
	for id := range d.fields() {
		switch id {
		case keyValueKey:
			key = string(d.bytes())
		case keyValueValue:
			value = string(d.bytes())
		}
	}
	f.keys = append(f.keys, key)
	f.values = append(f.values, value)
}

// value returns the metadata under a key, or nothing.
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
		case groupColumns:
			n, wire := d.list()
			group.columns = make([]chunkMeta, 0, min(n, format.MaxColumns, len(d.buf)/16))
			for range n {
				d.wire = wire
				group.columns = append(group.columns, decodeChunk(d))
			}
		case groupNumRows:
			group.rows = d.int()
		}
	}
	return group
}

func decodeChunk(d *decoder) chunkMeta {
	meta := chunkMeta{stats: statistics{nulls: -1}, size: -1}
	for id := range d.fields() {
		switch id {
		case chunkFilePath:
			if len(d.bytes()) > 0 {
				panic(fault.New(fault.Value, "it only summarises other files. Give those files, or their directory"))
			}
		case chunkMetaData:
			meta.decode(d)
		case chunkOffsetIndexOffset:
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
		case columnCodec:
			m.codec = int(d.int())
		case columnNumValues:
			m.values = d.int()
		case columnTotalUncompressedSize:
			m.rawSize = d.int()
		case columnTotalCompressedSize:
			m.size = d.int()
		case columnDataPageOffset, columnDictionaryPageOffset: // Some writers give 0 for none.
			if offset := d.int(); offset > 0 && (m.start == 0 || offset < m.start) {
				m.start = offset
			}
		case columnStatistics:
			m.stats.decode(d)
		}
	}
}

// decode leaves out the deprecated bounds, which old writers sorted wrongly.
func (s *statistics) decode(d *decoder) {
	for id := range d.fields() {
		switch id {
		case statsNullCount:
			s.nulls = d.int()
		case statsMaxValue:
			s.max = d.bytes()
		case statsMinValue:
			s.min = d.bytes()
		case statsIsMaxValueExact, statsIsMinValueExact:
			s.inexact = s.inexact || !d.bool()
			s.exact = !s.inexact
		}
	}
}
