package rule

import (
	"slices"
	"strings"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/keys"
)

// UNIQUE, IN (SELECT ...) and count(DISTINCT ...) cannot be judged from one chunk. This package binds their keys and
// gives their values. Its caller compares those across rows in a pass before, and hands back what it has found.

// A Use is what a key is for.
type Use int

// The uses.
const (
	Unique Use = iota
	Reference
	Distinct
)

// A Key is one such list of values. Keys are numbered by their place in Set.Keys.
type Key struct {
	// Rule is the index of the rule that it is in.
	Rule int
	Use  Use
	// Keep is set for Unique, and Query for Reference.
	Keep  keys.Keep
	Query string
	// IsNegated is set for a reference under NOT, which more parents can only break.
	IsNegated bool

	parts, order []*node
}

// Width counts the parts of the key, with those after BY.
func (k Key) Width() int { return len(k.parts) + len(k.order) }

// Keys lists the keys of all rules, in their order.
func (s *Set) Keys() []Key { return s.keys }

// IsUnique reports whether rule i is UNIQUE.
func (p *Program) IsUnique(i int) bool { return p.set.trees[i] != nil && p.set.trees[i].op == opUnique }

// RowKey returns the first UNIQUE rule that this file has, and how many of its Subjects its key reads. Those come
// before the ones that only follow BY. Without such a rule, it returns no subjects.
func (p *Program) RowKey() (rule, subjects int) {
	for i, tree := range p.set.trees {
		if p.IsUnique(i) && p.rules[i].holds != nil {
			names := map[string]bool{}
			tree.args[0].columns(func(n *node) { names[column.Fold(n.text)] = true })
			return i, min(len(names), len(p.rules[i].slots))
		}
	}
	return 0, 0
}

// MayHaveKeys reports whether any rule starts as UNIQUE does, or has a subquery. Telling for sure takes
// the target's columns, as the base form may come first.
func MayHaveKeys(rules []Rule) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool {
		var tokens []token
		if attempt(func() { tokens = lex(r.Expression) }) != nil { // It is in the base form, or no rule at all.
			return false
		}
		return startsUnique(tokens) || slices.ContainsFunc(tokens, func(t token) bool { return t.kind == tokenQuery })
	})
}

func startsUnique(tokens []token) bool { return tokens[0].is(opUnique) && tokens[1].is("(") }

// unique reads a rule that starts with UNIQUE and a parenthesis. Its arguments are the key and the order.
func (p *parser) unique() *node {
	tree := &node{op: opUnique, pos: p.advance().pos}
	key, order := &node{op: opList, args: p.list()}, &node{op: opList}
	tree.args = []*node{key, order}
	next := "KEEP FIRST, KEEP LAST"
	if p.accept("KEEP") != "" {
		if tree.text, next = p.accept("FIRST", "LAST"), "BY"; tree.text == "" {
			p.expected("FIRST or LAST")
		}
		if p.accept("BY") != "" {
			order.args, next = p.separated(p.value), "a comma"
		}
	}

	if p.peek().is("AND", "OR", "WHERE") {
		fail(p.peek().pos, uniqueAdvice)
	}
	if p.peek().kind != tokenEnd {
		p.expected(next + " or the end of the rule")
	}
	return tree
}

const uniqueAdvice = "UNIQUE is a whole rule, and cannot be a part of a condition. " +
	"To leave rows out, make their key null, as in UNIQUE (CASE WHEN active THEN id END)"

// findKeys numbers the keys of rule i.
func (s *Set) findKeys(i int) {
	calls := aggregatesOf(s.trees[i])
	s.trees[i].walk(func(n *node) {
		key := Key{Rule: i, parts: n.args}
		switch {
		case n.op == opUnique:
			key.parts, key.order = n.args[0].args, n.args[1].args
			key.Keep = map[string]keys.Keep{"FIRST": keys.KeepFirst, "LAST": keys.KeepLast}[n.text]
		case n.op == opInSelect:
			key.Use, key.Query, key.IsNegated = Reference, n.text, s.trees[i].negates(n)
			if slices.ContainsFunc(n.args, func(arg *node) bool { return arg.has(opInSelect) }) {
				fail(n.pos, "what is looked up in a subquery cannot have a subquery itself")
			}
		case n.op == opAggregate && n.text == countDistinct && slices.Contains(calls, n):
			key.Use = Distinct
		default:
			return
		}

		if key.Use != Distinct && n.has(opAggregate) {
			fail(n.pos, "a key has a value in each row, so it cannot have an aggregate")
		}
		if key.Use != Reference {
			refuseConstants(slices.Concat(key.parts, key.order))
		}
		n.key, s.keys = len(s.keys), append(s.keys, key)
	})
}

// refuseConstants fails at a part of a key or an order that tells no rows apart, such as a name in SQL's quotes.
func refuseConstants(parts []*node) {
	for _, part := range parts {
		if !readsColumn(part) {
			fail(part.pos, "this reads no column, and so is the same for every row. "+
				"Quotes make text, and an odd name goes in backticks")
		}
	}
}

// KeyError returns the error for what has been found of a key.
func (s *Set) KeyError(key int, format string, args ...any) error {
	problem := fault.New(fault.Rule, format, args...)
	return s.explain(s.keys[key].Rule, &mistake{-1, problem.Message})
}

// Parts returns the number of values in the key, without what follows BY.
func (k Key) Parts() int { return len(k.parts) }

// PartName names a value of a key in a message. They are numbered as in Program.KeyKinds.
func (k Key) PartName(part int) string {
	switch n := slices.Concat(k.parts, k.order)[part]; {
	case n.op == opColumn:
		return `the column "` + n.text + `"`
	case part >= len(k.parts):
		return "what follows BY"
	case len(k.parts) > 1:
		return "a part of the key"
	}
	return "the key"
}

// Show returns a key's value for a report, given the text of its parts.
func (k Key) Show(parts []string) string {
	shown := make([]string, len(parts))
	for i, n := range k.parts {
		if shown[i] = Excerpt(parts[i]); len(parts) > 1 && n.op == opColumn {
			shown[i] = n.text + " = " + shown[i]
		}
	}
	return strings.Join(shown, ", ")
}
