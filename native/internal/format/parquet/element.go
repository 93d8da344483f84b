package parquet

import (
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

func decodeElements(raw []byte) (elements []element) {
	d := &decoder{buf: raw, wire: wireList}
	d.each(func() {
		e, converted := element{physical: typeGroup, fieldID: -1}, -1
		var legacy logical
		for id := range d.fields() {
			switch id {
			case 1:
				e.physical = physical(d.int())
			case 2:
				e.length = int(d.int())
			case 3:
				e.repetition = int(d.int())
			case 4:
				e.name = string(d.bytes())
			case 5:
				e.children = int(d.int())
			case 6:
				converted = int(d.int())
			case 7:
				legacy.scale = int(d.int())
			case 8:
				legacy.precision = int(d.int())
			case 9:
				e.fieldID = int(d.int())
			case 10:
				e.logical = decodeLogical(d)
			}
		}
		if e.logical.kind == 0 && converted >= 0 && converted < len(convertedTypes) {
			e.logical = convertedTypes[converted]
			e.logical.precision = legacy.precision
			e.logical.scale = legacy.scale
		}
		if e.children > 0 {
			e.physical = typeGroup
		}
		elements = append(elements, e)
		if len(elements) > 4*format.MaxColumns {
			panic(fault.New(fault.IO, "it has more columns than the limit of %d", format.MaxColumns))
		}
	})
	return elements
}

func decodeLogical(d *decoder) (l logical) {
	for l.kind = range d.fields() {
		for id := range d.fields() {
			switch timed := l.kind == logicalTime || l.kind == logicalTimestamp; {
			case l.kind == logicalDecimal && id == 1:
				l.scale = int(d.int())
			case l.kind == logicalDecimal && id == 2:
				l.precision = int(d.int())
			case l.kind == logicalInteger && id == 1:
				l.bits = int(d.int())
			case l.kind == logicalInteger && id == 2:
				l.signed = d.bool()
			case timed && id == 1:
				l.utc = d.bool()
			case timed && id == 2:
				for l.unit = range d.fields() {
				}
			}
		}
	}
	return l
}

func (e *element) encode(out *encoder, isRoot bool) {
	if e.physical != typeGroup {
		out.i32(1, int(e.physical))
	}
	if e.physical == typeFixed {
		out.i32(2, e.length)
	}
	if !isRoot {
		out.i32(3, e.repetition)
	}
	out.string(4, e.name)
	if e.physical == typeGroup {
		out.i32(5, e.children)
	}
	l := e.logical
	bare := l
	bare.precision, bare.scale = 0, 0
	if converted := slices.Index(convertedTypes, bare); converted >= 0 {
		out.i32(6, converted)
	}
	if l.kind == logicalDecimal {
		out.i32(7, l.scale)
		out.i32(8, l.precision)
	}
	if e.fieldID >= 0 {
		out.i32(9, e.fieldID)
	}
	if l.kind != 0 {
		out.object(10, func() { out.object(l.kind, func() { l.encode(out) }) })
	}
}

func (l logical) encode(out *encoder) {
	switch l.kind {
	case logicalDecimal:
		out.i32(1, l.scale)
		out.i32(2, l.precision)
	case logicalTime, logicalTimestamp:
		out.bool(1, l.utc)
		out.object(2, func() { out.object(l.unit, nil) })
	case logicalInteger:
		out.header(1, wireByte)
		out.buf = append(out.buf, byte(l.bits))
		out.bool(2, l.signed)
	}
}
