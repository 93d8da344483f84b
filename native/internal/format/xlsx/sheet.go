package xlsx

import (
	"encoding/xml"
	"io"
	"slices"
	"strconv"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/records"
)

// A value is a cell that is not empty, with dates in ISO 8601.
type value struct {
	column int
	kind   records.Kind
	text   string
}

type row struct {
	number int // from 1
	values []value
}

// A sheet is one pass over the rows.
type sheet struct {
	*workbook
	*partReader
	latest int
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
			return nil, unexpected(err)
		case isEnd(token, "sheetData"):
			_, err = io.Copy(io.Discard, s.part) // The archive's checksum is verified at the end.
			return nil, err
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
			return nil, unexpected(err)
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
		content, hasFormula, err := s.content("c")
		if err != nil {
			return nil, err
		}
		if hasFormula && content == "" && attribute(c, "t") != "str" {
			s.Env.Notes.Add("formulas without a stored result are read as null. "+
				"Save the workbook in a spreadsheet program to compute them", s.Path)
		}
		if v := s.valueOf(c, content); v.text != "" {
			v.column = column
			values = append(values, v)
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

func (s *sheet) valueOf(c xml.StartElement, content string) value {
	switch kind := attribute(c, "t"); {
	case content == "":
		return value{}
	case kind == "s":
		i, err := strconv.Atoi(content)
		if err != nil || i < 0 || i >= len(s.strings) {
			panic(fault.Damaged("row %d refers to a string that is not there", s.latest))
		}
		return value{kind: records.String, text: s.strings[i]}
	case kind == "b":
		return value{kind: records.Bare, text: strconv.FormatBool(content == "1" || content == "true")}
	case kind != "" && kind != "n":
		return value{kind: records.String, text: content}
	}
	style, _ := strconv.Atoi(attribute(c, "s"))
	serial, ok := cell.Float([]byte(content))
	if !ok {
		return value{kind: records.String, text: content}
	}
	if uint(style) < uint(len(s.styles)) && s.styles[style] != asNumber && serial >= 0 && serial < lastSerial {
		return value{kind: records.String, text: s.moment(serial, s.styles[style])}
	}
	return value{kind: records.Bare, text: content}
}
