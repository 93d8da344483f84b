package rule

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// The grammar of calls, CASE and CAST. None of their words is reserved: each counts only where a column cannot stand.

// A prototype says how a function is called.
type prototype struct {
	fewest, most int // arguments
	usage        string
}

var functions = map[string]prototype{
	"abs": {1, 1, "x"}, "is_nan": {1, 1, "x"}, "floor": {1, 1, "x"}, "ceil": {1, 1, "x"},
	"round":  {1, 2, "x, places"},
	"length": {1, 1, "text"}, "lower": {1, 1, "text"}, "upper": {1, 1, "text"}, "trim": {1, 1, "text"},
	"substr": {2, 3, "text, start, length"},
	"year":   {1, 1, "x"}, "month": {1, 1, "x"}, "day": {1, 1, "x"}, "hour": {1, 1, "x"}, "date": {1, 1, "x"},
	"now":           {0, 0, ""},
	"coalesce":      {1, math.MaxInt, "x, y, ..."},
	"nullif":        {2, 2, "x, y"},
	"list_contains": {2, 2, "list, x"},
}

var aggregateFunctions = []string{"count", "count_if", "sum", "avg", "min", "max", "stddev"}

// call reads what follows the name of a function.
func (p *parser) call(name *node) *node {
	op := strings.ToLower(name.text)
	wanted, known := functions[op]
	switch {
	case op == "cast":
		return p.cast(name.pos)
	case slices.Contains(aggregateFunctions, op):
		return p.aggregateCall(op, name.pos)
	case op == "unique":
		fail(name.pos, uniqueAdvice)
	case !known && adviceFor(op) != "":
		fail(name.pos, "there is no function %q. %s", name.text, adviceFor(op))
	case !known:
		names := slices.AppendSeq(append([]string{"cast"}, aggregateFunctions...), maps.Keys(functions))
		slices.Sort(names)
		fail(name.pos, "there is no function %q. The functions are %s", name.text, strings.Join(names, ", "))
	}

	name.op = op
	if p.tokens[1].is(")") {
		p.tokens = p.tokens[2:]
	} else {
		name.args = p.list()
	}
	if len(name.args) < wanted.fewest || len(name.args) > wanted.most {
		fail(name.pos, "%s has the wrong number of arguments. Write %s(%s)", op, op, wanted.usage)
	}
	return name
}

func (p *parser) aggregateCall(function string, pos int) *node {
	tree := &node{op: opAggregate, text: function, pos: pos}
	p.require("(")
	isDistinct := p.peek().is("DISTINCT") && p.tokens[1].startsValue()
	switch {
	case isDistinct && function != "count":
		fail(p.peek().pos, "only count takes DISTINCT")
	case isDistinct:
		p.advance()
		tree.text, tree.args = "count distinct", p.separated(p.either)
	case function != "count" || p.accept("*") == "":
		tree.args = []*node{p.either()}
	}
	end := p.peek().pos
	p.require(")")
	tree.source = p.rule[pos : end+1]
	return tree
}

func (p *parser) cast(pos int) *node {
	p.require("(")
	tree := &node{op: "CAST", args: []*node{p.either()}, pos: pos}
	p.require("AS")
	if p.peek().kind != tokenType || p.peek().text == "" {
		p.expected("a type")
	}
	name := p.advance()
	tree.text = name.text
	parseType(name.text, name.pos)
	p.require(")")
	return tree
}

// startsCase reports whether the word CASE, which has just been read, is not a column.
func (p *parser) startsCase() bool {
	if !p.peek().is("-", "+", "NOT") {
		return p.peek().startsValue()
	}
	// `case - 1` is a subtraction, unless WHEN follows it.
	at := slices.IndexFunc(p.tokens, func(t token) bool { return t.is("CASE", "WHEN", "THEN", "ELSE", "END") })
	return at > 0 && p.tokens[at].is("WHEN") && p.tokens[at-1].endsValue()
}

// cases reads what follows CASE.
func (p *parser) cases(pos int) *node {
	tree := &node{op: "CASE", pos: pos}
	if !p.peek().is("WHEN") {
		tree.op, tree.args = opCaseOf, []*node{p.either()}
	}
	p.require("WHEN")
	for more := true; more; more = p.accept("WHEN") != "" {
		when := p.either()
		p.require("THEN")
		tree.args = append(tree.args, when, p.either())
	}

	otherwise := &node{op: "NULL", pos: p.peek().pos}
	if p.accept("ELSE") != "" {
		otherwise = p.either()
	}
	p.require("END")
	tree.args = append(tree.args, otherwise)
	return tree
}
