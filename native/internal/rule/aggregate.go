package rule

import (
	"slices"

	"basalticred/native/internal/task"
)

// A rule with aggregates is about all rows together, and no row breaks it. Its aggregates' arguments are
// bound to each file, their states are gathered from chunks and merged, and the condition around them is
// judged once, on their results.

const countDistinct = "count distinct"

// aggregatesOf returns the different aggregates of a tree, which may be nil, from left to right.
func aggregatesOf(tree *node) (found []*node) {
	if tree == nil {
		return nil
	}
	tree.walk(func(n *node) {
		if n.op == opAggregate && !slices.ContainsFunc(found, n.isSameCall) {
			found = append(found, n)
		}
	})
	return found
}

func (n *node) isSameCall(other *node) bool { return n.source == other.source }

// checkAggregates fails if a tree nests aggregates, or reads a column beside them.
func checkAggregates(tree *node) {
	calls := aggregatesOf(tree)
	for _, call := range calls {
		for _, arg := range call.args {
			if inner := aggregatesOf(arg); inner != nil {
				fail(inner[0].pos, "%s is within %s, and aggregates cannot be nested", inner[0].source, call.source)
			}
		}
	}
	if calls != nil {
		withResults(tree, func(*node) *operand { return nil }).columns(func(n *node) {
			fail(n.pos, "%s is about all rows, but the column %q has a value in each. "+
				"Put it within an aggregate too, or into a rule of its own", calls[0].source, n.text)
		})
	}
}

// withResults returns a copy of a tree in which each aggregate is a leaf that holds its result.
func withResults(n *node, result func(call *node) *operand) *node {
	if n.op == opAggregate {
		return &node{op: opResult, source: n.source, pos: n.pos, result: result(n)}
	}
	copied := *n
	copied.args = make([]*node, len(n.args))
	for i, arg := range n.args {
		copied.args[i] = withResults(arg, result)
	}
	return &copied
}

// HasAggregates reports whether rule i is about all rows together.
func (s *Set) HasAggregates(i int) bool { return s.trees[i] != nil && s.trees[i].has(opAggregate) }

// WithoutAggregates leaves out the rules that only a report can tell of, and warns of each.
func (s *Set) WithoutAggregates(notes *task.Notes) *Set {
	var leftOut []int
	for i := range s.trees {
		if s.HasAggregates(i) {
			leftOut = append(leftOut, i)
			notes.Add("a rule with an aggregate rejects no row, and only a call that gives a report checks it, "+
				"such as validate. This call has not checked", s.label(i))
		}
	}
	return s.Without(leftOut)
}
