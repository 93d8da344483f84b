package parquet

import (
	"encoding/binary"
)

// An encoder writes the fields of one Thrift struct, in ascending order.
type encoder struct {
	buf  []byte
	last int
}

func (e *encoder) header(id int, wire byte) {
	if step := id - e.last; step <= 15 {
		e.buf = append(e.buf, byte(step)<<4|wire)
	} else {
		e.buf = binary.AppendVarint(append(e.buf, wire), int64(id))
	}
	e.last = id
}

func (e *encoder) i32(id, value int) {
	e.header(id, wireI32)
	e.buf = binary.AppendVarint(e.buf, int64(value))
}

func (e *encoder) i64(id int, value int64) {
	e.header(id, wireI64)
	e.buf = binary.AppendVarint(e.buf, value)
}

func (e *encoder) bool(id int, value bool) {
	if value {
		e.header(id, wireTrue)
	} else {
		e.header(id, wireFalse)
	}
}

func (e *encoder) string(id int, value string) {
	e.header(id, wireBinary)
	e.stringElement(value)
}

func (e *encoder) stringElement(value string) {
	e.buf = append(binary.AppendUvarint(e.buf, uint64(len(value))), value...)
}

// object writes a struct field. fields may be nil for an empty struct.
func (e *encoder) object(id int, fields func()) {
	e.header(id, wireStruct)
	e.objectElement(fields)
}

func (e *encoder) objectElement(fields func()) {
	outer := e.last
	e.last = 0
	if fields != nil {
		fields()
	}
	e.buf, e.last = append(e.buf, 0), outer
}

// list starts a list, whose n elements the caller writes.
func (e *encoder) list(id, n int, wire byte) {
	e.header(id, wireList)
	e.buf = append(e.buf, byte(min(n, 15))<<4|wire)
	if n >= 15 {
		e.buf = binary.AppendUvarint(e.buf, uint64(n))
	}
}

func (e *encoder) i32s(id int, values []int) {
	e.list(id, len(values), wireI32)
	for _, value := range values {
		e.buf = binary.AppendVarint(e.buf, int64(value))
	}
}

func (e *encoder) strings(id int, values []string) {
	e.list(id, len(values), wireBinary)
	for _, value := range values {
		e.stringElement(value)
	}
}

// objects writes a list of n structs.
func (e *encoder) objects(id, n int, fields func(i int)) {
	e.list(id, n, wireStruct)
	for i := range n {
		e.objectElement(func() { fields(i) })
	}
}
