package rule

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/keys"
)

// Parents are the result of a reference's subquery.
type Parents struct {
	Kinds []keys.Kind
	// Set is nil if they do not fit in memory. A chunk's Marks then say which rows have none.
	Set *keys.Set
}

// A boundKey is a key bound to one file.
type boundKey struct {
	parts, order []*operand
	watches      []*watch
}

func (b *binder) bindKey(number int, parts, order []*node) *boundKey {
	bind := func(nodes []*node) (operands []*operand) {
		for _, n := range nodes {
			o := b.operand(n)
			if o.class == classOther {
				fail(n.pos, "%s cannot be compared, so it is no key. Name one of its fields", o)
			}
			operands = append(operands, o)
		}
		return operands
	}
	key := &boundKey{parts: bind(parts), order: bind(order)}

	for i, o := range key.order {
		if b.isRanked(o) {
			fail(order[i].pos, "%s has ordered categories, which BY does not rank. Number them with CASE", o)
		}
		if o.isPlainText() && !o.isBytes {
			b.refuseDoubt(o, cell.Dates, order[i].pos)
			b.refuseDoubt(o, cell.Numbers, order[i].pos)
		}
	}
	if b.boundKeys == nil {
		b.boundKeys = map[int]*boundKey{}
	}
	b.boundKeys[number] = key
	return key
}

// watchKey has the key pass look for failures in some of a key's values.
func (b *binder) watchKey(key *boundKey, values []*node, consequence string) {
	for _, n := range values {
		key.watches = append(key.watches, b.watch(site{n, false}, consequence))
	}
}

// uniqueness binds UNIQUE, which holds for the rows that the key pass has not marked.
func (b *binder) uniqueness(n *node) test {
	parts, order := n.args[0].args, n.args[1].args
	key := b.bindKey(n.key, parts, order)
	b.watchKey(key, parts, "lets pass the rows in which the key")
	b.watchKey(key, order, "ranks last the rows in which what follows BY")
	b.warnOfEveryUnread()
	return test{run: func(f *frame) (kernel.Mask, kernel.Mask) { return f.chunk.Marks(n.key).Not(), kernel.Mask{} }}
}

// reference binds IN (SELECT ...), which is unknown if a part of the key is null.
func (b *binder) reference(n *node, negated bool) *predicate {
	if b.scope.Parents == nil {
		fail(n.pos, "a subquery beside aggregates must be within one, as in count_if(id IN (SELECT ...))")
	}
	key, parents := b.bindKey(n.key, n.args, nil), b.scope.Parents(n.key)
	for i, o := range key.parts {
		if !o.keyKind().Fits(parents.Kinds[i]) {
			fail(n.pos, "%s cannot be compared with the subquery's column, which is %s. %s, or CAST one of them",
				o, parents.Kinds[i], oneType)
		}
	}

	lookup := test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		values := keys.Values{Rows: f.rows, Parts: f.keyParts(key.parts)}
		if parents.Set == nil {
			return f.chunk.Marks(n.key).Not(), values.Known()
		}
		return parents.Set.Contains(values), values.Known()
	}}.predicate(negated)
	if o := key.parts[0]; parents.Set != nil && len(key.parts) == 1 && o.isColumn() && o.class == classText {
		return perEntry(o.slot, b.inputs[o.slot].kind, lookup) // An integer is found as quickly as its code.
	}
	return lookup
}

// CheckParents returns an error unless a key has as many parts as its subquery has columns.
func (s *Set) CheckParents(key, columns int) error {
	if parts := len(s.keys[key].parts); parts != columns {
		return s.KeyError(key, "its subquery must have as many columns as there are values before IN, "+
			"which is %d, but it has %d", parts, columns)
	}
	return nil
}

// BindParents binds the columns of a subquery's result, as the values of the key that refers to it.
func (s *Set) BindParents(key int, scope Scope) (*Program, error) {
	if err := s.CheckParents(key, len(scope.Fields)); err != nil {
		return nil, err
	}
	scope.Fields = slices.Clone(scope.Fields)
	columns := make([]*node, len(scope.Fields))
	for i := range columns {
		scope.Fields[i].Name = fmt.Sprintf("number %d of the subquery", i+1) // Its own name may be there twice.
		columns[i] = &node{op: opColumn, text: scope.Fields[i].Name, pos: -1}
	}

	b := s.newBinder(scope)
	if problem := attempt(func() { b.bindKey(key, columns, nil) }); problem != nil {
		return nil, s.explain(s.keys[key].Rule, problem)
	}
	return b.Program, nil
}

