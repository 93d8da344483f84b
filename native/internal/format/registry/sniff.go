package registry

import (
	"bytes"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/avro"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/format/msgpack"
	"basalticred/native/internal/format/text"
)

// extensionOf knows the formats that start with fixed bytes, which a line of text could start with too.
var extensionOf = map[string]string{"PAR1": "parquet", avro.Magic: "avro", "ORC": "orc"}

// sniffBytes is how much of a file is looked at.
const sniffBytes = 8 << 10

// sniff goes by a file's first bytes.
func sniff(file format.File) (Handler, error) {
	head := file.MustRead(make([]byte, min(file.Size, sniffBytes)), 0)
	for magic, extension := range extensionOf {
		if bytes.HasPrefix(head, []byte(magic)) && !isText(head) {
			return builtIn[extension], nil
		}
	}
	switch {
	case ipc.Sniff(string(head)):
		return ipcHandler, nil
	case msgpack.Sniff(head):
		return builtIn["msgpack"], nil
	}
	return sniffText(file)
}

// sniffText tells JSON from delimited text, by the first characters after any decompression.
func sniffText(file format.File) (Handler, error) {
	var head []byte
	stream, err := text.OpenText(file, "")
	if err == nil {
		head, err = stream.Head(sniffBytes)
	}
	head = bytes.TrimSpace(bytes.TrimPrefix(head, []byte(text.BOM)))
	switch {
	case err != nil && !fault.Is(err, fault.Unreadable) && !fault.Is(err, fault.Value):
		return Handler{}, err
	case err != nil || len(head) == 0:
	case head[0] == '{' || head[0] == '[':
		return jsonHandler, nil
	case isText(head) && (bytes.ContainsAny(head, ",;\t|\x01") || file.Env.Options.Delimiter != ""):
		return builtIn["csv"], nil
	}
	return Handler{}, Unsupported(file.Path)
}

// isText allows the control characters that end lines and pages, and those that Hive separates values with.
func isText(head []byte) bool {
	return !bytes.ContainsFunc(head, func(c rune) bool { return c == 0 || c > 3 && c < '\t' || c > '\r' && c < 0x1a })
}
