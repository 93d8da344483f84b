package xlsx

import (
	"encoding/xml"
	"io"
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
	current, column := &row{}, -1
	for {
		token, err := s.RawToken()
		switch t := token.(type) {
		case nil:
			return nil, unexpected(err)
		case xml.EndElement:
			if t.Name.Local == "sheetData" {
				_, err = io.Copy(io.Discard, s.part) // The archive's checksum is verified at the end.
				return nil, err
			}
			s.progress()
			if t.Name.Local == "row" && len(current.values) > 0 {
				return current, nil
			}
		case xml.StartElement:
			if t.Name.Local == "row" {
				number, _ := strconv.Atoi(attribute(t, "r"))
				s.latest = max(number, s.latest+1)
				current.number, column = s.latest, -1
			}
			if t.Name.Local != "c" {
				continue
			}
			column = max(column+1, columnOf(attribute(t, "r")))
			if column >= maxColumns {
				return nil, fault.Damaged("row %d has a cell past the last column", s.latest)
			}
			content, err := s.content("c")
			if err != nil {
				return nil, err
			}
			if v := s.valueOf(t, content); v.text != "" {
				v.column = column
				current.values = append(current.values, v)
			}
		}
	}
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
