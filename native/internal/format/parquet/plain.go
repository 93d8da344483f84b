package parquet

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// appendPlain appends the selected values of data, none of them null or boolean, to the block dst.
func (l leaf) appendPlain(dst []byte, data arrow.ArrayData, rows *column.Selection) []byte {
	switch {
	case rows.Count == 0:
		return dst
	case l.physical == typeByteArray && l.logical.kind == logicalDecimal:
		return appendShortDecimals(dst, data, rows)
	case l.physical == typeByteArray:
		text := column.Texts(data)
		for from, to := range rows.Mask.Runs() {
			for row := from; row < to; row++ {
				dst = appendText(dst, text(row))
			}
		}
		return dst
	}
	if l.physical == typeInt96 { // They may be its bytes or microseconds.
		l.values = data.DataType()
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

// appendShortDecimals appends decimals as big-endian integers, each in as few bytes as keep its sign.
func appendShortDecimals(dst []byte, data arrow.ArrayData, rows *column.Selection) []byte {
	raw, size := column.Raw(data), column.Width(data.DataType())
	var room [32]byte
	for row := range rows.Mask.Ones() {
		value := room[:copy(room[:], raw[row*size:][:size])]
		slices.Reverse(value)
		for len(value) > 1 && value[0] == byte(int8(value[1])>>7) {
			value = value[1:]
		}
		dst = appendText(dst, value)
	}
	return dst
}

// toStored rewrites n values in place, where Parquet's form is not Arrow's. There is room for either.
func (l leaf) toStored(raw []byte, n int) {
	size, width := l.size(), l.width()
	switch inSeconds := l.logical.unit == millis && column.Scale(l.values) == 0; {
	case l.logical.kind == logicalDecimal && l.physical == typeFixed:
		if width > size {
			resizeInPlace(raw, n, size, width, true)
		} else if !fitsIn(raw, size, width) {
			panic(fault.New(fault.Value,
				"column %q holds a decimal with more digits than its type, %s. Cast it to a wider one",
				l.name, l.values))
		}
		toBigEndian(raw[:n*max(size, width)], n, max(size, width), width)
	case l.physical == typeInt96 && size != width:
		microsToInt96(raw[:n*width], n)
	case l.values.ID() == arrow.DATE64:
		l.millisToDays(raw)
	case inSeconds:
		l.secondsToMillis(raw)
	case size != width:
		resizeInPlace(raw, n, size, width, l.logical.signed || l.logical.kind == logicalDecimal)
	}
}

func resizeInPlace(raw []byte, n, from, to int, signed bool) {
	resized := resize(raw, n, from, to, signed)
	defer mem.Put(resized)
	copy(raw[:n*to], resized)
}

// signBytes are the high bytes of an integer that needs none of them, by its sign bit.
var signBytes = [2]string{strings.Repeat("\x00", 32), strings.Repeat("\xff", 32)}

// fitsIn reports whether integers of size bytes keep their values in width bytes.
func fitsIn(raw []byte, size, width int) bool {
	for ; len(raw) > 0; raw = raw[size:] {
		if string(raw[width:size]) != signBytes[raw[width-1]>>7][:size-width] {
			return false
		}
	}
	return true
}

// toBigEndian reverses n integers in place, and narrows them from size to width bytes.
func toBigEndian(raw []byte, n, size, width int) {
	for i := range n {
		value := raw[i*size:][:width]
		slices.Reverse(value)
		copy(raw[i*width:], value)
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
		if days[i] = int32(ms / day); int64(days[i]) != ms/day {
			panic(l.tooFarOff())
		}
	}
}

// secondsToMillis rescales times or timestamps, as Parquet has no unit of seconds.
func (l leaf) secondsToMillis(raw []byte) {
	if l.size() == 4 {
		timesThousand(l, mem.Cast[int32](raw))
	} else {
		timesThousand(l, mem.Cast[int64](raw))
	}
}

func timesThousand[T int32 | int64](l leaf, values []T) {
	for i, value := range values {
		if values[i] *= 1000; values[i]/1000 != value {
			panic(l.tooFarOff())
		}
	}
}

func (l leaf) tooFarOff() error {
	return fault.New(fault.Value,
		"column %q holds a %s that is too far off for Parquet. Reject such rows first, or cast it to an integer",
		l.name, l.values.Name())
}
