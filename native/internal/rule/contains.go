package rule

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// list_contains binds `element == wanted`, and judges that in frames that have a row for each element.

// Such a frame has about this many rows, so that long lists take no more memory than short ones.
const elementsPerFrame = 16 << 10

// A search is a bound list_contains.
type search struct {
	list *operand
	// stored reads the list's values. element stands for them in a frame of elements.
	stored, element *operand
	// wanted is nil if it is a constant. Otherwise each stands for it in a frame of elements.
	wanted, each *operand
	equals       test
}

func (b *binder) contains(n *node) test {
	list, wanted := b.operand(n.args[0]), n.args[1]
	kind, isList := list.stored.(arrow.ListLikeType)
	switch {
	case list.class == classNull:
		return unknown
	case !isList:
		fail(n.pos, "list_contains takes a column of lists, not %s", list)
	}

	s := &search{list: list, stored: storedAs(column.ValueType(kind.Elem()), column.IsUUID(kind.ElemField()))}
	s.element = computed(*s.stored, "an element of "+list.label, nil)
	s.element.bits, s.element.spelling = s.stored.floatBits(), list.spelling
	if s.element.class == classOther {
		fail(n.pos, "%s cannot be compared", s.element)
	}
	if !isLiteral(wanted) {
		o := b.facing(b.operand(wanted), s.element, n.pos)
		if o.single == nil {
			s.wanted, s.each = o, computed(*o, o.label, nil)
			s.each.origin, s.each.hasDigits = nil, o.hasDigits
			o = s.each
		}
		wanted = b.standIn(o, wanted.pos)
	}
	s.equals = b.comparison("==", b.standIn(s.element, n.pos), wanted)
	return test{run: s.run}
}

// standIn returns a node that is already bound to o.
func (b *binder) standIn(o *operand, pos int) *node {
	n := &node{op: opBound, pos: pos}
	b.operands[n] = o
	return n
}

// run passes over null elements. An unreadable one leaves the answer unknown, unless another is the one wanted.
func (s *search) run(f *frame) (holds, known kernel.Mask) {
	data := f.data(s.list.slot)
	span := column.Spans(data)
	known = kernel.Filled(f.rows, true).And(column.Validity(data))
	if s.wanted != nil {
		valid := f.values(s.wanted).valid
		known.And(kernel.MaskOf(f.rows, func(row int) bool { // An empty list does not even have a null.
			from, to := span(row)
			return valid.Allows(row) || from == to
		}))
	}

	holds, unsure := kernel.NewMask(f.rows), kernel.NewMask(f.rows)
	var places, owners []int
	for row := range known.Ones() {
		for at, end := span(row); at < end; at++ {
			places, owners = append(places, at), append(owners, row)
			if len(places) == elementsPerFrame {
				s.judge(f, places, owners, holds, unsure)
				places, owners = places[:0], owners[:0]
			}
		}
	}
	if len(places) > 0 {
		s.judge(f, places, owners, holds, unsure)
	}
	return holds, known.AndNot(unsure.AndNot(holds))
}

// judge compares the elements at some places of the list's values, and marks the rows that own them.
func (s *search) judge(f *frame, places, owners []int, holds, unsure kernel.Mask) {
	first := slices.Min(places)
	data := column.Slice(f.data(s.list.slot).Children()[0], first, slices.Max(places)+1)
	defer data.Release()
	if coded := column.Encoded(data); coded != nil {
		defer coded.Release()
		data = coded.Decode()
		defer data.Release()
	}
	for i := range places {
		places[i] -= first
	}

	elements := load(s.stored, data).gather(places)
	inner := &frame{rows: len(places), memo: map[*operand]*values{s.element: elements}}
	if s.wanted != nil {
		inner.memo[s.each] = f.values(s.wanted).gather(owners)
	}
	equal, known := s.equals.run(inner)
	for i := range equal.And(known).Ones() {
		holds.Set(owners[i])
	}
	for i := range kernel.Filled(inner.rows, true).And(known).Not().And(elements.valid).Ones() {
		unsure.Set(owners[i])
	}
}

// gather returns the given rows of v.
func (v *values) gather(rows []int) *values {
	bits := func(m kernel.Mask) kernel.Mask {
		if m.IsNil() {
			return m
		}
		return kernel.MaskOf(len(rows), func(i int) bool { return m.Has(rows[i]) })
	}
	texts := func(text func(int) []byte) func(int) []byte {
		if text == nil {
			return nil
		}
		return func(i int) []byte { return text(rows[i]) }
	}
	return &values{valid: bits(v.valid), truth: bits(v.truth), text: texts(v.text), cell: texts(v.cell),
		floats: pick(v.floats, rows), small: pick(v.small, rows), wide: pick(v.wide, rows)}
}

func pick[T any](all []T, rows []int) []T {
	if all == nil {
		return nil
	}
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = all[row]
	}
	return picked
}
