package rule

import (
	"slices"

	"basalticred/native/internal/kernel"
)

// A value is unknown for one of two reasons. It is null, or it has failed: a cell could not be read or cast, a result
// overflowed, or a divisor was zero. Most rules need not tell which, so values do not, and it is worked out here.

// A site is a part of a rule, as a value or as a condition. A column of text is itself as the first,
// and is read as a boolean as the second.
type site struct {
	*node
	isCondition bool
}

// A use is a site's reading of text as other values.
type use struct{ text, cells *operand }

// enter makes s the site that is being bound, and returns the one to go back to.
func (b *binder) enter(s site) (outer site) {
	outer, b.site = b.site, s
	return outer
}

func (b *binder) noteUse(u use) {
	if !slices.Contains(b.uses[b.site], u) {
		b.uses[b.site] = append(b.uses[b.site], u)
	}
}

// forgive binds parts of a rule that can make it hold by being unknown. Their unreadable cells count in every row.
func (b *binder) forgive(bind func()) {
	defer func(outer bool) { b.forgiven = outer }(b.forgiven)
	b.forgiven = true
	bind()
}

// distinct binds IS DISTINCT FROM, for which null is a value like any other. An unreadable cell leaves it unknown.
func (b *binder) distinct(left, right *node) test {
	var sides [2]*operand
	b.expect(left, right)
	b.expect(right, left)
	b.forgive(func() {
		for i, n := range []*node{left, right} {
			if !isLiteral(n) {
				sides[i] = b.operand(n)
			}
		}
	})
	same, uses := b.comparison("==", left, right), b.uses[b.site]

	nullIn := func(f *frame, side *operand) kernel.Mask {
		if side == nil {
			return kernel.NewMask(f.rows)
		}
		if i := slices.IndexFunc(uses, func(u use) bool { return u.text == side }); i >= 0 {
			v := f.values(uses[i].cells)
			return v.unknown(f.rows).AndNot(v.unreadable())
		}
		return f.values(side).unknown(f.rows)
	}
	return test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		equal, known := same.run(f)
		x, y := nullIn(f, sides[0]), nullIn(f, sides[1])
		equal.And(known).Or(x.Clone().And(y))
		return equal.Not(), kernel.Filled(f.rows, true).And(known).Or(x).Or(y)
	}}
}

// allowNull makes a bound rule hold also where it is unknown, unless something in it has failed.
func (b *binder) allowNull(bound *boundRule, tree *node) {
	whole := site{tree, true}
	holds, unknown, failed := bound.holds, b.unknownAt(whole), b.failedAt(whole)
	excused := &predicate{eval: func(f *frame) kernel.Mask { return unknown(f).AndNot(f.values(failed).truth) }}
	if slot := b.soleSlot(tree); slot >= 0 {
		excused = perEntry(slot, b.inputs[slot].kind, excused)
	}

	bound.holds = &predicate{eval: func(f *frame) kernel.Mask {
		passed := holds.eval(f)
		if passed.Count() < f.rows {
			passed.Or(excused.eval(f))
		}
		return passed
	}}
	// No row that is left is broken for a null, unless the rule asks for a value in so many words.
	bound.fails = &predicate{eval: func(f *frame) kernel.Mask { return kernel.Filled(f.rows, true) }}
}

// unknownAt returns a function that finds the rows in which a site is unknown.
func (b *binder) unknownAt(s site) func(*frame) kernel.Mask {
	if s.isCondition {
		holds, fails := b.condition(s.node, false), b.condition(s.node, true)
		return func(f *frame) kernel.Mask { return holds.eval(f).Or(fails.eval(f)).Not() }
	}
	o := b.operand(s.node)
	return func(f *frame) kernel.Mask { return f.values(o).unknown(f.rows) }
}

// failedAt returns a boolean that is true where a site is unknown, and a failure in or below it has a part in that.
func (b *binder) failedAt(s site) *operand {
	s.isCondition = s.isCondition || isCondition(s.op)
	if b.failures[s] != nil {
		return b.failures[s]
	}

	unknown := b.unknownAt(s)
	var causes func(*frame) kernel.Mask
	if branches := b.choices[s.node]; branches != nil && !s.isCondition {
		causes = b.failedBranches(branches)
	} else {
		causes = b.failedParts(s)
	}
	b.failures[s] = computed(operand{class: classBool}, "a failure", func(f *frame) *values {
		failed := unknown(f)
		if failed.Count() > 0 {
			failed.And(causes(f))
		}
		return &values{truth: failed}
	})
	return b.failures[s]
}

// partsOf returns the sites that s is computed from, without the literals, which are never unknown.
func (b *binder) partsOf(s site) (parts []site) {
	if s.isCondition && !isCondition(s.op) {
		return []site{{s.node, false}}
	}
	for _, arg := range s.args {
		if arg.op == opBare && len(arg.args) > 0 && b.operand(s.args[0]).class != classText {
			arg = arg.args[0]
		}
		if isLogic(s.op) || !isLiteral(arg) {
			parts = append(parts, site{arg, isLogic(s.op)})
		}
	}
	return parts
}

// failedParts finds, among the rows in which s is unknown, those where a part has failed or a cell is unreadable,
// and those where nothing is null, so that s itself must have failed.
func (b *binder) failedParts(s site) func(*frame) kernel.Mask {
	if !s.isCondition && len(s.args) == 0 {
		return func(f *frame) kernel.Mask { return kernel.NewMask(f.rows) }
	}
	var unknowns []func(*frame) kernel.Mask
	var failures []*operand
	for _, part := range b.partsOf(s) {
		unknowns, failures = append(unknowns, b.unknownAt(part)), append(failures, b.failedAt(part))
	}
	uses := b.uses[s]

	return func(f *frame) kernel.Mask {
		failed, explained, mark := kernel.NewMask(f.rows), kernel.NewMask(f.rows), f.mark()
		for i := range unknowns {
			explained.Or(unknowns[i](f))
			failed.Or(f.values(failures[i]).truth)
			f.forget(mark)
		}
		for _, u := range uses { // A word for null, such as NA, is null.
			explained.Or(f.values(u.cells).unknown(f.rows))
			failed.Or(f.values(u.cells).unreadable())
			f.forget(mark)
		}
		return failed.Or(explained.Not())
	}
}

// failedBranches finds the rows in which a choice has met a failure on its way, or in the branch that it took.
func (b *binder) failedBranches(branches []branch) func(*frame) kernel.Mask {
	guards, results := make([]*operand, len(branches)), make([]*operand, len(branches))
	for i, br := range branches {
		if !isLiteral(br.node) {
			results[i] = b.failedAt(site{br.node, false})
		}
		if guards[i] = results[i]; br.guard != nil {
			guards[i] = b.failedAt(site{br.guard, true})
		}
	}

	return func(f *frame) kernel.Mask {
		failed := kernel.NewMask(f.rows)
		eachTaken(f, branches, func(i int, reached, taken kernel.Mask) {
			if guards[i] != nil {
				failed.Or(reached.Clone().And(f.values(guards[i]).truth))
			}
			if results[i] != nil {
				bad := f.values(results[i]).truth.Clone().Or(f.values(branches[i].value).unreadable())
				failed.Or(bad.And(taken))
			}
		})
		return failed
	}
}
