package format

import (
	"bytes"
	"strings"
)

// StrictJSON returns a copy of JSON from a file's metadata in which NaN and Infinity, as Python and
// Java write them, are replaced with zeros. Every other byte keeps its offset.
func StrictJSON(text string) []byte {
	strict, quoted := []byte(text), false
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return strict
	}
	for i := 0; i < len(strict); i++ {
		switch c := strict[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case !quoted && bytes.HasPrefix(strict[i:], []byte("NaN")):
			copy(strict[i:], "0.0")
		case !quoted && bytes.HasPrefix(strict[i:], []byte("Infinity")):
			copy(strict[i:], "0.000000")
		}
	}
	return strict
}
