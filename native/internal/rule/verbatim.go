package rule

import (
	"regexp"
	"strings"
	"unicode"
)

// Two parts of a rule are in other languages, so the lexer takes each whole: a subquery, and the type of a cast.

// startsSubquery reports whether the text after `IN (` is a query, and cannot be a list. Columns may be called
// select, with and from, but no list has such a column right before another value.
func startsSubquery(rest string) bool {
	rest = skipBlanks(rest)
	for strings.HasPrefix(rest, "(") {
		rest = skipBlanks(rest[1:])
	}
	if end := strings.IndexFunc(rest, func(c rune) bool { return !inWord(c) }); end < 0 ||
		!(token{kind: tokenWord, text: rest[:end]}).is("SELECT", "WITH", "FROM") {
		return false
	}

	isList := false
	attempt(func() { // What is no token of a rule is SQL.
		var previous token
		for depth := 0; ; {
			rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
			next, size := lexOne(rest, 0)
			switch {
			case previous.is("SELECT", "WITH", "FROM") && next.startsValue():
				return
			case next.is("IN") || next.is(")") && depth == 0:
				isList = true
				return
			case next.is("("):
				depth++
			case next.is(")"):
				depth--
			}
			previous, rest = next, rest[size:]
		}
	})
	return !isList
}

// skipBlanks drops the spaces and SQL comments that text starts with.
func skipBlanks(text string) string {
	for {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		size := commentLength(text)
		if size == 0 {
			return text
		}
		text = text[size:]
	}
}

// commentLength returns the length of the SQL comment that text starts with, or 0. Block comments nest.
func commentLength(text string) int {
	if strings.HasPrefix(text, "--") {
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	}
	if !strings.HasPrefix(text, "/*") {
		return 0
	}
	at := 2
	for depth := 1; depth > 0 && at < len(text); {
		switch text[at:min(at+2, len(text))] {
		case "/*":
			depth, at = depth+1, at+2
		case "*/":
			depth, at = depth-1, at+2
		default:
			at++
		}
	}
	return at
}

// verbatim takes the SQL up to the parenthesis that closes the one before it, as one token.
func verbatim(kind tokenKind, rest string, pos int) (token, int) {
	for at, depth := 0, 0; at < len(rest); at += sqlTokenLength(rest[at:], pos+at) {
		switch {
		case rest[at] == '(':
			depth++
		case rest[at] == ')' && depth == 0:
			return token{kind, strings.TrimSpace(rest[:at]), pos}, at
		case rest[at] == ')':
			depth--
		}
	}
	fail(pos, "the parenthesis around this is never closed")
	return token{}, 0
}

var (
	escapedText = regexp.MustCompile(`^[eE]'(?s:[^'\\]|\\.|'')*'`)
	dollarQuote = regexp.MustCompile(`^\$(?:[\pL_][\pL\d_]*)?\$`)
)

// sqlTokenLength returns the length of the comment, quoted text or word that rest starts with, or else 1.
func sqlTokenLength(rest string, pos int) int {
	if size := max(commentLength(rest), len(escapedText.FindString(rest))); size > 0 {
		return size
	}
	if rest[0] == '\'' || rest[0] == '"' {
		_, size := unquote(rest, pos)
		return size
	}
	if quote := dollarQuote.FindString(rest); quote != "" {
		size := strings.Index(rest[len(quote):], quote)
		if size < 0 {
			fail(pos, "this %s is never closed", quote)
		}
		return size + 2*len(quote)
	}
	return max(1, len(rest)-len(strings.TrimLeftFunc(rest, func(c rune) bool { return inWord(c) || c == '$' })))
}
