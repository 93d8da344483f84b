package text

import (
	"fmt"
	"slices"
	"strings"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/format"
)

// A Row is one of the first rows of a sheet or delimited file, with its cells trimmed.
type Row []string

// Filled returns the number of cells that are not empty.
func (r Row) Filled() (n int) {
	for _, text := range r {
		if text != "" {
			n++
		}
	}
	return n
}

// Extent returns the number of cells up to the last that is not empty.
func (r Row) Extent() int {
	n := len(r)
	for n > 0 && r[n-1] == "" {
		n--
	}
	return n
}

// Values returns the number of cells that look like numbers or dates.
func (r Row) Values() (n int) {
	for _, text := range r {
		if isValue(text) {
			n++
		}
	}
	return n
}

// isValue reports whether a cell looks like a number or a date, which a column's name rarely does.
func isValue(text string) bool {
	_, isDate := cell.ISO([]byte(text))
	return isDate || strings.ContainsAny(text, "0123456789") && strings.Trim(text, "0123456789+-.,/: ") == ""
}

// Commonest returns the size that most rows have, the larger in a tie, and how many have it. Blank rows do not count.
func Commonest(rows []Row, size func(Row) int) (commonest, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		if n := size(row); row.Filled() > 0 {
			counts[n]++
			if counts[n] > count || counts[n] == count && n > commonest {
				commonest, count = n, counts[n]
			}
		}
	}
	return commonest, count
}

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
		if !short && !strings.HasPrefix(row[0], "#") {
			return false
		}
	}
	hasValues := slices.ContainsFunc(body, func(r Row) bool { return r.Values() > 0 })
	return setApart || hasValues || strings.HasPrefix(title[0][0], "#") ||
		header.Extent() > 2 && header.Extent() == width
}

// WarnOfHeader tells the user of rows above the header that are left out, and of a header that looks like data.
func WarnOfHeader(file format.File, above []Row, header Row) {
	if slices.ContainsFunc(above, func(r Row) bool { return r.Filled() > 0 }) {
		file.Env.Notes.Add(
			"a title above the header is left out. ReadOptions(skip_rows=...) says where the table starts. This is in",
			file.Path)
	}
	if header.Filled() > 0 && header.Values() == header.Filled() {
		file.Env.Notes.Add(
			"the first row is read as the header, though it looks like data. "+
				"ReadOptions(has_header=False) keeps it as a row. This is in",
			file.Path)
	}
}

// UniqueNames names empty headers by their position, and numbers repeated ones.
func UniqueNames(header []string) []string {
	names := make([]string, len(header))
	taken := map[string]int{}
	given := map[string]bool{}
	for _, name := range header {
		given[name] = true
	}
	for i, name := range header {
		original := name != ""
		if !original {
			name = fmt.Sprint("column_", i+1)
		}
		// A name that is made up must not take one that comes later in the header.
		for names[i] = name; taken[names[i]] > 0 || given[names[i]] && !original; original = false {
			taken[name] = max(taken[name], 1) + 1
			names[i] = fmt.Sprint(name, "_", taken[name])
		}
		taken[names[i]] = max(taken[names[i]], 1)
	}
	return names
}
