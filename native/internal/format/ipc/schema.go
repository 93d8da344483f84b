package ipc

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	_ "github.com/apache/arrow-go/v18/arrow/extensions" // for init below to come after its own

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// Extension types travel as their storage type and field metadata, which pyarrow
// puts together again. That way every one of them passes through unchanged.
func init() {
	for _, name := range []string{"bool8", "uuid", "opaque", "json", "parquet.variant", "timestamp_with_offset"} {
		_ = arrow.UnregisterExtensionType("arrow." + name)
	}
}

const continuation = 0xffffffff

// DecodeSchema reads a schema message.
func DecodeSchema(message []byte) (schema *arrow.Schema, err error) {
	err = fault.Guard(func() error {
		prefix := 4
		if binary.LittleEndian.Uint32(message) == continuation {
			prefix = 8
		}
		metadata := root(message[prefix:][:binary.LittleEndian.Uint32(message[prefix-4:])])
		metadata.vector(messageMetadata, 4)
		checkSchema(metadata.child(messageHeader))
		reader, err := ipc.NewReader(bytes.NewReader(message))
		if err == nil {
			schema = reader.Schema()
			reader.Release()
		}
		return err
	})
	return schema, err
}

// EncodeSchema writes a schema message.
func EncodeSchema(schema *arrow.Schema) ([]byte, error) {
	var message bytes.Buffer
	err := ipc.NewWriter(&message, ipc.WithSchema(schema)).Close()
	const endOfStream = 8
	return message.Bytes()[:max(0, message.Len()-endOfStream)], err
}

// The file form has two copies of its schema, so one may survive damage to the other.

// LeadingSchema reads the copy at the start of a file.
func LeadingSchema(file format.File) (schema *arrow.Schema, err error) {
	err = fault.Guard(func() error {
		const start = 8
		_, end := (&source{File: file}).message(start)
		schema, err = DecodeSchema(file.MustRead(make([]byte, end-start), start))
		return err
	})
	return schema, err
}

// FooterSchema reads the copy at the end of a file, as long as the file has no dictionaries.
func FooterSchema(file format.File) (schema *arrow.Schema, err error) {
	err = fault.Guard(func() error {
		s := &source{File: file}
		if _, n := s.footer().vector(footerDictionaries, 1); n > 0 {
			return fault.Damaged("it has dictionaries")
		}
		reader, err := ipc.NewFileReader(file.From(0), s.options()...)
		if err == nil {
			schema = reader.Schema()
		}
		return err
	})
	return schema, err
}
