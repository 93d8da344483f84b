package rule

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"basalticred/native/internal/cell"
)

type tokenKind int

const (
	tokenEnd    tokenKind = iota
	tokenWord             // a keyword, a function or a column
	tokenName             // a column in backticks, or with a dot in it
	tokenText             // quoted
	tokenNumber           // unsigned
	tokenTime             // an unquoted date, timestamp or time of day
	tokenSymbol
	tokenQuery // the SQL of a subquery
	tokenType  // the type of a cast
)

type token struct {
	kind tokenKind
	text string // without quotes
	pos  int    // byte offset in the rule
}

// is reports whether t is one of the symbols or unquoted words, in any letter case.
func (t token) is(options ...string) bool {
	return (t.kind == tokenWord || t.kind == tokenSymbol) &&
		slices.ContainsFunc(options, func(option string) bool { return strings.EqualFold(t.text, option) })
}

// isLeaf reports whether t can be a column, a literal or the name of a function.
func (t token) isLeaf() bool {
	return t.kind != tokenEnd && t.kind != tokenSymbol && !t.is(keywords...)
}

// startsValue leaves out the signs, which may as well follow a value.
func (t token) startsValue() bool { return t.isLeaf() || t.is("(") }

func (t token) endsValue() bool { return t.isLeaf() || t.is(")") }

// comparisons lists longer operators first, so that they win over their prefixes.
var comparisons = []string{">=", "<=", "==", "!=", "<>", ">", "<", "="}

func comparisonAt(text string) string {
	for _, op := range comparisons {
		if strings.HasPrefix(text, op) {
			return op
		}
	}
	return ""
}

// lex returns the tokens of a rule, of which the last is tokenEnd.
func lex(rule string) (tokens []token) {
	eachToken(rule, func(t token) { tokens = append(tokens, t) })
	return tokens
}

// eachToken visits the tokens one by one, and so also those before a mistake.
func eachToken(rule string, visit func(token)) {
	var opened []token // for each open parenthesis, the token before it
	var last, beforeLast token
	for pos := 0; ; {
		rest := strings.TrimLeftFunc(rule[pos:], unicode.IsSpace)
		pos = len(rule) - len(rest)
		if rest == "" {
			visit(token{tokenEnd, "", pos})
			return
		}

		var next token
		var size int
		switch {
		case last.is("(") && beforeLast.is("IN") && startsSubquery(rest):
			next, size = verbatim(tokenQuery, rest, pos)
		case last.is("AS") && beforeLast.endsValue() && len(opened) > 0 && opened[len(opened)-1].is("CAST"):
			next, size = verbatim(tokenType, rest, pos)
		default:
			next, size = lexOne(rest, pos)
		}

		if next.is("(") {
			opened = append(opened, last)
		} else if next.is(")") && len(opened) > 0 {
			opened = opened[:len(opened)-1]
		}
		visit(next)
		pos, last, beforeLast = pos+size, next, last
	}
}

func lexOne(rest string, pos int) (token, int) {
	first, _ := utf8.DecodeRuneInString(rest)
	if n := timeLength(rest); n > 0 {
		return token{tokenTime, rest[:n], pos}, n
	}
	if n := numberLength(rest); n > 0 {
		return token{tokenNumber, rest[:n], pos}, n
	}
	switch op := comparisonAt(rest); {
	case op != "":
		return token{tokenSymbol, op, pos}, len(op)
	case strings.HasPrefix(rest, "||"):
		return token{tokenSymbol, "||", pos}, 2
	case strings.HasPrefix(rest, "::"):
		fail(pos, ":: has no meaning here. %s", castAdvice)
	case strings.ContainsRune("+-*/%(),", first):
		return token{tokenSymbol, rest[:1], pos}, 1
	case first == '\'' || first == '"':
		text, size := unquote(rest, pos)
		return token{tokenText, text, pos}, size
	case first == '`' || inWord(first):
		return lexName(rest, pos)
	}
	advice := cmp.Or(insteadOf[first], "Put text in quotes, and an odd column name in backticks")
	fail(pos, "%q has no meaning here. %s", first, advice)
	return token{}, 0
}

