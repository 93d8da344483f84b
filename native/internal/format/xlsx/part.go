package xlsx

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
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
func (w *workbook) open(name string) (*partReader, error) {
	i := slices.IndexFunc(w.archive.File, func(f *zip.File) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		return nil, fault.Damaged("it has no part %q, as a workbook must", name)
	}
	part, err := w.archive.File[i].Open()
	if err != nil {
		return nil, err
	}
	r := &partReader{env: w.Env, part: format.Bounded(part, w.Size)}
	r.Decoder = xml.NewDecoder(r)
	return r, nil
}

func (r *partReader) Read(dst []byte) (int, error) {
	n, err := r.part.Read(dst)
	r.held += int64(n)
	if r.held > r.env.Limit()/2 {
		return 0, fault.TooBig("one part of the workbook", 2*r.held)
	}
	return n, cmp.Or(r.env.Err(), err)
}

func (r *partReader) progress() { r.held = 0 }

// content returns the value or text within the element that was just opened. It leaves out formulas and phonetic hints.
func (r *partReader) content(element string) (text string, hasFormula bool, err error) {
	var out []byte
	inValue, inHint := false, false
	for {
		token, err := r.RawToken()
		switch t := token.(type) {
		case xml.StartElement:
			if t.Name.Local == element || t.Name.Local == "row" {
				return "", false, fault.Damaged("a <%s> is still open at byte %d of its XML", element, r.InputOffset())
			}
			hasFormula = hasFormula || t.Name.Local == "f"
			inValue = t.Name.Local == "v" || t.Name.Local == "t"
			inHint = inHint || t.Name.Local == "rPh"
		case xml.CharData:
			if inValue && !inHint {
				out = append(out, t...)
			}
		case xml.EndElement:
			inValue, inHint = false, inHint && t.Name.Local != "rPh"
			if t.Name.Local == element {
				return unescape(string(out)), hasFormula, nil
			}
		case nil:
			return "", false, unexpected(err)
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

func unexpected(err error) error {
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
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
