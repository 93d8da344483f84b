package rule

import (
	"cmp"
	"slices"

	"basalticred/native/internal/cell"
)

// unite binds the branches of a choice, and returns the one type that holds them all. As in a comparison, text
// is read as the kind of value that it meets, and a literal goes by what is not one.
func (b *binder) unite(n *node, branches []branch) operand {
	lead := b.leadOf(branches)
	for i, br := range branches {
		branches[i].value = b.branchLike(br.node, lead)
	}

	var all []*operand
	for _, br := range branches {
		if br.value.class != classNull {
			all = append(all, br.value)
		}
	}
	switch {
	case len(all) == 0:
		return operand{}
	case lead == nil:
		return b.uniteTexts(n, all)
	}

	like := operand{class: all[0].class, dim: lead.dim, zone: lead.zone, uuid: lead.uuid, label: lead.label,
		bounded: true, loose: true, adapts: true, isDate: true}
	for _, o := range all {
		switch {
		case o.class == classOther:
			fail(n.pos, "%s can only be tested for null", o)
		case o.dim != lead.dim || o.dim == "" && o.class != lead.class:
			fail(n.pos, "%s and %s are not of one kind. Make them so with CAST", lead, o)
		case o.class == classFloat:
			like.class, like.bits = classFloat, max(like.bits, o.floatBits())
		}
		checkZones(lead, o, n.pos)
		like.scale, like.unsigned = max(like.scale, o.scale), like.unsigned || o.unsigned
		like.bounded, like.loose = like.bounded && o.bounded, like.loose && o.loose
		like.adapts, like.isDate = like.adapts && o.adapts, like.isDate && o.isDate
	}
	// Only a literal is rounded to a narrow float. The values of an integer column must survive.
	if like.class == classFloat && slices.ContainsFunc(all, func(o *operand) bool {
		return o.class == classExact && o.single == nil
	}) {
		like.bits = 64
	}
	return like
}

// leadOf returns the branch that says the most about the type of all, or nil if each is text or null.
func (b *binder) leadOf(branches []branch) *operand {
	var firm, adapting, compact *operand
	for _, br := range branches {
		if isLiteral(br.node) || b.isOpen(br.node) {
			continue
		}
		switch o := b.operand(br.node); {
		case o.class == classNull || o.isPlainText():
		case o.adapts && o.zone == "": // now() gives way to a date.
			adapting = o
		case o.adapts:
			adapting = cmp.Or(adapting, o)
		case b.holdsCompactDates(o):
			compact = cmp.Or(compact, o)
		default:
			firm = cmp.Or(firm, o)
		}
	}
	if lead := cmp.Or(firm, adapting); lead != nil {
		return lead
	}

	for _, br := range branches {
		if isLiteral(br.node) && br.node.op != opText {
			return b.value(br.node)
		}
	}
	for _, br := range branches {
		if b.isOpen(br.node) && !b.isText(br.node) { // Arithmetic on text that nothing has told its kind.
			return b.operand(br.node)
		}
	}
	return compact
}

// branchLike binds a branch as a value of the kind of lead.
func (b *binder) branchLike(n *node, lead *operand) *operand {
	switch {
	case lead == nil:
		return b.operand(n)
	case n.op == opText || n.op == opTime && lead.dim == dimInstant:
		return b.literalLike(n, lead)
	case b.isOpen(n) && b.operands[n] == nil:
		b.expected[n] = lead
	}
	return b.facing(b.operand(n), lead, n.pos)
}

// literalLike reads a quoted literal or a date as a value of the kind of lead.
func (b *binder) literalLike(n *node, lead *operand) *operand {
	special, isSpecial := nonFinite(n)
	switch {
	case lead.dim == dimNumber && isSpecial:
		return constantOf(floatType(lead.floatBits()), n.text, &values{floats: []float64{special}})
	case lead.dim != "":
		like := operand{class: classExact, dim: lead.dim, zone: lead.zone, loose: lead.loose, adapts: lead.adapts,
			bounded: lead.dim == dimNumber, isDate: isDateAlone(n.text) && lead.zone == ""}
		return exactConstant(like, "the "+string(lead.dim)+" "+n.text, exactValue(n, lead))
	case lead.class == classOther:
		return lead
	}
	value := fold(b.readAs(b.operand(n), lead.form(), n.pos))
	if value.single == nil {
		fail(n.pos, "%s and the text '%s' are not of one kind", lead, n.text)
	}
	return value
}

// uniteTexts returns the type of a choice among texts, which keeps what their columns agree on.
func (b *binder) uniteTexts(n *node, all []*operand) operand {
	like := operand{class: classText, label: "text", origin: b.originOf(n)}
	var first *operand
	for _, o := range all {
		like.isBytes = like.isBytes || o.isBytes
		like.hidesRanks = like.hidesRanks || o.hidesRanks || b.isRanked(o)
		if o.origin == nil {
			continue
		}
		if first == nil {
			first, like.label, like.spelling = o, o.label, o.spelling
		}

		own, shared := &o.spelling, &like.spelling
		like.isMixed = like.isMixed || o.isMixed || own.Locale.Comma != shared.Locale.Comma
		shared.Locale.Order = cmp.Or(shared.Locale.Order, own.Locale.Order)
		like.isMixed = like.isMixed || own.Locale.Order != "" && own.Locale.Order != shared.Locale.Order
		shared.Guessed, shared.Verbatim = shared.Guessed || own.Guessed, shared.Verbatim || own.Verbatim
		shared.NumberDoubt = cmp.Or(shared.NumberDoubt, own.NumberDoubt)
		shared.DateDoubt = cmp.Or(shared.DateDoubt, own.DateDoubt)
		if own.Holds != shared.Holds {
			shared.Holds = ""
		}
	}
	if like.isMixed { // A guess is no reason to refuse.
		b.relyOnSpelling(&like)
	}
	return like
}

// refuseMixed fails if text that is to be read as values may come from columns that spell them differently.
func refuseMixed(text *operand, pos int) {
	if text.isMixed {
		fail(pos, "%s and the text that stands in for it spell their values differently. CAST each of them", text)
	}
}

// refuseHiddenRanks fails if text that is to be ordered may come from ordered categories, whose order it has lost.
func refuseHiddenRanks(text *operand, pos int) {
	if text.hidesRanks && !text.isBytes {
		fail(pos, "%s has ordered categories, which only the column itself can be ordered by. %s", text, listThem)
	}
}

func isDateAlone(text string) bool {
	t, ok := cell.ISO([]byte(text))
	return ok && !t.HasClock
}
