package csv

import (
	"encoding/json"
	"strings"

	"basalticred/native/internal/format"
)

// Recreate is for reading a line of a file again, on its own. Given what was inferred of that file, it returns its
// header, and the options with all that they leave open of its dialect filled in. ok is false for another format.
func Recreate(inferred json.RawMessage, options format.Options) (header string, pinned format.Options, ok bool) {
	var known inference
	if json.Unmarshal(inferred, &known) != nil || len(known.Shape.Names) == 0 {
		return "", options, false
	}
	mark := func(c byte) string { return strings.TrimLeft(string(rune(c)), "\x00") }
	if options.HasHeader, options.SkipRows = new(true), new(0); options.Delimiter == "" {
		options.Delimiter = mark(known.Shape.Delimiter)
	}
	if options.Quote == nil {
		options.Quote = new(mark(known.Shape.Quote))
	}
	if options.Escape == "" {
		options.Escape = mark(known.Shape.Escape)
	}

	names, quote := known.Shape.Names, *options.Quote
	for i := 0; i < len(names) && quote != ""; i++ {
		names[i] = quote + strings.ReplaceAll(names[i], quote, quote+quote) + quote
	}
	return strings.Join(names, options.Delimiter) + "\n", options, true
}
