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

	matcher func(text []byte) bool // of LIKE and MATCHES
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
)

var functions = []string{"abs", "length", "lower", "upper", "trim", "is_nan"}

var keywords = []string{"AND", "OR", "NOT", "IS", "IN", "BETWEEN", "LIKE", "MATCHES"}

// walk calls visit for n and everything below it.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, arg := range n.args {
		arg.walk(visit)
	}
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
