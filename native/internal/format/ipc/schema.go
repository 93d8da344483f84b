package ipc

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	_ "github.com/apache/arrow-go/v18/arrow/extensions" // for init below to come after its own

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// Extension types travel as their storage type and field metadata, which pyarrow
// puts together again. That way every one of them passes through unchanged.
func init() {
	for _, name := range []string{
		"arrow.bool8", "arrow.uuid", "arrow.opaque", "arrow.json", "arrow.timestamp_with_offset",
		"arrow.parquet.variant", "parquet.variant",
	} {
		_ = arrow.UnregisterExtensionType(name)
	}
}

const continuation = 0xffffffff

// DecodeSchema reads a schema message.
func DecodeSchema(message []byte) (schema *arrow.Schema, err error) {
	err = fault.Guard(func() error {
		metadata := root(withoutPrefix(message))
		metadata.vector(messageMetadata, 4)
		checkSchema(metadata.child(messageHeader))
		return fault.InLibrary(func() error {
			reader, err := ipc.NewReader(bytes.NewReader(message))
			if err == nil {
				schema = reader.Schema()
				reader.Release()
			}
			return err
		})
	})
	return schema, err
}

// withoutPrefix returns the metadata of a message. Before its length, all but old writers put a mark.
func withoutPrefix(message []byte) []byte {
	whole, at := table{buf: message}, 0
	if whole.u32(0) == continuation {
		at = 4
	}
	return whole.bytes(at+4, whole.u32(at))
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
		_, end := newSource(file).message(start)
		schema, err = DecodeSchema(file.MustRead(make([]byte, end-start), start))
		return err
	})
	return schema, err
}

// FooterSchema reads the copy at the end of a file, as long as the file has no dictionaries.
func FooterSchema(file format.File) (schema *arrow.Schema, err error) {
	err = fault.Guard(func() error {
		s := newSource(file)
		if _, n := s.footer().vector(footerDictionaries, 1); n > 0 {
			return fault.Damaged("it has dictionaries")
		}
		err := s.openFileForm()
		schema = s.schema
		return err
	})
	return schema, err
}
