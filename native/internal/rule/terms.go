package rule

import (
	"slices"

	"basalticred/native/internal/cell"
)

// Text in arithmetic is a number, unless the other term or what the result meets makes it a time.

// isOpen reports whether n is text, or is computed from text in a way that leaves its kind open.
func (b *binder) isOpen(n *node) bool {
	switch n.op {
	case opColumn, "substr", "||", "CASE", opCaseOf, "coalesce", "nullif", "CAST":
		return b.operand(n).isPlainText()
	case "trim", "lower", "upper":
		return true
	case "abs", opNegate:
		return b.isOpen(n.args[0])
	case "+", "-", "*", "/":
		return b.isOpen(n.args[0]) || b.isOpen(n.args[1])
	}
	return false
}

func (b *binder) isText(n *node) bool {
	return !slices.Contains([]string{"+", "-", "*", "/", "abs", opNegate}, n.op) && b.isOpen(n)
}

// expect notes the kind of time that arithmetic on text is about to meet, if the other side says so by itself.
func (b *binder) expect(n, other *node) {
	if b.operands[n] != nil || !b.isOpen(n) || b.isOpen(other) {
		return
	}
	if !isLiteral(other) {
		b.expected[n] = b.operand(other)
		return
	}
	if instant := writtenInstant(other.text); instant != nil {
		b.expected[n] = instant
	} else if isDuration(other.text) {
		b.expected[n] = &operand{class: classExact, dim: dimDuration}
	}
}

// writtenInstant returns the type of a literal that is a date or timestamp, or nil.
func writtenInstant(text string) *operand {
	t, ok := cell.ISO([]byte(text))
	if !ok {
		return nil
	}
	like := &operand{class: classExact, dim: dimInstant, loose: true}
	if t.Zoned {
		like.zone = "UTC"
	}
	return like
}

// expects reports whether n is to meet a value of the given dimension.
func (b *binder) expects(n *node, dim dimension) bool {
	return b.expected[n] != nil && b.expected[n].dim == dim
}

// isSpan reports whether n is the time between two cells of text.
func (b *binder) isSpan(n *node) bool {
	if n.op != "-" || !b.isText(n.args[0]) || !b.isText(n.args[1]) {
		return false
	}
	holdsDates := func(arg *node) bool { return b.relyOnSpelling(b.operand(arg)).Holds == cell.Dates }
	return b.expects(n, dimDuration) || holdsDates(n.args[0]) || holdsDates(n.args[1])
}

// terms binds the two sides of an arithmetic operator. One that is open goes by the other, and so comes second.
func (b *binder) terms(n *node) (left, right *operand) {
	switch {
	case b.isOpen(n.args[1]):
		left = b.term(n, 0, nil)
		return left, b.term(n, 1, left)
	case b.isOpen(n.args[0]):
		right = b.term(n, 1, nil)
		return b.term(n, 0, right), right
	}
	return b.term(n, 0, nil), b.term(n, 1, nil)
}

// term binds side i of an arithmetic operator. known, unless nil, is the other side.
func (b *binder) term(n *node, i int, known *operand) *operand {
	own, other := n.args[i], n.args[1-i]
	switch {
	case b.isOpen(own):
		return b.openTerm(n, i, known)
	case own.op != opText && own.op != opTime:
		return b.number(b.operand(own), own, n.op)
	case isLiteral(other):
		return b.constant(own, nil)
	case !b.isOpen(other):
		return b.constant(own, b.operand(other))
	case own.op == opText && isDuration(own.text) && timeLength(own.text) == 0:
		return b.constant(&node{op: "INTERVAL", text: own.text, pos: own.pos}, nil)
	}
	return b.constant(own, writtenInstant(own.text))
}

// openTerm binds a side that is text or comes from it.
func (b *binder) openTerm(n *node, i int, known *operand) *operand {
	own := n.args[i]
	as := b.formOfTerm(n, i, known)
	if b.isText(own) {
		return b.readAs(b.operand(own), as, own.pos)
	}
	b.expected[own] = &operand{class: as.class, dim: as.dim, zone: as.zone, loose: as.loose}
	return b.operand(own)
}

func (b *binder) formOfTerm(n *node, i int, known *operand) form {
	dim := dimNumber
	if known != nil {
		dim = known.dim
	}
	isSum, isText := n.op == "+" || n.op == "-", b.isText(n.args[i])
	switch {
	case dim == dimInstant && n.op == "-" && isText || dim == dimClock:
		return known.form()
	case dim == dimInstant || dim == dimDuration && n.op == "/" && i == 0:
		return formDuration
	case dim == dimDuration && isSum && b.expects(n, dimInstant):
		return b.expected[n].form()
	case dim == dimDuration && isSum && (b.expects(n, dimDuration) || n.op == "-" && i == 1):
		return formDuration
	case dim == dimDuration && isSum:
		return formInstant
	case dim == dimNumber && !isSum && b.expects(n, dimDuration) && (i == 0 || n.op == "*") && !isText:
		return formDuration
	}
	return formNumber
}

// signed binds the argument of abs or the minus sign.
func (b *binder) signed(n *node) *operand {
	arg := n.args[0]
	b.expected[arg] = b.expected[n]
	if b.isText(arg) && b.expects(n, dimDuration) {
		return b.readAs(b.operand(arg), formDuration, n.pos)
	}
	return b.number(b.operand(arg), n, n.op)
}
