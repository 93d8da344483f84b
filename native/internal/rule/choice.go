package rule

import (
	"slices"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
)

// CASE, coalesce and nullif all give each row the value of the first branch that takes it.

type branch struct {
	node  *node
	value *operand // in the type of the whole choice
	// guard is the condition under which the branch takes a row. If it is nil, the branch takes those in which it
	// is not null, and the last branch takes all that are left.
	guard *node
	holds *predicate // of guard
}

// branchesOf spells out a choice.
func branchesOf(n *node) (branches []branch) {
	args, last := n.args, len(n.args)-1
	switch n.op {
	case "nullif":
		return []branch{{node: &node{op: "NULL"}, guard: compare("==", args[0], args[1], n.pos)}, {node: args[0]}}
	case "coalesce":
		for _, arg := range args[:last] {
			branches = append(branches, branch{node: arg})
		}
	case "CASE":
		for pair := range slices.Chunk(args[:last], 2) {
			branches = append(branches, branch{node: pair[1], guard: pair[0]})
		}
	case opCaseOf:
		for pair := range slices.Chunk(args[1:last], 2) {
			branches = append(branches, branch{node: pair[1], guard: compare("==", args[0], pair[0], pair[0].pos)})
		}
	}
	return append(branches, branch{node: args[last]})
}

func (b *binder) choice(n *node) *operand {
	branches := branchesOf(n)
	b.forgive(func() {
		for i, br := range branches {
			if br.guard != nil {
				branches[i].holds = b.condition(br.guard, false)
			} else if i < len(branches)-1 && !isLiteral(br.node) && !b.isOpen(br.node) { // Text is read in unite.
				b.operand(br.node)
			}
		}
	})
	like := b.unite(n, branches)
	b.choices[n] = branches
	if like.class == classNull {
		return nullOperand()
	}

	hasDigits := like.class == classFloat && like.floatBits() == 64 && slices.ContainsFunc(branches,
		func(br branch) bool { return br.value.hasDigits || br.value.class == classExact })
	result := computed(like, like.label, func(f *frame) *values { return choose(f, &like, hasDigits, branches) })
	result.hasDigits = hasDigits
	return result
}

// eachTaken calls visit for each branch with the rows that reach it, and those that it takes.
func eachTaken(f *frame, branches []branch, visit func(i int, reached, taken kernel.Mask)) {
	left, mark := kernel.Filled(f.rows, true), 0
	for i, br := range branches {
		taken := left.Clone()
		if br.guard != nil {
			taken.And(br.holds.eval(f))
		} else if i < len(branches)-1 {
			v := f.values(br.value) // An unreadable cell is no null, so it must not turn into the next value.
			taken.AndNot(v.unknown(f.rows).AndNot(v.unreadable()))
		}
		if i == 0 {
			mark = f.mark() // What the first guard has computed may be the subject of all.
		}

		visit(i, left, taken)
		f.forget(mark)
		if left.AndNot(taken).Count() == 0 {
			return
		}
	}
}

// choose gathers each row's value from its branch.
func choose(f *frame, like *operand, hasDigits bool, branches []branch) *values {
	v := &values{valid: kernel.NewMask(f.rows)}
	var texts []func(row int) []byte // by branch
	var chosen []int32               // by row
	switch like.class {
	case classBool:
		v.truth = kernel.NewMask(f.rows)
	case classExact:
		v.small = make([]int64, f.rows)
	case classFloat:
		v.floats = make([]float64, f.rows)
	}
	if like.class == classText || hasDigits {
		texts, chosen = make([]func(int) []byte, len(branches)), make([]int32, f.rows)
		v.text = func(row int) []byte { return texts[chosen[row]](row) }
		v.cell = v.text
	}

	eachTaken(f, branches, func(i int, _, taken kernel.Mask) {
		o := branches[i].value
		if o.class == classNull || taken.Count() == 0 {
			return
		}
		from := f.values(o)
		taken = taken.Clone().And(from.valid)
		v.valid.Or(taken)
		switch like.class {
		case classBool:
			v.truth.Or(taken.Clone().And(from.truth))
		case classExact:
			v.setExact(f.atScale(o, like.scale), taken)
		case classFloat:
			floats, bits := f.floats(o), like.floatBits()
			for row := range taken.Ones() {
				v.floats[row] = narrowed(floats[row], bits)
			}
		}
		if texts != nil {
			texts[i] = textOrDigits(o, from)
			for row := range taken.Ones() {
				chosen[row] = int32(i)
			}
		}
	})
	return v
}

// setExact copies some rows of integers into v.
func (v *values) setExact(from *values, rows kernel.Mask) {
	if from.wide == nil && v.wide == nil {
		for start, end := range rows.Runs() {
			copy(v.small[start:end], from.small[start:end])
		}
		return
	}
	v.widen()
	for row := range rows.Ones() {
		v.wide[row] = from.big(row)
	}
}

// textOrDigits returns the text of a branch, or the digits of its numbers. A float has none beyond its value.
func textOrDigits(o *operand, v *values) func(row int) []byte {
	switch {
	case v.text != nil:
		return v.text
	case o.class == classFloat:
		return func(int) []byte { return nil }
	case o.single != nil: // Its values need not stay in memory for this.
		digits := decimalText(o, v, 0)
		return func(int) []byte { return digits }
	}
	return func(row int) []byte { return decimalText(o, v, row) }
}

// unknown returns the rows that have no value.
func (v *values) unknown(rows int) kernel.Mask { return kernel.Filled(rows, true).And(v.valid).Not() }

// unreadable returns the rows whose text is neither a value nor a word for null.
func (v *values) unreadable() kernel.Mask {
	return kernel.MaskOf(len(v.outcomes), func(row int) bool { return v.outcomes[row] >= cell.Unreadable })
}
