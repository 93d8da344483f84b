package xlsx

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"io"
	"path"
	"slices"
	"strings"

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

func openWorkbook(file format.File) (*workbook, error) {
	archive, err := zip.NewReader(file, file.Size)
	if err != nil {
		return nil, fault.Damaged(
			"it is not a zip archive, as a workbook must be. " +
				"An old .xls or a password-protected workbook looks like this too")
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
	index := 0
	if given := file.Env.Options.SheetIndex; given != nil {
		index = *given
	}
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

func (w *workbook) decode(name string, into any) error {
	r, err := w.open(name)
	if err != nil {
		return err
	}
	return r.Decode(into)
}

func (w *workbook) readStrings(name string) error {
	r, err := w.open(name)
	for err == nil {
		var token xml.Token
		token, err = r.RawToken()
		if isStart(token, "si") {
			var content string
			content, _, err = r.content("si")
			w.strings = append(w.strings, content)
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}
