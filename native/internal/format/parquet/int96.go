package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
)

// An INT96 is the nanoseconds of a day, and then the day's Julian number. No type of Arrow's has both its
// range and its precision. So it is read as microseconds, and as its bytes where it is only to be written again.

var int96Bytes = &arrow.FixedSizeBinaryType{ByteWidth: 12}

const (
	julianEpoch  = 2440588
	microsPerDay = cell.SecondsPerDay * 1e6
)

// hasInt96 reports whether a column has such a leaf.
func (c *topColumn) hasInt96() bool {
	return slices.ContainsFunc(c.elements, func(e element) bool { return e.physical == typeInt96 })
}

// convertInt96 makes microseconds of n values.
func (v *values) convertInt96(n int) {
	out := mem.Get[int64](n)
	for i := range out {
		nanos := int64(binary.LittleEndian.Uint64(v.data[12*i:]))
		day := int32(binary.LittleEndian.Uint32(v.data[12*i+8:]))
		out[i] = (int64(day)-julianEpoch)*microsPerDay + nanos/1000
		v.rounded = v.rounded || nanos%1000 != 0
	}
	v.replace(mem.Cast[byte](out))
}

func (f *file) warnOfRounding() {
	f.Env.Run.Notes.Add("INT96 timestamps are read as microseconds, which drops their last three digits in", f.Path)
}

// int96Micros returns an array of INT96 bytes as timestamps of type t.
func (f *file) int96Micros(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	v, valid := values{data: column.Raw(data)}, column.Validity(data)
	for row := range valid.Clone().Not().Ones() { // What lies under a null must not seem to be rounded.
		clear(v.data[12*row:][:12])
	}
	v.convertInt96(data.Len())
	if v.rounded {
		f.warnOfRounding()
	}
	return column.NewFixed(t, data.Len(), v.owned, valid)
}

// microsToInt96 widens n timestamps in place, from the last, so that none is overwritten before it is read.
func microsToInt96(raw []byte, n int) {
	for i := n - 1; i >= 0; i-- {
		micros := int64(binary.LittleEndian.Uint64(raw[8*i:]))
		day, within := micros/microsPerDay, micros%microsPerDay
		if within < 0 {
			day, within = day-1, within+microsPerDay
		}
		binary.LittleEndian.PutUint64(raw[12*i:][:8], uint64(within*1000))
		binary.LittleEndian.PutUint32(raw[12*i+8:][:4], uint32(day+julianEpoch))
	}
}

// restoreInt96 takes one column as pyarrow reads it with INT96 as microseconds and as nanoseconds. It returns the
// first with those leaves as their bytes, and whether any has more digits than microseconds hold.
func restoreInt96(micros, nanos arrow.ArrayData) (_ arrow.ArrayData, isFiner bool) {
	coarse, isTimestamp := column.Storage(micros.DataType()).(*arrow.TimestampType)
	if fine, _ := column.Storage(nanos.DataType()).(*arrow.TimestampType); isTimestamp && fine.Unit != coarse.Unit {
		return joinInt96(column.Values[int64](micros), column.Values[int64](nanos), column.Validity(micros))
	}
	if len(micros.Children()) == 0 {
		micros.Retain()
		return micros, false
	}

	var children []arrow.ArrayData
	for i, child := range micros.Children() {
		restored, finer := restoreInt96(child, nanos.Children()[i])
		children, isFiner = append(children, restored), isFiner || finer
	}
	defer column.ReleaseAll(children)
	t := micros.DataType()
	return array.NewData(t, micros.Len(), micros.Buffers(), children, micros.NullN(), micros.Offset()), isFiner
}

// joinInt96 takes the last three digits from nanos. Those wrap around past the year 2262, but so does the
// product that is taken from them, and the difference is exact.
func joinInt96(micros, nanos []int64, valid kernel.Mask) (_ arrow.ArrayData, isFiner bool) {
	raw := mem.Get[byte](12 * len(micros))
	copy(raw, mem.Cast[byte](micros))
	microsToInt96(raw, len(micros))
	for i := range micros {
		if rest := nanos[i] - 1000*micros[i]; rest != 0 && valid.Allows(i) {
			binary.LittleEndian.PutUint64(raw[12*i:], binary.LittleEndian.Uint64(raw[12*i:])+uint64(rest))
			isFiner = true
		}
	}
	return column.NewFixed(int96Bytes, len(micros), raw, valid), isFiner
}
