package rule

import (
	"slices"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

func isCondition(op string) bool {
	tests := []string{"IN", "BETWEEN", "LIKE", "ILIKE", "MATCHES", "IS NULL", "is_nan", "list_contains",
		opDistinct, opInSelect}
	return isLogic(op) || slices.Contains(tests, op) || slices.Contains(comparisons, op)
}

// condition binds the predicate "n is true", or "n is false" if negated. The
// largest parts that read a single column are set up to be judged per dictionary entry.
func (b *binder) condition(n *node, negated bool) *predicate {
	key := polarized{n, negated}
	if b.conditions[key] == nil {
		defer b.enter(b.enter(site{n, true}))
		if slot := b.onlySlot(n); slot < 0 {
			b.conditions[key] = b.logic(n, negated)
		} else {
			b.inOneColumn = true
			defer func() { b.inOneColumn = false }()
			b.conditions[key] = perEntry(slot, b.inputs[slot].kind, b.logic(n, negated))
		}
	}
	return b.conditions[key]
}

// onlySlot is soleSlot, unless something around n has already singled out its column.
func (b *binder) onlySlot(n *node) int {
	if b.inOneColumn {
		return -1
	}
	return b.soleSlot(n)
}

// soleSlot returns the one column that n reads, if n can be judged on that column's entries. Otherwise it is -1.
func (b *binder) soleSlot(n *node) int {
	only, several := -1, false
	n.columns(func(c *node) {
		several = several || only >= 0 && only != b.slot(c)
		only = b.slot(c)
	})
	if several || n.has(opUnique, opInSelect) || only >= 0 && b.needsRanks(n, only) {
		return -1
	}
	return only
}

func (b *binder) logic(n *node, negated bool) *predicate {
	switch n.op {
	case "NOT":
		return b.condition(n.args[0], !negated)
	case "AND", "OR":
		parts := make([]*predicate, len(n.args))
		for i, arg := range n.args {
			parts[i] = b.condition(arg, negated)
		}
		return join(parts, (n.op == "AND") != negated)
	case "BETWEEN":
		return join([]*predicate{
			b.comparison(">=", n.args[0], n.args[1]).predicate(negated),
			b.comparison("<=", n.args[0], n.args[2]).predicate(negated),
		}, !negated)
	case "IN":
		return b.membership(n.args[0], n.args[1:], negated)
	case "IS TRUE", "IS FALSE":
		is := b.condition(n.args[0], n.op == "IS FALSE")
		return test{
			run: func(f *frame) (kernel.Mask, kernel.Mask) { return is.eval(f), kernel.Mask{} },
		}.predicate(negated)
	case "IS NULL":
		return b.nullTest(n.args[0], negated)
	case opDistinct:
		return b.distinct(n.args[0], n.args[1]).predicate(negated)
	case "list_contains":
		return b.contains(n).predicate(negated)
	case opInSelect:
		return b.reference(n, negated)
	case opUnique:
		return b.uniqueness(n).predicate(negated)
	case "LIKE", "ILIKE", "MATCHES":
		return textTest(b.text(n.args[0], n.op), n.matcher).predicate(negated)
	case "is_nan":
		number := b.number(b.operand(n.args[0]), n.args[0], "is_nan")
		return test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
			v := f.values(number)
			return kernel.MaskOf(f.rows, func(row int) bool {
				return v.floats != nil && v.floats[row] != v.floats[row]
			}), v.valid
		}}.predicate(negated)
	}
	if isCondition(n.op) {
		return b.comparison(n.op, n.args[0], n.args[1]).predicate(negated)
	}
	flag := b.operand(n)
	if flag.class != classBool && flag.class != classNull && (flag.origin == nil || !flag.isPlainText()) {
		fail(n.pos, "%s is not a condition. Compare it with something, as in x > 0", flag)
	}
	return b.comparison("==", n, &node{op: "TRUE", text: "true"}).predicate(negated)
}

// join combines predicates with AND if all is set, and with OR if not.
func join(parts []*predicate, all bool) *predicate {
	return &predicate{
		convex: all && !slices.ContainsFunc(parts, func(p *predicate) bool { return !p.convex }),
		eval: func(f *frame) kernel.Mask {
			m := parts[0].eval(f)
			mark := f.mark() // What the first part has computed may be the subject of all.
			for _, part := range parts[1:] {
				if all {
					m.And(part.eval(f))
				} else {
					m.Or(part.eval(f))
				}
				f.forget(mark)
			}
			return m
		},
	}
}

// A test is a condition without logic in it.
type test struct {
	// run returns the rows for which it holds, which the caller may change, and
	// those for which the answer is known, or the zero Mask for all.
	run    func(*frame) (holds, known kernel.Mask)
	convex bool
	point  point
}

// unknown is the test of anything against null.
var unknown = test{point: point{domain: domain{kind: pointNull}}, run: func(f *frame) (kernel.Mask, kernel.Mask) {
	return kernel.NewMask(f.rows), kernel.NewMask(f.rows)
}}

func (t test) predicate(negated bool) *predicate {
	return &predicate{convex: t.convex && !negated, eval: func(f *frame) kernel.Mask {
		holds, known := t.run(f)
		if negated {
			holds.Not()
		}
		return holds.And(known)
	}}
}

func textTest(text *operand, holds func([]byte) bool) test {
	if text.class == classNull {
		return unknown
	}
	return test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		v := f.values(text)
		if v.valid.IsNil() {
			return kernel.MaskOf(f.rows, func(row int) bool { return holds(v.text(row)) }), v.valid
		}
		return kernel.MaskOf(f.rows, func(row int) bool { return v.valid.Has(row) && holds(v.text(row)) }), v.valid
	}}
}

func (b *binder) nullTest(n *node, negated bool) *predicate {
	subject := b.operand(n)
	if negated && subject.isColumn() {
		b.currentRule.required = append(b.currentRule.required, subject.slot)
	}
	return &predicate{convex: subject.isColumn(), eval: func(f *frame) kernel.Mask {
		present := kernel.Filled(f.rows, true)
		if subject.isColumn() {
			present.And(column.Validity(f.data(subject.slot)))
		} else {
			present.And(f.values(subject).valid)
		}
		if negated {
			return present
		}
		return present.Not()
	}}
}
