package rule

import (
	"slices"
	"strings"
)

// A node of the syntax tree. Its op is a keyword in upper case, a function in
// lower case, a symbol, or one of the constants below.
type node struct {
	op   string
	text string // of a leaf
	args []*node
	pos  int

	matcher func(text []byte) bool // of LIKE, ILIKE and MATCHES
	source  string                 // of an aggregate: the call as it was written
	isWord  bool                   // of a column: it has no backticks, so it may turn out to be current_date
	// followsMinus is set for a minus sign that touches one before it, as the start of a comment does in SQL.
	followsMinus bool
	// expression is what a bare word means against anything but text, or nil. It is not among args, since against
	// text the rule does not read its columns.
	expression *node
	result     *operand // of opResult
	key        int      // of what has a key: its place in Set.Keys
}

const (
	opColumn = "column"
	opNumber = "number"
	opText   = "text"
	opTime   = "time"
	// opBare is the unquoted right side of the base form: text if the column is
	// text, and otherwise its one argument, if it has one.
	opBare   = "bare"
	opNegate = "negate"
	// opCaseOf is CASE with a subject, which is its first argument. In both forms a WHEN and its THEN follow
	// in turn, and the last argument is ELSE.
	opCaseOf   = "CASE OF"
	opDistinct = "IS DISTINCT FROM"
	opToday    = "current_date"
	// opAggregate has its function as text, or "count distinct". count(*) has no argument.
	opAggregate = "aggregate"
	// opResult stands for an aggregate once all rows have been read.
	opResult = "result"
	// opInSelect has the parts of a key as arguments, and the subquery as text.
	opInSelect = "IN SELECT"
	// opKey is the (a, b) before a subquery. It does not outlive parsing.
	opKey = "key"
	// opUnique has two opLists as arguments: the key, and what follows BY. Its text is FIRST, LAST or empty.
	opUnique = "UNIQUE"
	opList   = "list"
	// opBound is made while binding, to stand for an operand.
	opBound = "bound"
)

var keywords = []string{"AND", "OR", "NOT", "IS", "IN", "BETWEEN", "LIKE", "MATCHES"}

// walk calls visit for n and everything below it.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, arg := range n.args {
		arg.walk(visit)
	}
}

// has reports whether n or anything below it is one of ops.
func (n *node) has(ops ...string) bool {
	return slices.Contains(ops, n.op) || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.has(ops...) })
}

// negates reports whether a node lies below an odd number of negations.
func (n *node) negates(below *node) (negated bool) {
	for n != below {
		negated = negated != (n.op == "NOT" || n.op == "IS FALSE")
		n = n.args[slices.IndexFunc(n.args, func(arg *node) (found bool) {
			arg.walk(func(each *node) { found = found || each == below })
			return found
		})]
	}
	return negated
}

// columns calls visit for each column that the tree names.
func (n *node) columns(visit func(*node)) {
	n.walk(func(below *node) {
		if below.op == opColumn {
			visit(below)
		}
	})
}

// isLogic reports whether op makes a condition of other conditions.
func isLogic(op string) bool {
	return slices.Contains([]string{"AND", "OR", "NOT", "IS TRUE", "IS FALSE"}, op)
}

func not(n *node) *node { return &node{op: "NOT", args: []*node{n}, pos: n.pos} }

func compare(op string, left, right *node, pos int) *node {
	switch op {
	case "=":
		op = "=="
	case "<>":
		op = "!="
	}
	return &node{op: op, args: []*node{left, right}, pos: pos}
}

func isKeyword(word string) bool { return slices.Contains(keywords, strings.ToUpper(word)) }