// insteadOf has advice for the signs of other languages.
var insteadOf = map[rune]string{
	'&': "Write AND",
	'|': "Write OR",
	'!': "Write NOT",
	'~': "Write NOT, or MATCHES for a pattern",
	'[': "Put a list in parentheses, as in x IN (1, 2)",
	'“': straightQuotes, '”': straightQuotes, '„': straightQuotes, '‘': straightQuotes, '’': straightQuotes,
	':': "Write a time of day with two digits for the hour, as in 09:05",
}

const straightQuotes = `Put text in straight quotes, ' or "`

func inWord(c rune) bool {
	return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c)
}

// lexName reads words and backticked names that are joined by dots.
func lexName(rest string, pos int) (token, int) {
	name, size := token{kind: tokenWord, pos: pos}, 0
	var text strings.Builder
	for {
		if strings.HasPrefix(rest[size:], "`") {
			part, n := unquote(rest[size:], pos+size)
			text.WriteString(part)
			name.kind, size = tokenName, size+n
		} else {
			n := len(rest[size:]) - len(strings.TrimLeftFunc(rest[size:], inWord))
			text.WriteString(rest[size:][:n])
			size += n
		}
		if !strings.HasPrefix(rest[size:], ".") {
			name.text = text.String()
			return name, size
		}
		text.WriteByte('.')
		name.kind, size = tokenName, size+1
	}
}

// unquote reads text up to the closing quote. A doubled quote stands for one.
func unquote(rest string, pos int) (string, int) {
	quote := rest[:1]
	for end := 1; ; end++ {
		n := strings.Index(rest[end:], quote)
		if n < 0 {
			fail(pos, "this %s is never closed", quote)
		}
		end += n + 1
		if !strings.HasPrefix(rest[end:], quote) {
			return strings.ReplaceAll(rest[1:end-1], quote+quote, quote), end
		}
	}
}

func numberLength(rest string) int {
	digits := func(from int) int { return len(rest) - len(strings.TrimLeft(rest[from:], "0123456789")) }
	n := digits(0)
	if strings.HasPrefix(rest[n:], ".") {
		n = digits(n + 1)
	}
	if n == 0 || rest[:n] == "." {
		return 0
	}
	if len(rest) > n+1 && rest[n]|0x20 == 'e' {
		start := n + 1
		if rest[start] == '+' || rest[start] == '-' {
			start++
		}
		if end := digits(start); end > start {
			n = end
		}
	}
	if next, _ := utf8.DecodeRuneInString(rest[n:]); inWord(next) { // 2nd_fare is a name.
		return 0
	}
	return n
}

// hasShape reports whether text starts like shape, in which 0 stands for any digit.
func hasShape(text, shape string) bool {
	for i := range len(shape) {
		if i >= len(text) || (shape[i] == '0') != (text[i]-'0' <= 9) || shape[i] != '0' && text[i] != shape[i] {
			return false
		}
	}
	return true
}

// timeLength returns the length of the date, timestamp or time of day that rest starts with.
// It goes by shape, so that 2025-02-30 is a bad date and not a subtraction.
func timeLength(rest string) int {
	n := 0
	if hasShape(rest, "0000-00-00") {
		n = len("0000-00-00")
		if !hasShape(rest[n:], "T00:00") && !hasShape(rest[n:], " 00:00") {
			return n
		}
		n++
	} else if !hasShape(rest, "00:00") {
		return 0
	}
	clock := rest[n:]
	for size := len(clock) - len(strings.TrimLeft(clock, "0123456789:.+-Z")); size > len("00:00"); size-- {
		if _, ok := cell.Clock([]byte(clock[:min(size, 32)])); ok {
			return n + min(size, 32)
		}
	}
	return n + len("00:00")
}
