package cell

import (
	"bytes"
	"encoding/hex"
)

// uuidGroups are where the groups of a UUID's bytes start and end.
var uuidGroups = [...]int{0, 4, 6, 8, 10, 16}

// UUID reads 32 hexadecimal digits in either case, which may have their usual hyphens and braces.
func UUID(text []byte) (id [16]byte, ok bool) {
	if n := len(text); n > 2 && text[0] == '{' && text[n-1] == '}' {
		text = text[1 : n-1]
	}
	for i, end := range uuidGroups[1:] {
		group := id[uuidGroups[i]:end]
		if i > 0 {
			text = bytes.TrimPrefix(text, []byte("-"))
		}
		if len(text) < 2*len(group) {
			return id, false
		}
		if _, err := hex.Decode(group, text[:2*len(group)]); err != nil {
			return id, false
		}
		text = text[2*len(group):]
	}
	return id, len(text) == 0
}

// ReadUUID is UUID for a cell.
func (l *Locale) ReadUUID(text []byte) ([16]byte, Outcome) {
	text = Trim(text)
	id, ok := UUID(text)
	return id, l.Outcome(text, ok)
}

// AppendUUID writes sixteen bytes in lower case, with hyphens.
func AppendUUID(dst, id []byte) []byte {
	for i, end := range uuidGroups[1:] {
		if i > 0 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, id[uuidGroups[i]:end])
	}
	return dst
}
