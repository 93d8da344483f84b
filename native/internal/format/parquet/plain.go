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
	switch inSeconds := l.logical.unit == millis && column.Scale(l.values) == 0; {
	case l.logical.kind == logicalDecimal:
		toBigEndian(raw, n, size, width)
	case l.values.ID() == arrow.DATE64:
		l.millisToDays(raw)
	case inSeconds:
		l.secondsToMillis(raw)
	case size != width:
		wider := resize(raw, n, size, width, l.logical.signed)
		copy(raw[:n*width], wider)
		mem.Put(wider)
	}
}

// toBigEndian reverses n integers in place, and narrows them from size to width bytes.
func toBigEndian(raw []byte, n, size, width int) {
	var value [32]byte
	for i := range n {
		copy(value[:], raw[i*size:][:width])
		slices.Reverse(value[:width])
		copy(raw[i*width:], value[:width])
	}
}

// millisToDays narrows in place, which is safe as each day goes at or before the value that it comes from.
func (l leaf) millisToDays(raw []byte) {
	const day = cell.SecondsPerDay * 1000
	days := mem.Cast[int32](raw)
	for i, ms := range mem.Cast[int64](raw) {
		if ms%day != 0 {
			panic(fault.New(fault.Value,
				"the date64 column %q holds a time of day, which a Parquet date would lose. Cast it to a timestamp",
				l.name))
		}
		days[i] = int32(ms / day)
	}
}

// secondsToMillis rescales times or timestamps, as Parquet has no unit of seconds.
func (l leaf) secondsToMillis(raw []byte) {
	if l.size() == 4 {
		times := mem.Cast[int32](raw)
		for i := range times {
			times[i] *= 1000
		}
		return
	}
	timestamps := mem.Cast[int64](raw)
	for i, seconds := range timestamps {
		timestamps[i] *= 1000
		if timestamps[i]/1000 != seconds {
			panic(fault.New(fault.Value, "column %q holds a timestamp that is too far off for Parquet", l.name))
		}
	}
}
