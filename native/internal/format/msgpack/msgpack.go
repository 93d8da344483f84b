// Package msgpack reads MessagePack: a run of maps, or one array of them.
package msgpack

import (
	"errors"
	"strconv"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/records"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/mem"
)

type reader struct {
	*text.Stream
	// expected is how many records the array still owes, or negative if that is not known.
	expected int64
}

// Open opens a MessagePack file.
func Open(file format.File) (format.Source, error) {
	r := &reader{Stream: &text.Stream{File: file}}
	return records.Open(file, records.Format{
		Decoder: &records.BlockDecoder{Text: r.Stream, Cursor: r.cursor, Parse: parse, Inspect: r.count},
	})
}

// Sniff reports whether a file that starts with head looks like records in MessagePack.
func Sniff(head []byte) bool {
	if _, rest, err := msgp.ReadArrayHeaderBytes(head); err == nil {
		head = rest
	}
	n, rest, err := msgp.ReadMapHeaderBytes(head)
	return err == nil && n > 0 && msgp.NextType(rest) == msgp.StrType
}

func (r *reader) cursor(offset int64) (text.Cursor, error) {
	head, err := r.Head(5)
	r.expected = -1
	if n, rest, notArray := msgp.ReadArrayHeaderBytes(head); notArray == nil && offset < 0 {
		r.expected, offset = int64(n), int64(len(head)-len(rest))
	}
	return text.Cursor{Offset: max(offset, 0), Cut: func(data []byte, _ bool) int {
		_, size := wholeValues(data)
		return size
	}}, err
}

// wholeValues counts the values at the start of data. Bad bytes are included, for parse to report.
func wholeValues(data []byte) (n int64, size int) {
	for rest := data; len(rest) > 0; n++ {
		var err error
		rest, err = msgp.Skip(rest)
		if errors.Is(err, msgp.ErrShortBytes) {
			return n, size
		} else if err != nil {
			return n, len(data)
		}
		size = len(data) - len(rest)
	}
	return n, size
}

// count holds an array to its declared length, as a file cut between two records would otherwise look whole.
func (r *reader) count(block *text.Block) error {
	if r.expected < 0 {
		return nil
	}
	n, _ := wholeValues(block.Data)
	r.expected -= n
	switch end := block.Offset + int64(len(block.Data)); {
	case r.expected < 0:
		return fault.New(fault.Unreadable, "before offset %d, more follows the records that its array declares. "+
			"The file must hold a run of maps, or one array of them", end)
	case block.Last && r.expected > 0:
		return fault.Damaged("at offset %d, its array does not have the number of records that it declares", end)
	}
	return nil
}

func parse(tape *records.Tape, block *text.Block) error {
	// Every value is copied to the tape, numbers as text.
	tape.Text = nil
	defer mem.Put(block.Data)
	for rest := block.Data; len(rest) > 0; {
		offset := block.Offset + int64(len(block.Data)-len(rest))
		tape.Rows = append(tape.Rows, int32(len(tape.Tokens)))
		tape.Offsets = append(tape.Offsets, offset)
		var err error
		if rest, err = record(tape, rest); err != nil {
			return recordError(offset, err)
		}
	}
	return nil
}

// An unsupported error is about sound MessagePack that is no table.
type unsupported string

func (u unsupported) Error() string { return string(u) }

func recordError(offset int64, err error) error {
	if _, isSound := errors.AsType[unsupported](err); isSound {
		return fault.New(fault.Unreadable, "the record at offset %d cannot be read: %v", offset, err)
	}
	return fault.Damaged("the record at offset %d cannot be read: %v", offset, err)
}

func record(tape *records.Tape, data []byte) (rest []byte, err error) {
	if msgp.NextType(data) == msgp.MapType {
		return value(tape, data, 0)
	}
	if _, err := msgp.Skip(data); err != nil {
		return nil, err
	}
	return nil, unsupported("it is not a map. The file must hold a run of maps, or one array of them")
}

func value(tape *records.Tape, data []byte, depth int) (rest []byte, err error) {
	var scratch [48]byte
	kind, out := records.Bare, scratch[:0]
	switch msgp.NextType(data) {
	case msgp.MapType, msgp.ArrayType:
		return container(tape, data, depth+1)
	case msgp.NilType:
		kind = records.Null
		rest, err = msgp.ReadNilBytes(data)
	case msgp.StrType:
		kind = records.String
		out, rest, err = msgp.ReadStringZC(data)
		if !utf8.Valid(out) {
			err = unsupported("a string is not UTF-8. Bytes must be written as bin, as with use_bin_type=True")
		}
	case msgp.BinType:
		kind = records.Binary
		out, rest, err = msgp.ReadBytesZC(data)
	case msgp.BoolType:
		var flag bool
		flag, rest, err = msgp.ReadBoolBytes(data)
		out = strconv.AppendBool(out, flag)
	case msgp.IntType:
		var n int64
		n, rest, err = msgp.ReadInt64Bytes(data)
		out = strconv.AppendInt(out, n, 10)
	case msgp.UintType:
		var n uint64
		n, rest, err = msgp.ReadUint64Bytes(data)
		out = strconv.AppendUint(out, n, 10)
	case msgp.Float32Type, msgp.Float64Type:
		var x float64
		x, rest, err = msgp.ReadFloat64Bytes(data)
		out = column.AppendFloat(out, x, 64)
	case msgp.ExtensionType, msgp.TimeType, msgp.Complex64Type, msgp.Complex128Type:
		kind, out, rest, err = extension(out, data)
	default:
		err = errors.New("it is cut off, or has a value of no known type")
	}
	tape.Add(kind, out)
	return rest, err
}

func container(tape *records.Tape, data []byte, depth int) ([]byte, error) {
	if depth > format.MaxDepth {
		return nil, unsupported("it is nested deeper than the limit of " + strconv.Itoa(format.MaxDepth) + " levels")
	}
	kind := records.Array
	header := msgp.ReadArrayHeaderBytes
	each := int64(1)
	if msgp.NextType(data) == msgp.MapType {
		kind = records.Object
		header = msgp.ReadMapHeaderBytes
		each = 2
	}
	n, data, err := header(data)
	opened := tape.Open(kind)
	for i := int64(0); i < int64(n)*each && err == nil; i++ {
		first := len(tape.Tokens)
		data, err = value(tape, data, depth)
		if isKey := each == 2 && i%2 == 0; isKey && err == nil {
			key := &tape.Tokens[first]
			if key.Kind == records.Null || key.Kind >= records.Object || !utf8.Valid(tape.Text[key.Start:key.End]) {
				err = unsupported("a key is neither text nor a number")
			}
			key.Kind = records.String
		}
	}
	tape.Close(opened)
	return data, err
}
