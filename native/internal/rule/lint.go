package rule

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"basalticred/native/internal/column"
)

// lint notes the tests that are valid, and probably do not say what was meant.
func (b *binder) lint(i int, n *node) {
	if isLogic(n.op) {
		for _, arg := range n.args {
			b.lint(i, arg)
		}
		return
	}
	for _, find := range []func(*node) string{b.nullComparison, b.nameAsValue, b.slipAsText, noColumn} {
		if b.advise(i, find(n)) {
			return
		}
	}
	if n.op == opInSelect {
		b.lintValues(i, n.args)
	}
}

// lintValues is lint for the parts of a key, and for the argument of an aggregate.
func (b *binder) lintValues(i int, values []*node) {
	for _, n := range values {
		b.advise(i, b.nameAsValue(n))
	}
}

// advise notes advice on rule i, and reports whether there is any.
func (b *binder) advise(i int, advice string) bool {
	if advice != "" {
		b.note("%s %s. This is for", b.set.label(i), advice)
	}
	return advice != ""
}

func readsColumn(n *node) (found bool) {
	n.columns(func(*node) { found = true })
	return found
}

// bareWord returns the right side of the base form if that is not quoted, or nil.
func bareWord(n *node) *node {
	if len(n.args) == 2 && n.args[1].op == opBare {
		return n.args[1]
	}
	return nil
}

func (b *binder) nullComparison(n *node) string {
	isNull := func(arg *node) bool { return arg.op == "NULL" }
	if n.op == "IN" && slices.ContainsFunc(n.args, isNull) {
		return "compares with NULL in a list, which leaves the test unknown where no other value matches. " +
			"Take it out, and write IS NULL or IS NOT NULL"
	}

	found := slices.Contains(comparisons, n.op) && slices.ContainsFunc(n.args, isNull)
	if word := bareWord(n); word != nil && slices.ContainsFunc(word.args, isNull) {
		found = b.operand(n.args[0]).class != classText // Against text it is a word like any other.
	}
	if found {
		return "compares with NULL, which is never true. Write IS NULL or IS NOT NULL"
	}
	return ""
}

// nameAsValue finds a value that is also a column's name. Text counts only where the test reads no column,
// as a column may well hold its own name or another's.
func (b *binder) nameAsValue(n *node) (advice string) {
	n.walk(func(leaf *node) {
		name := leaf.text
		if leaf.op == opNumber {
			name = strings.TrimLeft(name, "+-")
		}
		if advice != "" || !slices.ContainsFunc(b.own, func(p place) bool { return p.name == name }) {
			return
		}
		switch {
		case leaf.op == opText && !readsColumn(n):
			advice = "tests the text '" + name + "', and not the column of that name. Put a name in backticks"
		case leaf.op == opNumber || leaf.op == opTime:
			advice = "takes " + name + " as a value, and not as the column of that name. Write `" + name +
				"` in backticks for the column, or spell the value in another way"
		}
	})
	return advice
}

// slipAsText finds a mistake on the right of the base form, where anything passes for text.
func (b *binder) slipAsText(n *node) string {
	word := bareWord(n)
	if word == nil {
		return ""
	}
	taken := "compares with the text '" + word.text + "'"
	first, _ := utf8.DecodeRuneInString(word.text)
	switch name := b.nameNear(word.text, n.args[0].text); {
	case word.expression != nil && b.operand(n.args[0]).class == classNull:
	case word.expression != nil:
		return taken + ", as the column is text. Write (" + word.text + ") in parentheses for its value, " +
			"or put it in quotes"
	case adviceWithin(word.text) != "":
		return taken + ". " + adviceWithin(word.text) + ", or put the text in quotes"
	case strings.ContainsRune(curlyQuotes, first) || strings.ContainsAny(word.text, "“”"):
		return taken + ", curly quotes and all. " + straightQuotes
	case strings.ContainsAny(word.text, ",;|[]{}") || strings.Contains(word.text, "&&"):
		return taken + " as one value. Write IN ('a', 'b') or NOT IN for a list, or put the text in quotes"
	case name != "":
		return taken + `, as no column has that name. Did you mean the column "` + name + `"? If not, put it in quotes`
	}
	return ""
}

const curlyQuotes = "“”„‘’‚«»‹›´"

// nameNear returns the name of a column that word may be a slip for, or is empty. The rule's own subject is none,
// and neither is a short name, as too many words lie near one.
func (b *binder) nameNear(word, subject string) string {
	const shortest, long, longest = 4, 9, 200
	letters := func(name string) string {
		return strings.Join(strings.FieldsFunc(column.Fold(name), func(c rune) bool {
			return !unicode.IsLetter(c) && !unicode.IsDigit(c)
		}), "")
	}
	word = letters(word)
	allowed := 1
	if len(word) >= long {
		allowed = 2
	}
	for _, p := range slices.Concat(b.own, b.keys) {
		name := letters(p.name)
		inRange := min(len(word), len(name)) >= shortest && max(len(word), len(name)) <= longest
		if inRange && column.Fold(p.name) != column.Fold(subject) && editDistance(word, name) <= allowed {
			return p.name
		}
	}
	return ""
}

// noColumn lets TRUE and FALSE pass, which nobody writes by mistake.
func noColumn(n *node) string {
	if readsColumn(n) || n.op == "TRUE" || n.op == "FALSE" {
		return ""
	}
	return "has a condition that reads no column, and so is the same for every row. Put an odd name in backticks"
}
