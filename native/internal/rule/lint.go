package rule

import "slices"

// lint notes the valid tests that give every row the same verdict, through a habit from another language.
func (b *binder) lint(i int, n *node) {
	if isLogic(n.op) {
		for _, arg := range n.args {
			b.lint(i, arg)
		}
		return
	}
	isNull := func(arg *node) bool { return arg.op == "NULL" }
	if b.meetsNull(n) || slices.Contains(comparisons, n.op) && slices.ContainsFunc(n.args, isNull) {
		b.note("%s compares with NULL, which is never true. Write IS NULL or IS NOT NULL. This is for", b.set.label(i))
	}
	readsColumn := false
	n.columns(func(*node) { readsColumn = true })
	if readsColumn {
		return
	}
	n.walk(func(leaf *node) {
		if leaf.op == opText && slices.ContainsFunc(b.own, func(p place) bool { return p.name == leaf.text }) {
			b.note("%s tests the text '%s', and not the column of that name. Put a name in backticks. This is for",
				b.set.label(i), leaf.text)
		}
	})
}

// meetsNull reports whether n is the base form with NULL on its right, which against text is a word like any other.
func (b *binder) meetsNull(n *node) bool {
	if len(n.args) != 2 || n.args[1].op != opBare || len(n.args[1].args) == 0 || n.args[1].args[0].op != "NULL" {
		return false
	}
	return b.operand(n.args[0]).class != classText
}
