package xlsx

import (
	"encoding/xml"
	"io"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// A workbook is what is needed to read the cells of its sheets.
type workbook struct {
	*archive
	tabs      []tab
	epoch1904 bool
	styles    []display
	strings   []string
}

// A tab is a sheet of any kind, as the workbook lists it.
type tab struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	link  link
}

func (t tab) hidden() bool { return t.State == "hidden" || t.State == "veryHidden" }

// hasCells is false for a chart or a dialog.
func (t tab) hasCells() bool { return t.link.Kind != "chartsheet" && t.link.Kind != "dialogsheet" }

func openWorkbook(file format.File) (*workbook, error) {
	a, err := openArchive(file)
	if err != nil {
		return nil, err
	}
	main := a.mainPart()
	if err := a.checkKind(main); err != nil {
		return nil, err
	}

	var book struct {
		Properties struct {
			Date1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Tabs []tab `xml:"sheets>sheet"`
	}
	if err := a.decode(main, &book); err != nil {
		return nil, err
	}
	w := &workbook{archive: a, tabs: book.Tabs}
	w.epoch1904 = book.Properties.Date1904 == "1" || book.Properties.Date1904 == "true"
	return w, w.followLinks(main)
}

// followLinks finds the part of each tab, and reads the parts that all sheets share.
func (w *workbook) followLinks(main string) error {
	links, err := w.links(main)
	byID := map[string]link{}
	for _, l := range links {
		byID[l.ID] = l
		switch {
		case err != nil:
		case l.Kind == "styles":
			err = w.readStyles(l.Target)
		case l.Kind == "sharedStrings":
			err = w.readStrings(l.Target)
		}
	}

	for i := range w.tabs {
		w.tabs[i].link = byID[w.tabs[i].ID]
	}
	return err
}

func (w *workbook) readStrings(name string) error {
	r, err := w.open(name)
	for err == nil {
		var token xml.Token
		token, err = r.RawToken()
		if isStart(token, "si") {
			var c content
			c, err = r.content("si")
			w.strings = append(w.strings, c.inline)
		}
	}
	if err == io.EOF {
		return nil
	}
	return fault.Decoding(err)
}
