package avro

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/fault"
)

// A datum is an Avro type: what it is in Arrow, and how to append one value to a builder of that.
type datum struct {
	kind     arrow.DataType
	nullable bool
	read     func(*decoder, array.Builder)
}

func (t datum) field(name string) arrow.Field {
	return arrow.Field{Name: name, Type: t.kind, Nullable: t.nullable}
}

// A decoder reads the values of one block, and panics at bad ones.
type decoder struct {
	data      []byte
	allowance int64 // of further rows, elements and fields
}

// Values such as null take no bytes, so their number needs a bound of its own.
const valuesPerByte, freeValues = 64, 1 << 22

func newDecoder(block []byte) *decoder {
	return &decoder{data: block, allowance: valuesPerByte*int64(len(block)) + freeValues}
}

// A badValue is the panic of a decoder at bytes that break the format's rules.
type badValue string

func (b badValue) Error() string { return string(b) }

func check(ok bool, problem badValue) {
	if !ok {
		panic(problem)
	}
}

func (d *decoder) spend(n int) {
	d.allowance -= int64(n)
	if d.allowance < 0 {
		panic(fault.New(fault.Unreadable,
			"a block declares more than %d values for each of its bytes, which is the limit. "+
				"If they are all there, write it again in smaller blocks", valuesPerByte))
	}
}

func (d *decoder) row(columns []datum, builders []array.Builder) error {
	d.spend(1 + len(columns))
	for i, c := range columns {
		c.read(d, builders[i])
	}
	return nil
}

func (d *decoder) long() int64 {
	value, n := binary.Varint(d.data)
	check(n > 0, "a number is cut off")
	d.data = d.data[n:]
	return value
}

func (d *decoder) int() int32 {
	value := d.long()
	check(value == int64(int32(value)), "an int is out of range")
	return int32(value)
}

// choice reads the index of a union's branch or an enum's symbol.
func (d *decoder) choice(n int) int {
	i := d.long()
	check(uint64(i) < uint64(n), "a union or enum has no such member")
	return int(i)
}

func (d *decoder) take(n int64) []byte {
	check(uint64(n) <= uint64(len(d.data)), "a value is cut off")
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) bytes() []byte { return d.take(d.long()) }

func (d *decoder) text() []byte {
	text := d.bytes()
	check(utf8.Valid(text), "a string is not UTF-8")
	return text
}

// items calls read for each item of an array or map.
func (d *decoder) items(read func()) {
	for n := d.long(); n != 0; n = d.long() {
		if n < 0 {
			n = -n
			d.long()
		}
		for range n {
			d.spend(1)
			read()
		}
	}
}
