package pipeline

import (
	"encoding/json"
	"regexp"
	"slices"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/cell"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/input"
)

// A reading says how a delivery was read. Its unreadable cells are in trash as bare text, and without this a replay
// could not tell whether 1.234 is a thousand or one.
type reading struct {
	// Digest is of the columns and options. Unless they change, nothing reads better the next time.
	Digest string `json:"digest"`
	// Inferred is what its reader found out about the file.
	Inferred json.RawMessage `json:"inferred,omitempty"`
	// Rendered names the columns that the file had as typed values, so that their text is our own.
	Rendered []string `json:"rendered,omitempty"`
	// Marks holds, by their names, the columns whose numbers had other marks than the options gave.
	Marks map[string]marks `json:"marks,omitempty"`
}

// marks are those within the numbers of a column, as in cell.Locale.
type marks struct {
	Comma  bool   `json:"comma,omitempty"`
	Groups string `json:"groups,omitempty"`
	// IsFixed is set if they are the format's own, as in JSON. Otherwise they were inferred, and yield to an option.
	IsFixed bool `json:"is_fixed,omitempty"`
}

func marksOf(l cell.Locale) marks { return marks{l.Comma, l.Groups, l.Given} }

func (d *design) readingDigest() string { return catalog.Digest(d.Schema, d.Read) }

// readingOf describes a delivery that has been read to its end.
func (d *design) readingOf(t *input.Table) *reading {
	r := &reading{Digest: d.readingDigest(), Inferred: t.Inferred(), Marks: map[string]marks{}}
	given := marksOf(text.LocaleOf(d.Read))
	for col, field := range d.fields {
		switch spelling := t.Spelling(col); {
		case t.IsRendered(col):
			r.Rendered = append(r.Rendered, field.Name)
		case spelling.Declared && marksOf(spelling.Locale) != given:
			r.Marks[field.Name] = marksOf(spelling.Locale)
		}
	}
	return r
}

// localeOf returns how to read the raw text of a column again, given the locale of today's options.
func (r *reading) localeOf(name string, today cell.Locale) cell.Locale {
	if slices.Contains(r.Rendered, name) {
		return cell.Locale{}
	}
	if own, has := r.Marks[name]; has && (own.IsFixed || !today.Given) {
		today.Comma, today.Groups, today.Given = own.Comma, own.Groups, true
	}
	return today
}

// twoFaced is a number whose mark may be a decimal one or one between groups.
var twoFaced = regexp.MustCompile(`\d[.,]\d{3}(\D|$)`)

// needsItsFile reports whether a line on its own might give other numbers than it would have given in its file.
func (r *reading) needsItsFile(line string, today cell.Locale) bool {
	for _, own := range r.Marks {
		if !own.IsFixed && !today.Given {
			return twoFaced.MatchString(line)
		}
	}
	return false
}
