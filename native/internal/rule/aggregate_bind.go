package rule

import (
	"slices"

	"basalticred/native/internal/aggregate"
)

// A boundAggregate is an aggregate whose argument is bound to one file.
type boundAggregate struct {
	call *node
	// counted is set for count_if, and value for the others that have one argument.
	counted *predicate
	value   *operand
	// text is set if value is that operand's cells, read as numbers or times.
	text *operand
	kind valueKind
	// watch is nil for count(DISTINCT), whose key has its own.
	watch *watch
}

// bindAggregates is the counterpart of binding a condition, for rule i with aggregates.
func (b *binder) bindAggregates(i int, tree *node) {
	var typed []Partial
	for _, call := range aggregatesOf(tree) {
		bound := b.aggregate(tree, call)
		b.currentRule.aggregates = append(b.currentRule.aggregates, bound)
		typed = append(typed, Partial{Kind: bound.kind})
		if bound.counted != nil {
			b.lint(i, call.args[0])
		} else {
			b.lintValues(i, call.args)
		}
	}
	b.warnOfEveryUnread()

	// A mistake in the condition shows now, before any row has been read or written.
	if _, problem := b.set.bindResults(i, typed); problem != nil {
		panic(*problem)
	}
}

func (b *binder) aggregate(tree, call *node) boundAggregate {
	a := boundAggregate{call: call}
	consequence := "leaves out of " + call.source + " the rows in which its argument"
	switch {
	case call.text == countDistinct:
		b.watchKey(b.bindKey(call.key, call.args, nil), call.args, consequence)
		return a
	case len(call.args) == 0:
		return a
	case call.text == "count_if":
		a.counted = b.condition(call.args[0], false)
		a.watch = b.watch(site{call.args[0], true}, consequence)
		return a
	case call.text == "count":
		a.value = b.operand(call.args[0])
		a.watch = b.watch(site{call.args[0], false}, consequence)
		return a
	}

	function := aggregate.Function(call.text)
	a.value = b.operand(call.args[0])
	if a.value.uuid && function.Selects() {
		a.value = uuidText(a.value)
	} else if a.value.isPlainText() {
		if as, found := b.formOfText(tree, call, a.value); found {
			a.text, a.value = a.value, b.readAs(a.value, as, call.pos)
		}
	}

	switch o := a.value; {
	case o.class == classBool:
		fail(call.pos, "%s does not take %s. count_if counts the rows in which that is true", function, o)
	case o.class == classOther && function.Selects():
		fail(call.pos, "%s takes numbers, times or text, not %s", function, o)
	case !function.Selects() && o.class != classNull && o.dim != dimNumber && o.dim != dimDuration:
		fail(call.pos, "%s takes numbers or durations, not %s", function, o)
	}
	a.watch = b.watch(site{call.args[0], false}, consequence)
	a.kind = kindOf(a.value, a.text != nil)
	return a
}

// formOfText returns what an aggregate reads text as. min and max go by what their result is compared
// with, so that the greatest of the months 9 and 12 is 12. If that says nothing, they go by bytes.
func (b *binder) formOfText(tree, call *node, text *operand) (as form, found bool) {
	if meetsDuration(tree, call) {
		return formDuration, true
	}
	if !aggregate.Function(call.text).Selects() {
		return formNumber, true
	}
	if b.isRanked(text) {
		fail(call.pos, "%s has ordered categories, which %s does not rank. Use count_if with a comparison",
			text, call.text)
	}
	for _, hint := range hintsAround(tree, call) {
		_, clock := literalLocale.ReadClock([]byte(hint.text))
		switch instant := writtenInstant(hint.text); {
		case hint.op == opNumber:
			as, found = formNumber, true
		case hint.op != opText && hint.op != opTime:
			return formInstant, true
		case instant != nil:
			return instant.form(), true
		case clock.OK():
			return formClock, true
		}
	}
	return as, found
}

// meetsDuration reports whether an aggregate itself, and not a difference of two, is compared with a duration.
func meetsDuration(tree, call *node) (found bool) {
	isInterval := func(n *node) bool { return n.op == "INTERVAL" }
	tree.walk(func(n *node) {
		if compares(n.op) && slices.ContainsFunc(n.args, call.isSameCall) && slices.ContainsFunc(n.args, isInterval) {
			found = true
		}
	})
	return found
}

func compares(op string) bool {
	return op == "BETWEEN" || op == "IN" || slices.Contains(comparisons, op)
}

// hintsAround returns the literals and the functions of time in the tests that use an aggregate as it is,
// or in arithmetic.
func hintsAround(tree, call *node) (hints []*node) {
	var isUsed bool
	var collect func(n *node)
	collect = func(n *node) {
		switch n.op {
		case opAggregate:
			isUsed = isUsed || n.isSameCall(call)
		case opNumber, opText, opTime, "INTERVAL", "now", opToday:
			hints = append(hints, n)
		case "year", "month", "day", "hour", "date":
			hints = append(hints, n)
			fallthrough
		case "+", "-", "*", "/", "%", opNegate, "abs", "round", "floor", "ceil", "coalesce":
			for _, arg := range n.args {
				collect(arg)
			}
		}
	}

	tree.walk(func(n *node) {
		if compares(n.op) {
			before := len(hints)
			isUsed = false
			for _, arg := range n.args {
				collect(arg)
			}
			if !isUsed {
				hints = hints[:before]
			}
		}
	})
	return hints
}
