package text

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode/utf8"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// The encodings that are known by name here.
const (
	utf8Name    = "utf-8"
	windows1252 = "windows-1252"
	utf16LE     = "utf-16le"
	utf16BE     = "utf-16be"
	utf32LE     = "utf-32le"
	utf32BE     = "utf-32be"
	latin1      = "latin-1"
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

	named := file.Env.Options.Encoding
	switch s.Encoding = markedEncoding(head); {
	case s.Encoding != "":
	case named != "":
		if s.Encoding = canonical(named); s.Encoding == "" {
			return nil, fault.New(fault.Value,
				"unknown encoding %q. Use a name such as utf-8, utf-16, windows-1252 or cp932", named)
		}
	default:
		s.Encoding, err = guessEncoding(head)
		s.certain = s.Encoding != utf8Name
	}
	return s, err
}

// markedEncoding returns the encoding whose byte-order mark head starts with, if any.
func markedEncoding(head []byte) string {
	for _, m := range []struct{ mark, encoding string }{
		{BOM, utf8Name},
		{"\xff\xfe\x00\x00", utf32LE},
		{"\x00\x00\xfe\xff", utf32BE},
		{"\xff\xfe", utf16LE},
		{"\xfe\xff", utf16BE},
	} {
		if bytes.HasPrefix(head, []byte(m.mark)) {
			return m.encoding
		}
	}
	return ""
}

// guessEncoding goes by the zero bytes, which UTF-16 has in every other place of ASCII text.
func guessEncoding(head []byte) (string, error) {
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}

	switch {
	case zeros[1] > len(head)/4 && zeros[0] <= len(head)/32:
		return utf16LE, nil
	case zeros[0] > len(head)/4 && zeros[1] <= len(head)/32:
		return utf16BE, nil
	case zeros[0]+zeros[1] > len(head)/64+1,
		bytes.HasPrefix(head, []byte("PAR1\x15")), bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return "", fault.New(fault.Unreadable, "it holds binary data, not text. Check that its extension is right")
	}
	return utf8Name, nil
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
var ErrEncodingDoubt = fault.New(fault.Unreadable, "it changed while its encoding was being worked out")

// CheckEncoding returns ErrEncodingDoubt if text shows that the guessed encoding may be wrong, and
// whether it is garbled. It warns if the text is implausible in an encoding that was a last resort.
func (s *Stream) CheckEncoding(text []byte) (garbled bool, err error) {
	if s.Encoding == windows1252 && s.Env.Options.Encoding == "" && !s.warned.Load() {
		s.warnOfCodePage(text)
	}

	garbled = s.Garbled(text) >= 0
	if garbled && !s.certain {
		return true, ErrEncodingDoubt
	}
	return garbled, nil
}

// warnOfCodePage warns, once for the stream, if text does not seem to have been Windows-1252 throughout.
func (s *Stream) warnOfCodePage(text []byte) {
	warning := "text that is not UTF-8 is read as Windows-1252, but does not look like it. Set " +
		fault.Option("encoding", "") + " to its code page, such as cp1250, cp1251 or cp932. This is in"
	word := implausibleWord(text)
	if word == "" {
		warning = "text is read as Windows-1252, though some of it is UTF-8 and comes out garbled. " +
			"Write the whole file in one encoding. This is in"
		word = utf8Word(text)
	}
	if word != "" && !s.warned.Swap(true) {
		s.Env.Run.Notes.Add(warning, fmt.Sprintf("%s (%q)", s.Path, word))
	}
}

// GarbledReason is what is wrong with a record for which Garbled is not -1.
func (s *Stream) GarbledReason() string {
	return "is not valid " + s.Encoding + ". Set " + fault.Option("encoding", "") + " if the file has another encoding"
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
		if n, atEnd, err = fill(r, block); err != nil || s.Env.Run.Err() != nil {
			return cmp.Or(err, s.Env.Run.Err())
		}
		balance += utf8Balance(block[:n])
	}
	s.certain = true
	if balance < 0 {
		s.Encoding = windows1252
	}
	return nil
}

// utf8Balance counts the characters beyond ASCII that are valid UTF-8, less the bytes that are not.
func utf8Balance(text []byte) (balance int) {
	for at, c := range mem.String(text) {
		if c == utf8.RuneError && !bytes.HasPrefix(text[at:], []byte("\ufffd")) {
			balance--
		} else if c >= utf8.RuneSelf {
			balance++
		}
	}
	return balance
}
