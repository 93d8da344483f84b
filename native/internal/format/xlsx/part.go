package xlsx

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
)

// A partReader decodes XML. It bounds how much is read between two calls of progress, as that is
// what is held in memory.
type partReader struct {
	*xml.Decoder
	env  *format.Env
	part io.Reader
	held int64
}

// open starts reading one part of the archive.
func (a *archive) open(name string) (*partReader, error) {
	stored := a.parts[name]
	if stored == nil {
		return nil, fault.Damaged("it has no part %q, as a workbook must", name)
	}
	part, err := stored.Open()
	if err == zip.ErrAlgorithm {
		return nil, fault.New(fault.Unreadable, "it is compressed by a method other than Deflate. %s", saveAsWorkbook)
	} else if err != nil {
		return nil, fault.Decoding(err)
	}

	r := &partReader{env: a.Env, part: format.Bounded(part, a.Size)}
	r.Decoder = newDecoder(r)
	return r, nil
}

// newDecoder reads XML in UTF-16, if it starts with that byte-order mark, or else in the encoding that it declares.
func newDecoder(r io.Reader) *xml.Decoder {
	marked := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	decoder := xml.NewDecoder(marked)
	decoder.CharsetReader = func(name string, rest io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(name), "utf") {
			return rest, nil
		}
		if decoded, ok := text.Transcode(rest, name); ok {
			return decoded, nil
		}
		return nil, fault.New(fault.Unreadable, "its XML has the unknown encoding %q. %s", name, saveAsWorkbook)
	}
	return decoder
}

// decode reads a whole part.
func (a *archive) decode(name string, into any) error {
	r, err := a.open(name)
	if err != nil {
		return err
	}
	return fault.Decoding(r.Decode(into))
}

func (r *partReader) Read(dst []byte) (int, error) {
	n, err := r.part.Read(dst)
	r.held += int64(n)
	if r.held > r.env.Run.Limit()/2 {
		return 0, fault.TooBig("one part of the workbook", 2*r.held)
	}
	return n, cmp.Or(r.env.Run.Err(), err)
}

func (r *partReader) progress() { r.held = 0 }

// content is what a cell or a shared string holds.
type content struct {
	// stored is the text of <v>, and inline that of each <t>. Some writers give a cell both.
	stored, inline string
	hasFormula     bool
}

// content reads the element that was just opened. It leaves out formulas and phonetic hints.
func (r *partReader) content(element string) (c content, err error) {
	var stored, inline []byte
	within, inHint := "", false
	for {
		token, err := r.RawToken()
		switch t := token.(type) {
		case xml.StartElement:
			within = t.Name.Local
			if within == element || within == "row" {
				return c, fault.Damaged("a <%s> is still open at byte %d of its XML", element, r.InputOffset())
			}
			c.hasFormula = c.hasFormula || within == "f"
			inHint = inHint || within == "rPh"
		case xml.CharData:
			if within == "v" {
				stored = append(stored, t...)
			} else if within == "t" && !inHint {
				inline = append(inline, t...)
			}
		case xml.EndElement:
			within, inHint = "", inHint && t.Name.Local != "rPh"
			if t.Name.Local == element {
				c.stored, c.inline = unescape(string(stored)), unescape(string(inline))
				return c, nil
			}
		case nil:
			return c, fault.Decoding(err)
		}
	}
}

func isStart(token xml.Token, name string) bool {
	start, ok := token.(xml.StartElement)
	return ok && start.Name.Local == name
}

func isEnd(token xml.Token, name string) bool {
	end, ok := token.(xml.EndElement)
	return ok && end.Name.Local == name
}

var escaped = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_x00[0-9A-Fa-f]{2}_`) })

// unescape undoes Excel's spelling of control characters, such as _x000D_.
func unescape(content string) string {
	if !strings.Contains(content, "_x00") {
		return content
	}
	return escaped().ReplaceAllStringFunc(content, func(match string) string {
		c, _ := strconv.ParseUint(match[2:6], 16, 16)
		return string(rune(c))
	})
}
