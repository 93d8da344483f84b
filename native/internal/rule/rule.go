// Package rule turns the text of rules into a syntax tree, binds that to each
// file's own schema, and judges chunks of rows into bit masks.
//
// The steps are Compile (once per call, given the target's column names), Bind
// (once per file) and Judge (once per chunk).
package rule

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A Rule is a condition that a good row meets, as the user gave it.
type Rule struct {
	Name       string  `json:"name"`
	Expression string  `json:"expression"`
	Severity   string  `json:"severity"`
	Tolerance  float64 `json:"tolerance"`
	// Description says what the rule is for. Reports show it.
	Description string `json:"description,omitempty"`
	// AllowNull lets a row pass where a null leaves the condition unknown, as in SQL's CHECK.
	AllowNull bool `json:"allow_null,omitempty"`
	// Fallback stands in where Expression cannot be bound. Only built-in rules have one.
	Fallback string `json:"fallback,omitempty"`
}

// Rejects reports whether breaking the rule sends a row to trash.
func (r Rule) Rejects() bool { return r.Severity != "warn" }

// What to do about a rule whose column a file lacks.
const (
	MissingIsNull  = "null"
	MissingIsError = "error"
	MissingSkips   = "skip"
	// MissingBuiltIn skips, with advice for those who gave no rules.
	MissingBuiltIn = "built-in"
)

// Options hold for all the rules of a call.
type Options struct {
	OnMissing string
	// Now is the value of now().
	Now time.Time
	// First is the number that messages give the first rule, for a set that is a part of the call's rules.
	First int
}

// A Set is a list of parsed rules.
type Set struct {
	Rules     []Rule
	options   Options
	trees     []*node
	fallbacks []*node
	keys      []Key
}

// Columns answers which columns any of its files has.
type Columns interface {
	// Has reports whether a column or field has this name, ignoring case and outer spaces.
	Has(name string) bool
	// Names lists them all.
	Names() []string
	String() string
}

// Compile parses rules, and checks that the target has their columns.
func Compile(rules []Rule, options Options, target Columns) (*Set, error) {
	s := &Set{
		Rules:     rules,
		options:   options,
		trees:     make([]*node, len(rules)),
		fallbacks: make([]*node, len(rules)),
	}
	for i, r := range rules {
		problem := attempt(func() {
			if s.options.OnMissing == MissingBuiltIn {
				s.trees[i] = parse(r.Expression)
				if r.Fallback != "" {
					s.fallbacks[i] = parse(r.Fallback)
				}
				return
			}
			s.trees[i] = read(r.Expression, target.Has)
			s.findKeys(i)
			checkAggregates(s.trees[i])
			if s.options.OnMissing != MissingSkips {
				requireColumns(r.Expression, s.trees[i], target)
			}
		})
		if problem != nil {
			return nil, s.explain(i, problem)
		}
	}
	return s, nil
}

// requireColumns fails at the first column of a rule that the target lacks.
func requireColumns(expression string, tree *node, target Columns) {
	tree.walk(func(parent *node) {
		for i, n := range parent.args {
			if n.op == opColumn && !target.Has(n.text) {
				failMissing(expression, n.text, target, parent.op == "IN" && i > 0)
			}
		}
	})
	if tree.op == opColumn && !target.Has(tree.text) {
		failMissing(expression, tree.text, target, false)
	}
}

func failMissing(expression, name string, target Columns, inList bool) {
	isSign := func(word string) bool {
		return slices.Contains([]string{"+", "-", "*", "/", "%", "||", "THEN"}, strings.ToUpper(word))
	}
	if slices.ContainsFunc(strings.Fields(name), isSign) {
		parse(expression) // This is an expression, and its own mistake says more.
	}
	advice := cmp.Or(adviceWithin(name), Suggest(name, target.Names()))
	if inList {
		advice = "If it is text, put it in quotes. " + advice
	}
	fail(-1, "%s has no column %q. %s", target, name, advice)
}

// Only returns the error rules whose columns all pass the test.
func (s *Set) Only(test func(name string) bool) *Set {
	subset := *s
	subset.trees = make([]*node, len(s.trees))
	for i, tree := range s.trees {
		names, passed := 0, 0
		tree.columns(func(n *node) {
			names++
			if test(n.text) {
				passed++
			}
		})
		if names > 0 && passed == names && s.Rules[i].Rejects() && !tree.has(opAggregate, opUnique, opInSelect) {
			subset.trees[i] = tree
		}
	}
	return &subset
}

// Without returns the rules but for some, by their indices.
func (s *Set) Without(leftOut []int) *Set {
	subset := *s
	subset.trees = slices.Clone(s.trees)
	for _, i := range leftOut {
		subset.trees[i] = nil
	}
	return &subset
}

// Has reports whether rule i is not left out.
func (s *Set) Has(i int) bool { return s.trees[i] != nil }

// BareWords returns the unquoted words that are read as text or as current_date, for want of a column with that name.
func (s *Set) BareWords() (words []string) {
	for _, tree := range s.trees {
		if tree == nil {
			continue
		}
		tree.walk(func(n *node) {
			if n.op == opBare || n.op == opToday {
				words = append(words, n.text)
			}
			if n.expression != nil && n.expression.has(opToday) {
				words = append(words, opToday)
			}
		})
	}
	return words
}
