package rule

import (
	"bytes"
	"regexp"
	"strings"
)

// compilePattern returns the test for a LIKE, ILIKE or MATCHES pattern.
func compilePattern(op string, pattern token) func(text []byte) bool {
	if op == "ILIKE" {
		pattern.text = strings.ToLower(pattern.text)
		like := compilePattern("LIKE", pattern)
		return func(text []byte) bool { return like(bytes.ToLower(text)) }
	}

	expression := pattern.text
	if op == "LIKE" {
		if !strings.Contains(expression, "_") {
			return likeWithoutUnderscore(bytes.Split([]byte(expression), []byte("%")))
		}
		expression = "(?s)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(expression)) + "$"
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		fail(pattern.pos, "%v. Patterns use RE2 syntax", err)
	}
	return compiled.Match
}

// likeWithoutUnderscore looks for the pieces between percent signs in turn, which needs no automaton.
func likeWithoutUnderscore(pieces [][]byte) func(text []byte) bool {
	first, last := pieces[0], pieces[len(pieces)-1]
	return func(text []byte) bool {
		text, ok := bytes.CutPrefix(text, first)
		if !ok || len(pieces) == 1 {
			return ok && len(text) == 0
		}
		for _, piece := range pieces[1 : len(pieces)-1] {
			_, text, ok = bytes.Cut(text, piece)
			if !ok {
				return false
			}
		}
		return bytes.HasSuffix(text, last)
	}
}
