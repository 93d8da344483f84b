package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// appendPlain appends the selected values of data, none of them null, to the block dst in the plain encoding.
func (l leaf) appendPlain(dst []byte, data arrow.ArrayData, rows *column.Selection) []byte {
	switch {
	case rows.Count == 0:
		return dst
	case l.physical == typeBoolean:
		return mem.Append(dst, rows.Bits(column.Bools(data)).Bytes()[:(rows.Count+7)/8]...)
	case l.physical == typeByteArray:
		text := column.Texts(data)
		for from, to := range rows.Mask.Runs() {
			for row := from; row < to; row++ {
				dst = appendText(dst, text(row))
			}
		}
		return dst
	}
	size, width := l.size(), l.width()
	dst = mem.Grow(dst, rows.Count*max(size, width))
	picked := dst[len(dst):][:rows.Count*size]
	column.PickBytes(picked, column.Raw(data), size, rows)
	l.toStored(picked, rows.Count)
	return dst[:len(dst)+rows.Count*width]
}

func appendText(dst, text []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(mem.Grow(dst, 4+len(text)), uint32(len(text))), text...)
}

// toStored rewrites n values in place, where Parquet's form is not Arrow's. There is room for either.
func (l leaf) toStored(raw []byte, n int) {
	size, width := l.size(), l.width()
	inSeconds := l.logical.unit == millis && column.Scale(l.values) == 0
	switch {
	case l.logical.kind == logicalDecimal:
		var value [32]byte
		for i := range n {
			copy(value[:], raw[i*size:][:width])
			slices.Reverse(value[:width])
			copy(raw[i*width:], value[:width])
		}
	case l.values.ID() == arrow.DATE64:
		const day = cell.SecondsPerDay * 1000
		for i, ms := range mem.Cast[int64](raw) {
			mem.Cast[int32](raw)[i] = int32(ms / day)
			if ms%day != 0 {
				panic(fault.New(fault.Value,
					"the date64 column %q holds a time of day, which a Parquet date would lose. Cast it to a timestamp",
					l.name))
			}
		}
	case inSeconds && size == 4:
		for i := range mem.Cast[int32](raw) {
			mem.Cast[int32](raw)[i] *= 1000
		}
	case inSeconds:
		for i, seconds := range mem.Cast[int64](raw) {
			mem.Cast[int64](raw)[i] *= 1000
			if seconds*1000/1000 != seconds {
				panic(fault.New(fault.Value, "column %q holds a timestamp that is too far off for Parquet", l.name))
			}
		}
	case size != width:
		wider := resize(raw, n, size, width, l.logical.signed)
		copy(raw[:n*width], wider)
		mem.Put(wider)
	}
}
