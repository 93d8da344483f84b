package rule

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"basalticred/native/internal/fault"
)

// A mistake is a fault in a rule's text or types. Parsing and binding panic with it.
type mistake struct {
	pos     int // byte offset in the rule, or -1
	message string
}

func fail(pos int, format string, args ...any) {
	panic(mistake{pos, fmt.Sprintf(format, args...)})
}

// attempt runs fn, and returns the mistake that it found, if any.
func attempt(fn func()) (found *mistake) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case mistake:
			found = &cause
		default:
			panic(cause)
		}
	}()
	fn()
	return nil
}

// label names a rule in a message by its bit in the audit code.
func (s *Set) label(i int) string {
	return fmt.Sprintf("rule %d \"%s\"", s.options.First+i, Excerpt(s.Rules[i].Expression))
}

func shorten(text string, most int) string {
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}

// explain makes the error for a mistake, with a caret under its place if it has one.
func (s *Set) explain(i int, problem *mistake) error {
	text, message := s.Rules[i].Expression, problem.message
	if hasComment(text) {
		if !strings.HasSuffix(message, ".") && !strings.HasSuffix(message, "?") {
			message += "."
		}
		message += " " + commentAdvice
	}
	if problem.pos < 0 {
		return fault.New(fault.Rule, "%s: %s", s.label(i), message)
	}

	const context = 60
	before := strings.ToValidUTF8(text[max(0, problem.pos-context):problem.pos], "")
	flat := strings.NewReplacer("\n", " ", "\r", " ", "\t", " ").Replace
	line := flat(before + shorten(text[problem.pos:], context))
	indent := strings.Repeat(" ", utf8.RuneCountInString(fault.Printable(flat(before))))
	return fault.New(fault.Rule, "%s: %s (at character %d)"+fault.NewLine+"  %s"+fault.NewLine+"  %s^",
		s.label(i), message, utf8.RuneCountInString(text[:problem.pos])+1, line, indent)
}

// refusal is the error for what rule i has met in the file's rows.
func (p *Program) refusal(i int, reason string) error {
	return fault.New(fault.Rule, "%s: in %s, %s", p.set.label(i), p.file, reason)
}

// Excerpt returns as much of a value or a rule as a report or a message shows.
func Excerpt(value string) string { return shorten(value, 200) }
