package rule

import (
	"slices"
	"strings"
)

// Limits on a rule, far above real use.
const (
	maxLength = 1 << 20
	maxDepth  = 200
)

type parser struct {
	rule   string
	tokens []token
	depth  int
}

func newParser(rule string) *parser { return &parser{rule: rule, tokens: lex(rule)} }

// parse reads the full language. From loosest to tightest: OR, AND, NOT, IS,
// comparisons with IN, BETWEEN and patterns, ||, sums, products, signs.
func parse(rule string) *node {
	p := newParser(rule)
	if startsUnique(p.tokens) {
		return p.unique()
	}
	tree := p.either()
	if next := p.peek(); next.kind == tokenSymbol && slices.Contains(comparisons, next.text) {
		if tree.has("||") {
			fail(next.pos, "comparisons cannot be chained, and || joins text. Write OR")
		}
		fail(next.pos, "comparisons cannot be chained. Join them with AND, or write x BETWEEN 1 AND 9")
	}
	if p.peek().kind != tokenEnd {
		p.expected("AND, OR or the end of the rule")
	}
	return tree
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) advance() token {
	next := p.tokens[0]
	if next.kind != tokenEnd {
		p.tokens = p.tokens[1:]
	}
	return next
}

// accept consumes the next token if it is one of the symbols or keywords, and returns which.
func (p *parser) accept(options ...string) string {
	for _, option := range options {
		if p.peek().is(option) {
			p.advance()
			return option
		}
	}
	return ""
}

func (p *parser) require(option string) {
	if p.accept(option) == "" {
		p.expected(option)
	}
}

func (p *parser) expected(what string) {
	if p.peek().kind == tokenEnd {
		fail(p.peek().pos, "expected %s, but the rule ends", what)
	}
	if advice := adviceFor(p.peek().text); advice != "" && p.peek().kind == tokenWord {
		fail(p.peek().pos, "expected %s, but found %q. %s", what, p.peek().text, advice)
	}
	fail(p.peek().pos, "expected %s, but found %q", what, p.peek().text)
}

// deeper counts one level of nesting. Callers restore p.depth when they return.
func (p *parser) deeper() {
	p.depth++
	if p.depth > maxDepth {
		fail(p.peek().pos, "the rule is nested more than %d levels deep", maxDepth)
	}
}

func (p *parser) restore(depth int) { p.depth = depth }

func (p *parser) either() *node {
	defer p.restore(p.depth)
	p.deeper()
	return p.joined("OR", func() *node { return p.joined("AND", p.negation) })
}

// list reads one or more expressions in parentheses.
func (p *parser) list() []*node {
	p.require("(")
	items := p.separated(p.either)
	p.require(")")
	return items
}

// separated reads one or more items with commas between them.
func (p *parser) separated(item func() *node) (items []*node) {
	for more := true; more; more = p.accept(",") != "" {
		items = append(items, item())
	}
	return items
}

