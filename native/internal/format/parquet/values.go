package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/task"
)

// values are those of one page, without its nulls and as Arrow has them, except
// that a boolean takes a byte.
type values struct {
	data []byte
	// Text i is data[bounds[i]+gap : bounds[i+1]], where the gap is its stored length.
	// That no longer holds once byte arrays have been converted to decimals.
	bounds []int32
	gap    int32
	owned  []byte // the block behind data, unless that is the page
	// rounded is set if an INT96 timestamp had digits past the microsecond.
	rounded bool
}

func (v *values) text(i int) []byte { return v.data[v.bounds[i]+v.gap : v.bounds[i+1]] }

func (v *values) release() {
	mem.Put(v.bounds)
	mem.Put(v.owned)
	*v = values{}
}

// replace makes block the data.
func (v *values) replace(block []byte) {
	mem.Put(v.owned)
	v.data, v.owned = block, block
}

// A leaf is a flat column: how it is stored, and the type of its values.
type leaf struct {
	*element
	values arrow.DataType
}

// size returns the bytes per decoded value, or 0 for text.
func (l leaf) size() int {
	if l.physical == typeBoolean {
		return 1
	}
	return column.Width(l.values)
}

func tooFew() *fault.Error { return fault.Damaged("a page holds fewer values than it declares") }

// decode sets v to the n values that are encoded in data.
func (l leaf) decode(run *task.Run, v *values, data []byte, encoding, n int) {
	v.release()
	v.data = data

	// A count that the page has no room for is damage, and is found before it could seem a matter of budget.
	width := l.width()
	if encoding == encodingPlain && int64(n)*int64(max(1, 8*width)) > 8*int64(len(data)) {
		panic(tooFew())
	}
	run.MustFit("one page", int64(n)*int64(max(width, l.size())))

	switch integer := l.physical == typeInt32 || l.physical == typeInt64; {
	case n == 0:
	case l.physical == typeBoolean && encoding == encodingPlain:
		v.replace(spreadBits(kernel.FromBitmap(data, 0, n)))
	case l.physical == typeBoolean && encoding == encodingRLE:
		v.replace(spreadBits(decodeBooleanRuns(data, n)))
	case l.physical == typeByteArray && encoding == encodingPlain:
		v.findLengths(n)
	case encoding == encodingPlain:
	case encoding == encodingStreamSplit && width > 0:
		v.replace(interleave(data, n, width))
	case encoding == encodingDelta && integer:
		ints, _ := decodeDelta(data, n)
		v.replace(column.Narrow(ints, width))
		mem.Put(ints)
	case encoding == encodingDeltaLength && l.physical == typeByteArray:
		v.splitByLengths(data, n)
	case encoding == encodingDeltaBytes && l.physical >= typeByteArray:
		v.joinPrefixes(run, n)
	default:
		panic(fault.New(fault.Unreadable, "column %q uses encoding %d, which is not supported for its type", l.name,
			encoding))
	}

	if len(v.data) < n*width {
		panic(tooFew())
	}
	l.convert(v, n)
}

// convert rewrites values whose stored form is not Arrow's.
func (l leaf) convert(v *values, n int) {
	width, size := l.width(), l.size()
	switch {
	case l.physical == typeInt96 && size != width:
		v.convertInt96(n)
	case l.physical == typeBoolean || size == 0:
	case l.physical >= typeByteArray && arrow.IsDecimal(l.values.ID()):
		v.convertDecimals(n, width, size)
	case width != size:
		v.replace(resize(v.data, n, width, size, true))
	}
}

// decodeBooleanRuns reads n booleans in runs, which follow their length.
func decodeBooleanRuns(data []byte, n int) kernel.Mask {
	defer fault.BoundsAreDamage()
	return kernel.DecodeMask(data[4:], n)
}

// spreadBits returns a block with a byte for each bit.
func spreadBits(m kernel.Mask) []byte {
	out := mem.Zeroed[byte](m.Rows())
	for row := range m.Ones() {
		out[row] = 1
	}
	return out
}

// interleave puts values together from a stream for each of their bytes.
func interleave(streams []byte, n, width int) []byte {
	if len(streams) != n*width {
		panic(tooFew())
	}
	out := mem.Get[byte](n * width)
	for j := range width {
		for i, b := range streams[j*n:][:n] {
			out[i*width+j] = b
		}
	}
	return out
}

// array hands over n plain values, whose data v owns, as an array. It moves text over its stored lengths.
func (l leaf) array(v *values, n int) arrow.ArrayData {
	block, bounds := v.owned, v.bounds
	defer func() { *v = values{} }()
	if l.size() > 0 {
		mem.Put(bounds)
		return l.fixedArray(block[:n*l.size()], kernel.Mask{})
	}
	if n == 0 {
		bounds = mem.Get[int32](1)
	}
	end := 0
	for i := range n {
		text := v.text(i)
		bounds[i], end = int32(end), end+copy(block[end:], text)
	}
	bounds[n] = int32(end)
	return column.TextsIn(bounds, block[:end]).Finish(l.values, kernel.Mask{})
}

// place spreads values of one width over the rows of dst that are present, which all are for the zero Mask.
func (l leaf) place(dst, dense []byte, present kernel.Mask) {
	switch size := l.size(); {
	case present.IsNil():
		copy(dst, dense)
	case size == 4:
		kernel.Expand(mem.Cast[uint32](dst), mem.Cast[uint32](dense), present, 0)
	case size == 8:
		kernel.Expand(mem.Cast[uint64](dst), mem.Cast[uint64](dense), present, 0)
	default:
		clear(dst)
		for from, to := range present.Runs() {
			dense = dense[copy(dst[from*size:to*size], dense):]
		}
	}
}

// fixedArray takes over a block with a value for each row.
func (l leaf) fixedArray(block []byte, valid kernel.Mask) arrow.ArrayData {
	if l.physical == typeBoolean {
		defer mem.Put(block)
		return column.NewBools(kernel.Within(block, 1, 0), valid)
	}
	return column.NewFixed(l.values, len(block)/l.size(), block, valid)
}
