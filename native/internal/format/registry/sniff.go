package registry

import (
	"bytes"

	"basalticred/native/internal/format"
	"basalticred/native/internal/format/avro"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/format/msgpack"
	"basalticred/native/internal/format/text"
)

// extensionOf knows the formats that start with fixed bytes, which a line of text could start with too.
var extensionOf = map[string]string{"PAR1": "parquet", avro.Magic: "avro", "PK\x03\x04": "xlsx", "ORC": "orc"}

// sniff goes by a file's first bytes.
func sniff(file format.File) (m Match, ok bool) {
	head := file.MustRead(make([]byte, min(file.Size, 4096)), 0)
	for magic, extension := range extensionOf {
		if bytes.HasPrefix(head, []byte(magic)) && !isText(head) {
			return Match{Handler: builtIn[extension]}, true
		}
	}
	switch {
	case ipc.Sniff(string(head)):
		return Match{Handler: ipcHandler}, true
	case msgpack.Sniff(head):
		return Match{Handler: builtIn["msgpack"]}, true
	}
	file.Compression = compressionOf(head)
	stream, err := text.OpenText(file, "")
	if err == nil {
		head, err = stream.Head(len(head) + 4096)
	}
	head = bytes.TrimSpace(bytes.TrimPrefix(head, []byte(text.BOM)))
	m = Match{Handler: builtIn["csv"], compression: file.Compression}
	if len(head) > 0 && (head[0] == '{' || head[0] == '[') {
		m.Handler = jsonHandler
		return m, err == nil
	}
	return m, err == nil && isText(head) && (bytes.ContainsAny(head, ",;\t|") || file.Env.Options.Delimiter != "")
}

func isText(head []byte) bool {
	return !bytes.ContainsFunc(head, func(c rune) bool { return c < '\t' || c > '\r' && c < 0x1a })
}

func compressionOf(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return "gz"
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		return "zst"
	}
	return ""
}
