package rule

import (
	"slices"

	"basalticred/native/internal/column"
)

// Revision changes with each correction to how one of the rules is judged, so that
// an incremental run writes again what an earlier release may have got wrong.
//
// Revision 1 is for tests of a value that is computed from one column, such as abs(x) > 5.
// Release 0.1.0 passed a whole row group if its least and greatest integer passed.
func Revision(rules []Rule) int {
	for _, r := range rules {
		var tree *node
		if attempt(func() { tree = parse(r.Expression) }) == nil && computesOnOneColumn(tree) {
			return 1
		}
	}
	return 0
}

func computesOnOneColumn(n *node) bool {
	if isLogic(n.op) {
		return slices.ContainsFunc(n.args, computesOnOneColumn)
	}
	names := map[string]bool{}
	n.columns(func(c *node) { names[column.Fold(c.text)] = true })
	return len(names) == 1 && slices.ContainsFunc(n.args, func(arg *node) bool { return len(arg.args) > 0 })
}
