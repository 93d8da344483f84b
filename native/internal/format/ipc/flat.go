package ipc

import (
	"encoding/binary"

	"basalticred/native/internal/fault"
)

// A table is a FlatBuffers table. Reading out of bounds panics as damage. arrow-go has
// generated accessors, but keeps them internal and trusts every length it reads.
type table struct {
	buf []byte
	pos int // 0 for an absent table, whose fields are all absent
}

func root(buf []byte) table { return table{buf, 0}.follow(0) }

// bytes returns n bytes of the buffer. All reading goes through it.
func (t table) bytes(at, n int) []byte {
	if at < 0 || at > len(t.buf)-n {
		panic(fault.Damaged("its metadata points outside itself"))
	}
	return t.buf[at : at+n]
}

func (t table) u16(at int) int   { return int(binary.LittleEndian.Uint16(t.bytes(at, 2))) }
func (t table) u32(at int) int   { return int(binary.LittleEndian.Uint32(t.bytes(at, 4))) }
func (t table) i64(at int) int64 { return int64(binary.LittleEndian.Uint64(t.bytes(at, 8))) }

func (t table) follow(at int) table { return table{t.buf, at + t.u32(at)} }

// field returns the position of field i, or 0.
func (t table) field(i int) int {
	if t.pos == 0 {
		return 0
	}
	slots := t.pos - int(int32(t.u32(t.pos)))
	if 4+2*i >= t.u16(slots) || t.u16(slots+4+2*i) == 0 {
		return 0
	}
	return t.pos + t.u16(slots+4+2*i)
}

func (t table) byteField(i int) byte {
	if at := t.field(i); at != 0 {
		return t.bytes(at, 1)[0]
	}
	return 0
}

// intField returns field i, or absent if it is left out.
func (t table) intField(i, absent int) int {
	if at := t.field(i); at != 0 {
		return int(int32(t.u32(at)))
	}
	return absent
}

func (t table) longField(i int) int64 {
	if at := t.field(i); at != 0 {
		return t.i64(at)
	}
	return 0
}

func (t table) child(i int) table {
	if at := t.field(i); at != 0 {
		return t.follow(at)
	}
	return table{}
}

// vector returns the position and number of the elements of field i, which are size bytes each.
func (t table) vector(i, size int) (start, n int) {
	v := t.child(i)
	if v.pos == 0 {
		return 0, 0
	}
	n = v.u32(v.pos)
	if v.pos+4+n*size > len(v.buf) {
		panic(fault.Damaged("its metadata lists %d items, more than it has room for", n))
	}
	return v.pos + 4, n
}

// Field numbers, from Schema.fbs, Message.fbs and File.fbs of the Arrow format.
const (
	schemaEndianness, schemaFields, schemaMetadata                        = 0, 1, 2
	fieldTypeKind, fieldType, fieldEncoding, fieldChildren, fieldMetadata = 2, 3, 4, 5, 6
	encodingID, unionTypeIDs                                              = 0, 1
	decimalPrecision, decimalBits                                         = 0, 2
	messageKind, messageHeader, messageBodyLength, messageMetadata        = 1, 2, 3, 4
	batchRows, batchNodes, batchBuffers, batchCodec, batchVariadics       = 0, 1, 2, 3, 4
	dictionaryID, dictionaryData                                          = 0, 1
	footerSchema, footerDictionaries, footerBatches                       = 1, 2, 3
)

// Members of the unions of messages and of types.
const (
	kindSchema, kindDictionary, kindBatch                  = 1, 2, 3
	kindDecimal, kindUnion, kindBinaryView, kindStringView = 7, 14, 23, 24
)