func (o *operand) keyKind() keys.Kind {
	switch {
	case o.class == classNull:
		return keys.Null
	case o.class == classBool:
		return keys.Boolean
	case o.uuid:
		return keys.UUID
	case o.class == classText:
		return keys.Text
	case o.dim == dimInstant && o.zone != "":
		return keys.Instant
	}
	return map[dimension]keys.Kind{
		dimNumber: keys.Number, dimInstant: keys.WallClock, dimClock: keys.TimeOfDay, dimDuration: keys.Duration,
	}[o.dim]
}

// KeyKinds returns the kinds of a key's parts, and then of its order. It returns nil if its rule is left out.
func (p *Program) KeyKinds(key int) (kinds []keys.Kind) {
	if bound := p.boundKeys[key]; bound != nil {
		for _, o := range slices.Concat(bound.parts, bound.order) {
			kinds = append(kinds, o.keyKind())
		}
	}
	return kinds
}

// Key returns the values of a key whose rule is not left out. They last as long as the verdicts.
func (v *Verdicts) Key(key int) keys.Values {
	bound, f := v.program.boundKeys[key], v.frame
	defer clear(f.memo)
	values := keys.Values{Rows: f.rows, Parts: f.keyParts(bound.parts), Order: f.keyParts(bound.order)}
	for _, w := range bound.watches {
		w.look(f)
	}
	for i, o := range bound.order {
		if part := &values.Order[i]; o.isPlainText() && !o.isBytes {
			part.Spelled = v.program.speller(v.program.set.keys[key].Rule, o, part.Text)
		}
	}
	return values
}

// KeyAlone is Key without what follows BY, whose columns it does not decode.
func (v *Verdicts) KeyAlone(key int) keys.Values {
	defer clear(v.frame.memo)
	return keys.Values{Rows: v.frame.rows, Parts: v.frame.keyParts(v.program.boundKeys[key].parts)}
}

func (f *frame) keyParts(operands []*operand) (parts []keys.Part) {
	for _, o := range operands {
		v := f.values(o)
		part := keys.Part{Valid: v.valid}
		switch isTime := o.dim != dimNumber; o.class {
		case classText:
			part.Text = v.text
		case classBool:
			part.Small = make([]int64, f.rows)
			for row := range v.truth.Ones() {
				part.Small[row] = 1
			}
		case classExact:
			part.Small, part.Wide, part.Scale = v.small, v.wide, o.scale
			if isTime {
				part.Scale -= textScale
			}
		case classFloat:
			if part.Floats = v.floats; isTime {
				part.Floats = make([]float64, f.rows)
				for row, seconds := range v.floats {
					part.Floats[row] = seconds * 1e9
				}
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// speller has text ordered as < orders it: by the date, time or number that it spells, so that 10 comes after 9.
func (p *Program) speller(i int, o *operand, textOf func(row int) []byte) func(row int) *big.Rat {
	locale, scratch := &o.spelling.Locale, new([64]byte)
	isRead := func(outcome cell.Outcome, text []byte) bool {
		if outcome.Unclear() {
			panic(p.refusal(i, fmt.Sprintf("%s %s", o, outcome.Doubt(string(text)))))
		}
		return outcome.OK()
	}
	return func(row int) *big.Rat {
		text := textOf(row)
		if !bytes.ContainsAny(text, digits) {
			return nil
		}
		for _, read := range [...]timeParser{locale.ReadTime, locale.ReadClock} {
			if t, outcome := read(text); isRead(outcome, text) {
				if ticks, fits := t.Ticks(1e9); fits {
					return new(big.Rat).SetInt64(ticks)
				}
				return cell.Shift(t.Exact(), textScale)
			}
		}
		if n, outcome := locale.ReadNumber(text, scratch); isRead(outcome, text) {
			if number, ok := cell.Exact(string(n.Plain)); ok {
				return number
			}
		}
		return nil
	}
}
