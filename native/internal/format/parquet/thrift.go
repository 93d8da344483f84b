package parquet

import (
	"encoding/binary"
	"errors"
	"iter"

	"basalticred/native/internal/fault"
)

// Parquet's metadata is in Thrift's compact protocol. arrow-go keeps its structs
// for it internal, and allocates whatever size a damaged list declares.

// Wire types.
const (
	wireTrue   = 1
	wireFalse  = 2
	wireByte   = 3
	wireI16    = 4
	wireI32    = 5
	wireI64    = 6
	wireDouble = 7
	wireBinary = 8
	wireList   = 9
	wireSet    = 10
	wireStruct = 12
)

// errShort is the panic of a decoder that ran out of bytes.
var errShort = fault.Decoding(errors.New("its metadata is cut off"))

// A decoder reads Thrift. wire is the type of the value that comes next.
type decoder struct {
	buf   []byte
	pos   int
	wire  byte
	depth int
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.buf)-d.pos) {
		panic(errShort)
	}
	d.pos += int(n)
	return d.buf[d.pos-int(n) : d.pos : d.pos]
}

func (d *decoder) varint() uint64 {
	value, n := binary.Uvarint(d.buf[d.pos:])
	if n <= 0 {
		panic(errShort)
	}
	d.pos += n
	return value
}

func (d *decoder) expect(ok bool) {
	if !ok {
		panic(fault.Damaged("its metadata has a value of the wrong type"))
	}
}

func (d *decoder) int() int64 {
	if d.wire == wireByte {
		return int64(int8(d.take(1)[0]))
	}
	d.expect(d.wire >= wireI16 && d.wire <= wireI64)
	value := d.varint()
	return int64(value>>1) ^ -int64(value&1) // Zigzag: the lowest bit is the sign.
}

// i32 reads an integer that the format declares as of 32 bits.
func (d *decoder) i32() int { return int(int32(d.int())) }

func (d *decoder) bool() bool { return d.wire == wireTrue }

func (d *decoder) bytes() []byte {
	d.expect(d.wire == wireBinary)
	return d.take(d.varint())
}

// fields yields the ids of a struct's fields, and skips each value that the loop does not read.
func (d *decoder) fields() iter.Seq[int] {
	return func(yield func(int) bool) {
		d.expect(d.wire == wireStruct)
		for id := d.nextField(0); id >= 0; id = d.nextField(id) {
			start := d.pos
			yield(id)
			if d.pos == start {
				d.skip()
			}
		}
	}
}

// nextField returns the id of a struct's next field, or -1 at its end. A field's first byte has its type in the
// low half, and in the high half how far its id is from the previous one. If that is zero, the id follows.
func (d *decoder) nextField(previous int) int {
	header := d.take(1)[0]
	d.wire = header & 15
	if header == 0 {
		return -1
	}
	if header>>4 == 0 {
		return int(d.varint() >> 1 & 0xffff)
	}
	return previous + int(header>>4)
}

// list returns the length of a list and the type of its elements.
func (d *decoder) list() (int, byte) {
	d.expect(d.wire == wireList || d.wire == wireSet)
	header := d.take(1)[0]
	n := uint64(header >> 4)
	if n == 15 { // The length does not fit in half a byte, and follows.
		n = d.varint()
	}
	if n > uint64(len(d.buf)-d.pos) {
		panic(errShort)
	}
	if header&15 <= wireFalse { // Booleans take a byte each in a list.
		return int(n), wireByte
	}
	return int(n), header & 15
}

// each calls read once for each element of a list.
func (d *decoder) each(read func()) {
	n, wire := d.list()
	for range n {
		d.wire = wire
		read()
	}
}

func (d *decoder) skip() {
	d.depth++
	d.expect(d.depth < 32)
	switch d.wire {
	case wireTrue, wireFalse:
	case wireDouble:
		d.take(8)
	case wireBinary:
		d.bytes()
	case wireList, wireSet:
		d.each(d.skip)
	case wireStruct:
		for id := d.nextField(0); id >= 0; id = d.nextField(id) {
			d.skip()
		}
	default: // Parquet has no maps.
		d.int()
	}
	d.depth--
}
