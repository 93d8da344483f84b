package rule

import "regexp"

// A rule has no comments outside a subquery. To release 0.1, 5--1 was 6 and a -- b was text, and programs that build
// their rules rely on that. So what SQL would take for a comment keeps its meaning, and is always told of.

const commentAdvice = "A rule has no comments, and a remark goes in its description"

// hasComment reports whether SQL would see a comment in a rule, outside its quotes and subqueries.
func hasComment(rule string) (found bool) {
	attempt(func() { // The words of a comment need not be tokens.
		eachToken(rule, func(t token) { found = found || t.kind == tokenSymbol && commentLength(rule[t.pos:]) > 0 })
	})
	return found
}

// remark matches the start of a comment in unquoted text. Text such as --, a--b and Apt #4 has none.
var remark = regexp.MustCompile(`\s--|--\s|\s#\s`)

// lintComments notes a rule that is valid only because something like a comment is read as a part of it.
func (b *binder) lintComments(i int, tree *node) {
	if word := bareWord(tree); word != nil && b.operand(tree.args[0]).class == classText {
		if remark.MatchString(word.text) {
			b.advise(i, "compares with all of the text '"+word.text+"'. Put it in quotes if that is meant. "+
				commentAdvice)
		}
		return
	}

	hasDashes := false
	tree.walk(func(n *node) { hasDashes = hasDashes || n.followsMinus })
	if hasDashes {
		b.advise(i, "reads -- as two minus signs. Write - - if that is meant. "+commentAdvice)
	}
}
