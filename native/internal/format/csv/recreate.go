package csv

import (
	"cmp"
	"encoding/json"

	"basalticred/native/internal/format"
)

// Recreate is for reading a line of a file again, on its own. Given what was inferred of that file, it returns a
// header with its names, and options that name its dialect in full. ok is false for another format.
func Recreate(inferred json.RawMessage, options format.Options) (header string, pinned format.Options, ok bool) {
	var known inference
	if json.Unmarshal(inferred, &known) != nil || len(known.Shape.Names) == 0 {
		return "", options, false
	}

	options.HasHeader, options.SkipRows = new(true), new(0)
	options.Delimiter = cmp.Or(options.Delimiter, optionOf(known.Shape.Delimiter))
	options.Quote = cmp.Or(options.Quote, new(optionOf(known.Shape.Quote)))
	options.Escape = cmp.Or(options.Escape, optionOf(known.Shape.Escape))

	d := newDialect(markOf(options.Delimiter), options, nil)
	var line []byte
	for _, name := range known.Shape.Names {
		line = append(d.appendName(line, name), d.Delimiter)
	}
	line[len(line)-1] = '\n'
	return string(line), options, true
}

// optionOf is the inverse of markOf.
func optionOf(mark byte) string {
	if mark == none {
		return ""
	}
	return string([]byte{mark})
}

// appendName appends a cell that is read as name, if the dialect has a quote or an escape to write that with.
func (d *dialect) appendName(dst []byte, name string) []byte {
	quote := optionOf(d.Quote)
	dst = append(dst, quote...)
	for _, c := range []byte(name) {
		if d.isQuote(c) {
			dst = append(dst, c)
		} else if d.Escape != none && d.needsEscape(c) {
			dst = append(dst, d.Escape)
		}
		dst = append(dst, c)
	}
	return append(dst, quote...)
}
