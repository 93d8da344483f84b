package rule

import (
	"slices"
	"strings"
	"unicode"

	"basalticred/native/internal/cell"
)

// read turns a rule into a tree. How it reads depends on which columns exist:
// `unit-price > 0` is a subtraction unless the target has a column "unit-price".
// has may be costly, so it is asked only where the answer matters.
func read(rule string, has func(name string) bool) *node {
	if len(rule) > maxLength {
		fail(-1, "it is longer than the limit of %d bytes", maxLength)
	}
	if tree := baseForm(rule, firstOperator(rule), has, true); tree != nil {
		return tree
	}
	var tree *node
	problem := attempt(func() { tree = parse(rule) })
	if problem == nil {
		tree.columns(func(n *node) {
			if n.text != "" && n.text[0] == 'P' && isDuration(n.text) && !has(n.text) {
				n.op = "INTERVAL"
			}
		})
		return tree
	}
	// The operator may be a later one, if the column's name has such a sign in it.
	for at, tries := 0, 0; at < len(rule) && tries < 8; at++ {
		if comparisonAt(rule[at:]) != "" {
			tries++
			if tries > 1 {
				tree = baseForm(rule, at, has, true)
			}
			if tree != nil {
				return tree
			}
		}
	}
	// `trip distanse > 0` is better told as a missing column than as a syntax error.
	if tree := baseForm(rule, firstOperator(rule), has, false); tree != nil {
		return tree
	}
	panic(*problem)
}

// firstOperator returns the offset of the first comparison outside a leading name in backticks, or -1.
func firstOperator(rule string) int {
	skip := 0
	if rest := strings.TrimLeftFunc(rule, unicode.IsSpace); strings.HasPrefix(rest, "`") {
		skip = len(rule) - len(rest)
		_, size := unquote(rest, skip)
		skip += size
	}
	if at := strings.IndexAny(rule[skip:], "<>=!"); at >= 0 {
		return skip + at
	}
	return -1
}

func isDuration(text string) bool {
	_, ok := cell.Duration(text)
	return ok
}

// baseForm reads `column op value` with the operator at the given offset, or returns nil.
// Unless mustExist is set, any plain words pass for the column.
func baseForm(rule string, at int, has func(string) bool, mustExist bool) *node {
	if at < 0 || comparisonAt(rule[at:]) == "" {
		return nil
	}
	op := comparisonAt(rule[at:])
	name := strings.TrimSpace(rule[:at])
	right := strings.TrimSpace(rule[at+len(op):])
	if strings.Contains(name, "`") {
		if only, ok := onlyToken(name); ok {
			name = only.text
		}
	}
	if name == "" || right == "" || !mayBeOneValue(right) || mustExist && !has(name) ||
		!mustExist && !plainWords(name) {
		return nil
	}
	value := oneValue(right, has)
	if value == nil {
		return nil
	}
	pos := len(strings.TrimRightFunc(rule, unicode.IsSpace)) - len(right)
	value.walk(func(n *node) { n.pos += pos })
	return compare(op, &node{op: opColumn, text: name}, value, at)
}

func onlyToken(text string) (only token, ok bool) {
	attempt(func() {
		tokens := lex(text)
		only, ok = tokens[0], len(tokens) == 2
	})
	return only, ok
}

// plainWords reports whether text has no quote, bracket or comparison, and no keyword among other words.
func plainWords(text string) bool {
	words := strings.Fields(text)
	return !strings.ContainsAny(text, "<>=!'\"`()") && (len(words) == 1 || !slices.ContainsFunc(words, isKeyword))
}

func mayBeOneValue(right string) bool {
	if plainWords(right) {
		return true
	}
	// Arithmetic lets `unit-price > abs(x)` keep its column. A further condition is the full language.
	var tree *node
	return attempt(func() { tree = parse(right) }) == nil && !isCondition(tree.op)
}

// oneValue reads the right side of the base form.
func oneValue(right string, has func(string) bool) *node {
	var tree *node
	if attempt(func() { tree = parse(right) }) != nil {
		tree = nil
	}
	if tree != nil &&
		(tree.op == opNumber || tree.op == opText || tree.op == opTime || tree.op == "INTERVAL" || right[0] == '`') {
		return tree
	}
	if has(right) {
		return &node{op: opColumn, text: right}
	}
	bare := &node{op: opBare, text: right}
	if tree == nil {
		if strings.ContainsAny(right, "+*/") && strings.Contains(right, " ") || strings.HasSuffix(right, " -") {
			return nil // Unfinished arithmetic is a mistake, not text.
		}
		return bare
	}
	names, found := 0, 0
	tree.columns(func(n *node) {
		names++
		if has(n.text) {
			found++
		}
	})
	switch {
	case names > 0 && found == names || !plainWords(right) || len(tree.args) > 0 && strings.Contains(right, " "):
		return tree
	case names == 0:
		bare.args = []*node{tree}
	}
	return bare
}
