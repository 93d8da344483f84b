package text

import (
	"fmt"
	"slices"
	"strconv"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// HeaderWarnings returns what the user should know of taking rows[at] for the header.
// Each is to be followed by the file's name. What the options say is not doubted.
func HeaderWarnings(options format.Options, rows []Row, at int) (warnings []string) {
	header, body := rows[at], withoutBlanks(rows[at+1:])
	if len(withoutBlanks(rows[:at])) > 0 {
		warnings = append(warnings,
			"a title above the header is left out. "+fault.Option("skip_rows", "")+
				" says where the table starts. This is in")
	}

	switch {
	case options.SkipRows == nil && len(body) > 0 && isSecondHeader(header, body[0], body[1:]):
		warnings = append(warnings, "the header seems to have a second row, which is read as data. "+
			fault.Option("skip_rows", "")+" makes that row the header. This is in")
	case options.HasHeader == nil && looksLikeData(header, body):
		warnings = append(warnings, "the first row is read as the header, though it looks like data. "+
			fault.Option("has_header", "False")+" keeps it as a row. This is in")
	}
	return warnings
}

// isSecondHeader reports whether a row has nothing but names, and has them above numbers or dates.
// It takes two such names, unless the header has the gaps or repeats that merged cells leave.
func isSecondHeader(header, second Row, body []Row) bool {
	if second.Values() > 0 || second.Filled() < 2 || slices.Equal(header, second) {
		return false
	}
	names := map[string]bool{}
	merged := false
	for col, name := range second {
		merged = merged || col > 0 && name != "" && (header.at(col) == "" || header.at(col) == header.at(col-1))
		if l, _ := columnLook(body, col); l == likeNumber || l == likeDate {
			if lookOf(name) == likeWord {
				names[name] = true
			} else if name != "" {
				return false
			}
		}
	}
	return merged && len(names) > 0 || len(names) > 1 && len(body) > 1
}

// looksLikeData reports whether a header's cells are like those below them. A word above numbers
// speaks against that, and only the first column can outweigh it, as that is where ids are.
func looksLikeData(header Row, body []Row) bool {
	if header.Values() == header.Filled() {
		return header.Filled() > 0
	}
	body = slices.DeleteFunc(slices.Clone(body), func(r Row) bool { return slices.Equal(r, header) })
	if len(body) == 0 {
		return isValue(header[0])
	}

	alike, unlike, firstIsAlike := 0, 0, false
	for col, name := range header {
		own := lookOf(name)
		switch below, _ := columnLook(body, col); {
		case own == likeNothing || below == likeNothing:
		case own == likeNumber && isLabel(header, col, body):
		case own == below && (own != likeWord || recurs(name, body, col)):
			alike++
			firstIsAlike = firstIsAlike || col == 0
		case below != likeWord:
			unlike++
		}
	}
	return alike > 0 && unlike == 0 || firstIsAlike && alike >= unlike
}

// recurs reports whether a column has the word several times, as it would a category.
func recurs(word string, body []Row, col int) bool {
	n := 0
	for _, row := range body {
		if row.at(col) == word {
			n++
		}
	}
	return n > 1 && len(word) > 1
}

// isLabel reports whether a number in the header is one that columns are named by:
// a year above what are not years, or one of 1, 2, 3 and so on to the end of the row.
func isLabel(header Row, col int, body []Row) bool {
	number := func(r Row, col int) int {
		n, err := strconv.Atoi(r.at(col))
		if err != nil {
			return -1
		}
		return n
	}
	isYear := func(r Row, col int) bool { return number(r, col) >= 1900 && number(r, col) <= 2100 }

	if col > 0 && isYear(header, col) {
		return slices.ContainsFunc(body, func(r Row) bool { return !isYear(r, col) && !IsBlank(r.at(col)) })
	}

	start := slices.IndexFunc(header, isValue)
	if start <= 0 || len(header)-start < 3 || uint(number(header, start)) > 1 {
		return false
	}
	for i := start + 1; i < len(header); i++ {
		if number(header, i) != number(header, i-1)+1 {
			return false
		}
	}
	return true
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
