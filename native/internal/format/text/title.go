package text

import (
	"slices"
	"strings"
)

// A title is at most this many rows.
const maxTitleRows = 20

// FindHeader returns the index of the header among the first rows, or len(rows) if all are blank.
// It is the first row that is not blank, unless there are clear signs that a title comes before it.
func FindHeader(rows []Row) int {
	first := slices.IndexFunc(rows, func(r Row) bool { return r.Filled() > 0 })
	if first < 0 {
		return len(rows)
	}
	for at := first + 1; at < min(len(rows), first+maxTitleRows); at++ {
		if rows[at].Filled() > 0 && isTitle(rows[first:at], rows[at], rows[at+1:]) {
			return at
		}
	}
	return first
}

func isTitle(title []Row, header Row, body []Row) bool {
	width, _ := Commonest(body, Row.Extent)
	setApart := title[len(title)-1].Filled() == 0
	if header.Filled() < 2 || header.Extent() < width || isValue(header[0]) || !setApart && header.Values() > 0 {
		return false
	}
	for _, row := range title {
		short := row.Extent() <= header.Extent()/2 || setApart && row.Extent() < header.Extent()
		if !short && !isComment(row) {
			return false
		}
	}

	hasValues := slices.ContainsFunc(body, func(r Row) bool { return r.Values() > 0 })
	standsOut := setApart || hasValues || isComment(title[0]) || header.Extent() > 2 && header.Extent() == width
	return standsOut && !holdsTable(title, len(withoutBlanks(body)))
}

// isComment is false for a row that starts with a number such as #1001, or with #N/A.
func isComment(r Row) bool {
	rest, marked := strings.CutPrefix(r.at(0), "#")
	return marked && strings.TrimLeft(rest, "0123456789") == rest && !IsBlank(r[0])
}

// holdsTable reports whether a table starts at any row of what might be a title.
// below counts the rows under what would then be the header.
func holdsTable(title []Row, below int) bool {
	isLabelled := func(r Row) bool { return strings.HasSuffix(r[0], ":") } // As in "Account:,1234".
	rows := slices.DeleteFunc(withoutBlanks(title), isLabelled)
	for len(rows) > 0 && isComment(rows[0]) {
		rows = rows[1:]
	}
	rows = splitOtherwise(rows)

	for i, header := range rows {
		data := rows[i+1:]
		if wider := slices.IndexFunc(data, func(r Row) bool { return r.Extent() > header.Extent() }); wider >= 0 {
			data = data[:wider]
		}
		if len(data) > 0 && isTable(header, data, below) {
			return true
		}
	}
	return false
}

// splitOtherwise divides rows of one cell that all have a separator equally often, as
// a table has that is delimited otherwise than the one below it.
func splitOtherwise(rows []Row) []Row {
	for _, separator := range []string{"\t", ";", ",", "|"} {
		var split []Row
		for _, row := range rows {
			cells := Row(strings.Split(row[0], separator))
			isProse := strings.Contains(row[0], separator+" ")
			if row.Extent() > 1 || len(cells) == 1 || isProse || split != nil && len(cells) != len(split[0]) {
				break
			}
			split = append(split, cells)
		}
		if len(split) == len(rows) {
			return split
		}
	}
	return rows
}

// isTable tells a table from lines of prose and from a list of labels and facts: the cells of
// its columns look alike. It takes fewer rows to show that if fewer still would be read instead.
func isTable(header Row, data []Row, below int) bool {
	width := header.Extent()
	enough := 3
	switch {
	case below == 0 && width > 1:
		enough = 1
	case below < len(data) || width > 2:
		enough = 2
	}

	words := 0
	for col := range width {
		switch l, n := columnLook(data, col); {
		case l == likeWord && n >= enough:
			words++
		case l > likeWord && (n >= enough || col == 0 && width > 1): // No label is a number or a date.
			return true
		}
	}

	// Words throughout could as well be a title, unless there are too many or nothing follows.
	switch {
	case words < width || header.Values() > 0:
		return false
	case width == 1:
		return below == 0 || len(data) >= 8 && below < len(data)
	}
	return width > 2 || below < len(data) || len(data) >= 5
}
