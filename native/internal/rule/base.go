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
	if problem != nil || tree.has(yielding...) { // SQL engines name columns such as CASE WHEN a > 0 THEN 1 END.
		if later := laterBaseForm(rule, has); later != nil {
			return later
		}
	}
	if problem == nil {
		return resolveWords(tree, has)
	}
	// `trip distanse > 0` is better told as a missing column than as a syntax error.
	if tree := baseForm(rule, firstOperator(rule), has, false); tree != nil {
		return tree
	}
	panic(*problem)
}

// yielding lists the syntax that gives way to the base form, as names and unquoted text can look like it.
var yielding = []string{"%", "||", "CASE", opCaseOf, opAggregate}

// laterBaseForm reads the base form of a column whose name has a comparison in it, or returns nil.
func laterBaseForm(rule string, has func(string) bool) (tree *node) {
	for at, tries := 0, 0; at < len(rule) && tries < 8 && tree == nil; at++ {
		if comparisonAt(rule[at:]) != "" {
			if tries++; tries > 1 {
				tree = baseForm(rule, at, has, true)
			}
		}
	}
	return tree
}

// resolveWords turns the words in tree that spell a value into that value, unless they are columns. It returns tree.
func resolveWords(tree *node, has func(string) bool) *node {
	tree.columns(func(n *node) {
		switch {
		case strings.HasPrefix(n.text, "P") && isDuration(n.text) && !has(n.text):
			n.op = "INTERVAL"
		case n.isWord && strings.EqualFold(n.text, opToday) && !has(n.text):
			n.op = opToday
		}
	})
	return tree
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
	for _, tree := range []*node{value, value.expression} {
		if tree != nil {
			tree.walk(func(n *node) { n.pos += pos })
		}
	}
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
	isArithmetic := strings.ContainsAny(right, "+*/") && strings.Contains(right, " ") || strings.HasSuffix(right, " -")
	switch {
	case tree == nil && isArithmetic: // Unfinished arithmetic is a mistake, not text.
		return nil
	case tree == nil:
		return bare
	case plainWords(right) && !isArithmetic && tree.has(yielding...):
		bare.expression = complete(tree, has)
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
		return resolveWords(tree, has)
	case names == 0:
		bare.args = []*node{tree}
	case resolveWords(tree, has).has(opToday):
		bare.expression = complete(tree, has)
	}
	return bare
}

// complete returns tree if all its columns exist, and otherwise nil.
func complete(tree *node, has func(string) bool) *node {
	found := true
	resolveWords(tree, has).columns(func(n *node) { found = found && has(n.text) })
	if !found {
		return nil
	}
	return tree
}
