package xlsx

import (
	"encoding/xml"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/records"
	"basalticred/native/internal/format/text"
)

// A value is a cell that is not empty, with dates in ISO 8601.
type value struct {
	column int
	kind   records.Kind
	text   string
	// isError is set for such as #DIV/0!, which text then has.
	isError bool
}

type row struct {
	number int // from 1
	values []value
}

// cells returns the row's text, by the sheet's column.
func (r *row) cells() text.Row {
	cells := make(text.Row, r.values[len(r.values)-1].column+1)
	for _, v := range r.values {
		cells[v.column] = strings.TrimSpace(v.text)
	}
	return cells
}

// A sheet is one pass over the rows.
type sheet struct {
	*workbook
	*partReader
	latest int
	// uncomputed is set once a formula without a stored result has been passed.
	uncomputed bool
}

func (w *workbook) rows(t tab) (*sheet, error) {
	r, err := w.open(t.link.Target)
	return &sheet{workbook: w, partReader: r}, err
}

// Excel's own limit.
const maxColumns = 16384

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// next returns the next row that is not blank, or nil at the end.
func (s *sheet) next() (*row, error) {
	for {
		token, err := s.RawToken()
		s.progress()
		switch {
		case token == nil:
			return nil, fault.Decoding(err)
		case isEnd(token, "sheetData") || isEnd(token, "worksheet") && s.latest == 0:
			_, err = io.Copy(io.Discard, s.part) // The archive's checksum is verified at the end.
			return nil, fault.Decoding(err)
		case isStart(token, "c") || isEnd(token, "row"):
			return nil, fault.Damaged("the row after row %d is never opened", s.latest)
		case isStart(token, "row"):
			number, _ := strconv.Atoi(attribute(token.(xml.StartElement), "r"))
			s.latest = max(number, s.latest+1)
			values, err := s.cells()
			if err != nil {
				return nil, err
			}
			if len(values) > 0 {
				return &row{s.latest, values}, s.putInOrder(values)
			}
		}
	}
}

// cells returns the values of the row that was just opened.
func (s *sheet) cells() (values []value, err error) {
	for column := -1; ; {
		token, err := s.RawToken()
		switch {
		case token == nil:
			return nil, fault.Decoding(err)
		case isEnd(token, "row"):
			return values, nil
		case isStart(token, "row") || isEnd(token, "sheetData") || isEnd(token, "c"):
			return nil, fault.Damaged("the tags of row %d do not pair up", s.latest)
		case !isStart(token, "c"):
			continue
		}
		c := token.(xml.StartElement)
		column++
		if stated := columnOf(attribute(c, "r")); stated >= 0 {
			column = stated
		}
		if column >= maxColumns || len(values) == maxColumns {
			return nil, fault.Damaged("row %d has a cell past the last column", s.latest)
		}

		held, err := s.content("c")
		if err != nil {
			return nil, err
		}
		v, err := s.valueOf(c, held)
		switch {
		case err != nil:
			return nil, err
		case v.text != "":
			v.column = column
			values = append(values, v)
		case held.hasFormula && held.stored == "" && attribute(c, "t") != "str":
			s.uncomputed = true
		}
	}
}

// putInOrder sorts a row's values by column, as not every writer does.
func (s *sheet) putInOrder(values []value) error {
	slices.SortFunc(values, func(a, b value) int { return a.column - b.column })
	for i, v := range values[1:] {
		if v.column == values[i].column {
			return fault.Damaged("row %d has two cells in column %d", s.latest, v.column+1)
		}
	}
	return nil
}

// columnOf returns the column of a reference such as AB12, or -1.
func columnOf(reference string) int {
	column := 0
	for _, c := range reference {
		if c < 'A' || c > 'Z' || column > maxColumns {
			break
		}
		column = column*26 + int(c-'A') + 1
	}
	return column - 1
}

// reference spells a cell's place, as in AB12.
func reference(column, row int) string {
	letters := ""
	for n := column + 1; n > 0; n = (n - 1) / 26 {
		letters = string(rune('A'+(n-1)%26)) + letters
	}
	return letters + strconv.Itoa(row)
}

// valueOf returns the value of the cell that c opened. Its text is empty if it has none.
func (s *sheet) valueOf(c xml.StartElement, held content) (value, error) {
	switch kind := attribute(c, "t"); {
	case held.stored == "" || kind == "inlineStr" && held.inline != "":
		return value{kind: records.String, text: held.inline}, nil
	case kind == "s":
		i, err := strconv.Atoi(held.stored)
		if err != nil || i < 0 || i >= len(s.strings) {
			return value{}, fault.Damaged("row %d refers to a string that is not there", s.latest)
		}
		return value{kind: records.String, text: s.strings[i]}, nil
	case kind == "b":
		return value{kind: records.Bare, text: strconv.FormatBool(held.stored == "1" || held.stored == "true")}, nil
	case kind != "" && kind != "n":
		return value{kind: records.String, text: held.stored, isError: kind == "e"}, nil
	}

	shown := asNumber
	if style, _ := strconv.Atoi(attribute(c, "s")); uint(style) < uint(len(s.styles)) {
		shown = s.styles[style]
	}
	return s.number(held.stored, shown), nil
}

// number returns what a stored number stands for.
func (s *sheet) number(stored string, shown display) value {
	switch serial, ok := cell.Float([]byte(stored)); {
	case !ok:
		return value{kind: records.String, text: stored}
	case shown == asElapsed && math.Abs(serial) < lastSerial:
		return value{kind: records.Elapsed, text: elapsed(serial)}
	case shown != asNumber && serial >= 0 && serial < lastSerial:
		return value{kind: records.String, text: s.moment(serial, shown)}
	}
	return value{kind: records.Bare, text: stored}
}
