package xlsx

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// A workbook is what is needed to read one sheet's cells.
type workbook struct {
	format.File
	archive   *zip.Reader
	sheet     string // its path in the archive
	epoch1904 bool
	styles    []display
	strings   []string
}

// A display is what a cell's number format makes of a number.
type display int

const (
	asNumber display = iota
	asDate
	asTimestamp
	asClock
)

func openWorkbook(file format.File) (*workbook, error) {
	archive, err := zip.NewReader(file, file.Size)
	if err != nil {
		return nil, fault.Damaged("it is not a zip archive, as a workbook must be. An old .xls or a password-protected workbook looks like this too")
	}
	w := &workbook{File: file, archive: archive}
	var book struct {
		Properties struct {
			Date1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := cmp.Or(w.decode("xl/workbook.xml", &book), w.decode("xl/_rels/workbook.xml.rels", &links)); err != nil {
		return nil, err
	}
	w.epoch1904 = book.Properties.Date1904 == "1" || book.Properties.Date1904 == "true"
	var names []string
	for _, sheet := range book.Sheets {
		names = append(names, sheet.Name)
	}
	index := file.Env.Options.SheetIndex
	if name := file.Env.Options.SheetName; name != "" {
		index = slices.Index(names, name)
	}
	if index < 0 || index >= len(names) {
		return nil, fault.New(fault.Value, "it has no such sheet. Its sheets are: %s", strings.Join(names, ", "))
	}
	for _, link := range links.All {
		target, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			target = path.Join("xl", target)
		}
		switch {
		case link.ID == book.Sheets[index].ID:
			w.sheet = target
		case path.Base(link.Type) == "styles":
			err = w.readStyles(target)
		case path.Base(link.Type) == "sharedStrings":
			err = w.readStrings(target)
		}
		if err != nil {
			return nil, err
		}
	}
	return w, nil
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

// A partReader decodes XML. It bounds how much is read between two calls of progress, as that is what is held in memory.
type partReader struct {
	*xml.Decoder
	env  *format.Env
	part io.Reader
	held int64
}

func (r *partReader) Read(dst []byte) (int, error) {
	n, err := r.part.Read(dst)
	if r.held += int64(n); r.held > r.env.Limit()/2 {
		return 0, fault.TooBig("one part of the workbook", 2*r.held)
	}
	return n, cmp.Or(r.env.Err(), err)
}

func (r *partReader) progress() { r.held = 0 }

func (w *workbook) decode(name string, into any) error {
	r, err := w.open(name)
	if err != nil {
		return err
	}
	return r.Decode(into)
}

func (w *workbook) readStyles(name string) error {
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []numberFormat `xml:"numFmts>numFmt"`
		Cells  []numberFormat `xml:"cellXfs>xf"`
	}
	err := w.decode(name, &styles)
	custom := map[int]display{}
	for _, f := range styles.Custom {
		custom[f.ID] = displayOf(f.Code)
	}
	for _, f := range styles.Cells {
		shown, ok := custom[f.ID]
		if !ok {
			shown = builtInDisplay(f.ID)
		}
		w.styles = append(w.styles, shown)
	}
	return err
}

func builtInDisplay(id int) display {
	switch {
	case id >= 14 && id <= 17 || id >= 27 && id <= 31 || id == 36 || id >= 50 && id <= 58:
		return asDate
	case id >= 18 && id <= 21 || id >= 32 && id <= 35 || id >= 45 && id <= 47:
		return asClock
	case id == 22:
		return asTimestamp
	}
	return asNumber
}

// decoration matches the parts of a number format that are shown as they are, and colours and locales.
var decoration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]|\[magenta\]|general`)
})

func displayOf(code string) display {
	code = decoration().ReplaceAllString(strings.ToLower(code), "")
	switch clock := strings.ContainsAny(code, "hs"); {
	case clock && strings.ContainsAny(code, "dy"):
		return asTimestamp
	case clock:
		return asClock
	case strings.ContainsAny(code, "dmy"):
		return asDate
	}
	return asNumber
}

func (w *workbook) readStrings(name string) error {
	r, err := w.open(name)
	for err == nil {
		var token xml.Token
		if token, err = r.RawToken(); isStart(token, "si") {
			var content string
			content, err = r.content("si")
			w.strings = append(w.strings, content)
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}

func isStart(token xml.Token, name string) bool {
	start, ok := token.(xml.StartElement)
	return ok && start.Name.Local == name
}

// content returns the value or text within the element that was just opened. It leaves out formulas and phonetic hints.
func (r *partReader) content(element string) (string, error) {
	var out []byte
	inValue, inHint := false, false
	for {
		token, err := r.RawToken()
		switch t := token.(type) {
		case xml.StartElement:
			inValue, inHint = t.Name.Local == "v" || t.Name.Local == "t", inHint || t.Name.Local == "rPh"
		case xml.CharData:
			if inValue && !inHint {
				out = append(out, t...)
			}
		case xml.EndElement:
			if inValue, inHint = false, inHint && t.Name.Local != "rPh"; t.Name.Local == element {
				return unescape(string(out)), nil
			}
		case nil:
			return "", unexpected(err)
		}
	}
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