func (p *parser) joined(op string, part func() *node) *node {
	parts := []*node{part()}
	for p.accept(op) != "" {
		parts = append(parts, part())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &node{op: op, args: parts, pos: parts[0].pos}
}

func (p *parser) negation() *node {
	defer p.restore(p.depth)
	if p.accept("NOT") != "" {
		p.deeper()
		return not(p.negation())
	}
	tree := p.comparison()
	for pos := p.peek().pos; p.accept("IS") != ""; pos = p.peek().pos {
		p.deeper()
		negated := p.accept("NOT") != ""
		switch what := p.accept("NULL", "TRUE", "FALSE", "DISTINCT"); what {
		case "":
			p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
		case "DISTINCT":
			p.require("FROM")
			tree = &node{op: opDistinct, args: []*node{tree, p.comparison()}, pos: pos}
		default:
			tree = &node{op: "IS " + what, args: []*node{tree}, pos: pos}
		}
		if negated {
			tree = not(tree)
		}
	}
	return tree
}

func (p *parser) comparison() *node {
	left := p.value()
	pos := p.peek().pos
	if op := p.accept(comparisons...); op != "" {
		return compare(op, left, p.value(), pos)
	}
	negated := p.accept("NOT") != ""
	tree := &node{op: p.accept("IN", "BETWEEN", "LIKE", "ILIKE", "MATCHES"), args: []*node{left}, pos: pos}
	switch tree.op {
	case "IN":
		p.members(tree)
	case "BETWEEN":
		low := p.value()
		p.require("AND")
		tree.args = append(tree.args, low, p.value())
	case "LIKE", "ILIKE", "MATCHES":
		if p.peek().kind != tokenText {
			p.expected("a pattern in quotes")
		}
		tree.matcher = compilePattern(tree.op, p.advance())
	default:
		if negated {
			p.expected("IN, BETWEEN, LIKE, ILIKE or MATCHES")
		}
		return left
	}
	if negated {
		return not(tree)
	}
	return tree
}

// members reads the list or subquery of IN into tree, which has its left side.
func (p *parser) members(tree *node) {
	p.require("(")
	if p.peek().kind != tokenQuery {
		tree.args = append(tree.args, p.separated(p.value)...)
		p.require(")")
		return
	}

	tree.op, tree.text = opInSelect, p.advance().text
	if left := tree.args[0]; left.op == opKey {
		tree.args = left.args
	}
	if tree.has(opKey) {
		fail(tree.pos, keyAdvice)
	}
	p.require(")")
}

const keyAdvice = "several values in parentheses can only stand alone before a subquery, as in (a, b) IN (SELECT ...)"

// value reads anything that binds tighter than a comparison.
func (p *parser) value() *node   { return p.chain(p.sum, "||") }
func (p *parser) sum() *node     { return p.chain(p.product, "+", "-") }
func (p *parser) product() *node { return p.chain(p.signed, "*", "/", "%") }

func (p *parser) chain(part func() *node, ops ...string) *node {
	defer p.restore(p.depth)
	for tree := part(); ; p.deeper() {
		pos := p.peek().pos
		op := p.accept(ops...)
		if op == "" {
			return tree
		}
		tree = &node{op: op, args: []*node{tree, part()}, pos: pos}
	}
}

func (p *parser) signed() *node {
	defer p.restore(p.depth)
	pos := p.peek().pos
	sign := p.accept("-", "+")
	if sign == "" {
		return p.primary()
	}

	followsMinus := sign == "-" && strings.HasSuffix(p.rule[:pos], "-")
	if p.peek().kind == tokenNumber {
		return &node{op: opNumber, text: sign + p.advance().text, pos: pos, followsMinus: followsMinus}
	}
	p.deeper()
	if sign == "+" {
		return p.signed()
	}
	return &node{op: opNegate, args: []*node{p.signed()}, pos: pos, followsMinus: followsMinus}
}

func (p *parser) primary() *node {
	next := p.peek()
	if next.is("(") {
		return p.parenthesized()
	}
	if !next.isLeaf() {
		p.expected("a column or a value")
	}
	leaf := &node{op: opColumn, text: p.advance().text, pos: next.pos}
	switch next.kind {
	case tokenNumber:
		leaf.op = opNumber
	case tokenText:
		leaf.op = opText
	case tokenTime:
		leaf.op = opTime
	case tokenWord:
		return p.word(leaf)
	}
	return leaf
}

// parenthesized reads an expression in parentheses, or the key before a subquery.
func (p *parser) parenthesized() *node {
	pos := p.peek().pos
	if p.tokens[1].is("SELECT") && p.tokens[2].startsValue() && !p.tokens[2].is("ILIKE") {
		fail(pos, "a subquery can only stand after IN, as in id IN (SELECT id FROM customers)")
	}

	items := p.list()
	if len(items) == 1 {
		return items[0]
	}
	ahead := *p
	if ahead.accept("NOT"); ahead.accept("IN") == "" || ahead.accept("(") == "" || ahead.peek().kind != tokenQuery {
		fail(pos, keyAdvice)
	}
	return &node{op: opKey, args: items, pos: pos}
}

// units are those that SQL may write after the quotes of an INTERVAL.
var units = []string{"YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND"}

// word decides what an unquoted word is, by itself and what follows it.
func (p *parser) word(leaf *node) *node {
	upper := strings.ToUpper(leaf.text)
	quoted := p.peek().kind == tokenText
	switch {
	case upper == "TRUE" || upper == "FALSE" || upper == "NULL":
		leaf.op = upper
	case upper == "INTERVAL" && (p.peek().kind == tokenNumber || quoted && p.tokens[1].is(units...)):
		fail(p.peek().pos, "this is no duration. %s", intervalAdvice)
	case upper == "INTERVAL" && quoted:
		leaf.op, leaf.text = upper, p.advance().text
	case (upper == "DATE" || upper == "TIMESTAMP" || upper == "TIME") && quoted:
		leaf.op, leaf.text = opTime, p.advance().text
	case upper == "CASE" && p.startsCase():
		return p.cases(leaf.pos)
	case p.peek().is("("):
		return p.call(leaf)
	default:
		leaf.isWord = true
	}
	return leaf
}
