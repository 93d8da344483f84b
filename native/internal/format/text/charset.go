package text

import (
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// The names that a Stream has for its encoding are those of the WHATWG Encoding
// Standard, which htmlindex implements, and the keys of this map.
var otherCharsets = map[string]charset{
	latin1:   {charmap.ISO8859_1, windowsLetter},
	utf32LE:  {Encoding: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	utf32BE:  {Encoding: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	"cp437":  {Encoding: charmap.CodePage437},
	"cp850":  {Encoding: charmap.CodePage850},
	"cp852":  {Encoding: charmap.CodePage852},
	"cp855":  {Encoding: charmap.CodePage855},
	"cp858":  {Encoding: charmap.CodePage858},
	"cp860":  {Encoding: charmap.CodePage860},
	"cp862":  {Encoding: charmap.CodePage862},
	"cp863":  {Encoding: charmap.CodePage863},
	"cp865":  {Encoding: charmap.CodePage865},
	"cp037":  {charmap.CodePage037, lineFeed},
	"cp1047": {charmap.CodePage1047, lineFeed},
	"cp1140": {charmap.CodePage1140, lineFeed},
}

// A charset is an encoding, and what is to become of each character that it gives if that is not nil.
type charset struct {
	encoding.Encoding
	amend func(rune) rune
}

// windowsLetter gives a control character of ISO 8859-1 the meaning that Windows-1252 has for
// its byte, if any. Files that are said to be Latin-1 have a euro sign there, and never the control.
func windowsLetter(c rune) rune {
	if c >= 0x80 && c < 0xa0 {
		if letter := charmap.Windows1252.DecodeByte(byte(c)); letter != utf8.RuneError {
			return letter
		}
	}
	return c
}

// lineFeed replaces NEL, which ends the lines of EBCDIC text.
func lineFeed(c rune) rune {
	if c == 0x85 {
		return '\n'
	}
	return c
}

// aliases lists, in the form that squeezed gives, the names of Python's that htmlindex does not know as we need them.
var aliases = map[string]string{
	utf8Name:         "utf8 utf8sig utf u8 cp65001",
	utf16LE:          "utf16 utf16le u16",
	utf16BE:          "utf16be",
	utf32LE:          "utf32 utf32le u32",
	utf32BE:          "utf32be",
	latin1:           "latin1 latin l1 iso88591 iso8859 8859 iso885911987 isoir100 csisolatin1 cp819 ibm819",
	"iso-8859-13":    "latin7 l7",
	"iso-8859-14":    "latin8 l8",
	"iso-8859-15":    "latin9",
	"iso-8859-16":    "iso885916 latin10 l10",
	"macintosh":      "macroman",
	"x-mac-cyrillic": "maccyrillic",
	"koi8-r":         "koi8r",
	"koi8-u":         "koi8u",
	"windows-874":    "cp874 tis620",
	"shift_jis":      "cp932 shiftjis mskanji",
	"euc-jp":         "eucjp ujis",
	"iso-2022-jp":    "iso2022jp",
	"euc-kr":         "cp949 ms949 uhc euckr ksx1001",
	"gbk":            "cp936 ms936 euccn",
	"big5":           "cp950 ms950 big5hkscs big5tw",
}

var squeezed = strings.NewReplacer("-", "", "_", "", " ", "", ":", "").Replace

// canonical returns the name that a Stream has for an encoding, or "" if it is unknown.
func canonical(name string) string {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	key := squeezed(name)
	for _, prefix := range []string{"ibm", "windows", ""} { // A code page is known by its number.
		if number, ok := strings.CutPrefix(key, prefix); ok && strings.Trim(number, "0123456789") == "" {
			if found := lookUp("cp"+number, "cp"+number); found != "" {
				return found
			}
		}
	}
	return lookUp(name, key)
}

func lookUp(name, key string) string {
	if _, ok := otherCharsets[key]; ok {
		return key
	}
	for known, others := range aliases {
		if strings.Contains(" "+others+" ", " "+key+" ") {
			return known
		}
	}
	for _, spelling := range []string{name, key, strings.ReplaceAll(name, "-", "_")} {
		if found, err := htmlindex.Get(spelling); err == nil && found != encoding.Replacement {
			name, _ = htmlindex.Name(found)
			return name
		}
	}
	return ""
}

// Transcode returns a reader of r's text in UTF-8, and whether the name is that of an encoding.
// Bytes that the encoding does not allow become U+FFFD.
func Transcode(r io.Reader, name string) (io.Reader, bool) {
	name = canonical(name)
	c, ok := otherCharsets[name]
	if !ok {
		var err error
		if c.Encoding, err = htmlindex.Get(name); err != nil {
			return nil, false
		}
	}
	if c.amend != nil {
		return transform.NewReader(r, transform.Chain(c.NewDecoder(), runes.Map(c.amend))), true
	}
	return c.NewDecoder().Reader(r), true
}
