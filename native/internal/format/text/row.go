package text

import (
	"slices"
	"strings"

	"basalticred/native/internal/cell"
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

// Resembles reports whether r has a value where model has one, or nothing in all of those places.
func (r Row) Resembles(model Row) bool {
	differs := false
	for col, text := range model {
		if isValue(text) && isValue(r.at(col)) {
			return true
		}
		differs = differs || isValue(text) && !IsBlank(r.at(col))
	}
	return !differs
}

func (r Row) at(col int) string {
	if col < len(r) {
		return r[col]
	}
	return ""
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

func withoutBlanks(rows []Row) []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.Filled() == 0 })
}

// isValue reports whether a cell looks like a number or a date, which a column's name rarely does.
func isValue(text string) bool {
	_, isDate := cell.ISO([]byte(text))
	return isDate || strings.ContainsAny(text, "0123456789") && strings.Trim(text, "0123456789+-.,/: ") == ""
}

// IsBlank reports whether a cell is empty or one of the usual words for null.
func IsBlank(text string) bool { return new(cell.Locale).IsNull([]byte(text)) }

// A look is a rough kind of cell, which is enough to tell names from data before any type is known.
type look int

const (
	likeNothing look = iota
	likeWord
	likeNumber
	likeDate // or a time, or a range
	likeBool
	likeEmail
	likeCode // such as A-1042, or a UUID
	looks
)

func lookOf(text string) look {
	bare := strings.Trim(text, "$€£¥₹%() ")
	_, isFloat := cell.Float([]byte(bare))
	_, domain, _ := strings.Cut(text, "@")
	digits := 0
	for _, c := range []byte(text) {
		if c-'0' <= 9 {
			digits++
		}
	}

	switch {
	case IsBlank(text):
		return likeNothing
	case isFloat && digits > 0:
		return likeNumber
	case isValue(bare) && strings.ContainsAny(strings.Trim(bare, "-"), "-/:"):
		return likeDate
	case isValue(bare):
		return likeNumber
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return likeBool
	case strings.Contains(domain, "."):
		return likeEmail
	case digits >= 3 && 3*digits >= len(text):
		return likeCode
	}
	return likeWord
}

// columnLook returns the look that two thirds of a column's filled cells have, and
// their number. That is 0 if the column is empty or mixed.
func columnLook(rows []Row, col int) (look, int) {
	var counts [looks]int
	for _, row := range rows {
		counts[lookOf(row.at(col))]++
	}
	filled := len(rows) - counts[likeNothing]
	for l := likeWord; l < looks; l++ {
		if counts[l] > 0 && 3*counts[l] >= 2*filled {
			return l, counts[l]
		}
	}
	return likeNothing, 0
}
