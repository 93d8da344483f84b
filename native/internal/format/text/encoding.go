package text

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// Encodings that are found without being named.
const (
	utf8Name    = "utf-8"
	windows1252 = "windows-1252"
	utf16LE     = "utf-16le"
	utf16BE     = "utf-16be"
)

// BOM is the byte-order mark, which a stream's text may start with.
const BOM = "\ufeff"

// OpenText works out a text file's encoding, unless known gives it.
func OpenText(file format.File, known string) (*Stream, error) {
	s := &Stream{File: file, Encoding: known, certain: true}
	if known != "" {
		return s, nil
	}
	head, err := s.Head(4096)
	if err != nil {
		return nil, err
	}
	zeros := func(parity int) (n int) {
		for i := parity; i < len(head); i += 2 {
			if head[i] == 0 {
				n++
			}
		}
		return n
	}
	named := strings.ToLower(file.Env.Options.Encoding)
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		s.Encoding = utf16LE
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		s.Encoding = utf16BE
	case bytes.HasPrefix(head, []byte(BOM)) || named == "utf-8-sig":
		s.Encoding = utf8Name
	case named != "":
		s.Encoding = canonical(named)
		if s.Encoding == "" {
			return nil, fault.New(fault.Value,
				"unknown encoding %q. Use a name such as utf-8, utf-16 or windows-1252", named)
		}
	case zeros(1) > len(head)/4 && zeros(0) <= len(head)/32:
		s.Encoding = utf16LE
	case zeros(0) > len(head)/4 && zeros(1) <= len(head)/32:
		s.Encoding = utf16BE
	case zeros(0)+zeros(1) > len(head)/64+1,
		bytes.HasPrefix(head, []byte("PAR1\x15")), bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil, fault.New(fault.IO, "it holds binary data, not text. Check that its extension is right")
	default:
		s.Encoding, s.certain = utf8Name, false
	}
	return s, nil
}

func canonical(name string) string {
	name = strings.ReplaceAll(name, "_", "-")
	respelled := func(from, to string) string { return strings.ReplaceAll(name, from, to) }
	for _, spelling := range []string{name, respelled("-", ""), respelled("16-", "16"), respelled("-", "_")} {
		if found, err := htmlindex.Get(spelling); err == nil && found != encoding.Replacement {
			name, _ = htmlindex.Name(found)
			return name
		}
	}
	return ""
}

// Garbled returns the offset of the first byte of text that its encoding does not allow, or -1.
func (s *Stream) Garbled(text []byte) int {
	if s.transcoded() { // Decoders put a replacement character in the place of such a byte.
		return bytes.Index(text, []byte("\ufffd"))
	}
	if utf8.Valid(text) {
		return -1
	}
	for at := 0; ; {
		c, size := utf8.DecodeRune(text[at:])
		if c == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
}

// ErrEncodingDoubt ends a pass that met bytes against the guessed encoding. Reconsider settles it.
var ErrEncodingDoubt = fault.New(fault.IO, "it changed while its encoding was being worked out")

// CheckEncoding returns ErrEncodingDoubt if text shows that the guessed encoding may be wrong, and
// whether it is garbled.
func (s *Stream) CheckEncoding(text []byte) (garbled bool, err error) {
	garbled = s.Garbled(text) >= 0
	if garbled && !s.certain {
		return true, ErrEncodingDoubt
	}
	return garbled, nil
}

// GarbledReason is what is wrong with a record for which Garbled is not -1.
func (s *Stream) GarbledReason() string {
	return "is not valid " + s.Encoding + ". Set ReadOptions(encoding=...) if the file has another encoding"
}

// Reconsider decides the encoding of a file that is not all UTF-8. It is Windows-1252,
// unless most of what is not ASCII is UTF-8, in which case the rest is damage.
func (s *Stream) Reconsider() error {
	r, err := s.open(0)
	if err != nil {
		return err
	}
	defer r.close()
	balance, block := 0, make([]byte, 1<<20)
	for atEnd := false; !atEnd && balance > -1000 && balance < 1000; {
		var n int
		if n, atEnd, err = fill(r, block); err != nil || s.Env.Err() != nil {
			return cmp.Or(err, s.Env.Err())
		}
		for _, c := range string(block[:n]) {
			if c == utf8.RuneError {
				balance--
			} else if c >= utf8.RuneSelf {
				balance++
			}
		}
	}
	s.certain = true
	if balance < 0 {
		s.Encoding = windows1252
	}
	return nil
}
