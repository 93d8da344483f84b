package parquet

import (
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// decodeElements reads the list of a schema's nodes.
func decodeElements(raw []byte) (elements []element) {
	d := &decoder{buf: raw, wire: wireList}
	d.each(func() {
		elements = append(elements, decodeElement(d))
		if len(elements) > 4*format.MaxColumns {
			panic(fault.New(fault.Unreadable, "it has more columns than the limit of %d", format.MaxColumns))
		}
	})
	return elements
}

func decodeElement(d *decoder) element {
	e := element{physical: typeGroup, fieldID: -1}
	converted, precision, scale := -1, 0, 0
	for id := range d.fields() {
		switch id {
		case elementType:
			e.physical = physical(d.int())
		case elementTypeLength:
			e.length = int(d.int())
		case elementRepetitionType:
			e.repetition = int(d.int())
		case elementName:
			e.name = string(d.bytes())
		case elementNumChildren:
			e.children = int(d.int())
		case elementConvertedType:
			converted = int(d.int())
		case elementScale:
			scale = int(d.int())
		case elementPrecision:
			precision = int(d.int())
		case elementFieldID:
			e.fieldID = int(d.int())
		case elementLogicalType:
			e.logical = decodeLogical(d)
		}
	}

	// Older writers give only the converted type.
	if e.logical.kind == 0 && converted >= 0 && converted < len(convertedTypes) {
		e.logical = convertedTypes[converted]
		if e.logical.kind == logicalDecimal {
			e.logical.precision, e.logical.scale = precision, scale
		}
	}
	if e.children > 0 {
		e.physical = typeGroup
	}
	return e
}

// decodeLogical reads a LogicalType. A union is a struct with one field, whose id says which member it is.
func decodeLogical(d *decoder) (l logical) {
	for l.kind = range d.fields() {
		start := d.pos
		for id := range d.fields() {
			switch timed := l.kind == logicalTime || l.kind == logicalTimestamp; {
			case l.kind == logicalDecimal && id == decimalScale:
				l.scale = int(d.int())
			case l.kind == logicalDecimal && id == decimalPrecision:
				l.precision = int(d.int())
			case l.kind == logicalInteger && id == intBitWidth:
				l.bits = int(d.int())
			case l.kind == logicalInteger && id == intIsSigned:
				l.signed = d.bool()
			case timed && id == timeIsAdjustedToUTC:
				l.utc = d.bool()
			case timed && id == timeUnit:
				for unit := range d.fields() {
					l.unit = unit
				}
			}
		}
		if l.kind >= logicalVariant {
			l.raw = string(d.buf[start : d.pos-1]) // without the byte that ends it
		}
	}
	return l
}

func (e *element) encode(out *encoder, isRoot bool) {
	if e.physical != typeGroup {
		out.i32(elementType, int(e.physical))
	}
	if e.physical == typeFixed {
		out.i32(elementTypeLength, e.length)
	}
	if !isRoot {
		out.i32(elementRepetitionType, e.repetition)
	}
	out.string(elementName, e.name)
	if e.physical == typeGroup {
		out.i32(elementNumChildren, e.children)
	}

	// The converted type is written too, for older readers. Local times get that of UTC, as LogicalTypes.md asks.
	l := e.logical
	bare := l
	bare.precision, bare.scale = 0, 0
	bare.utc = l.kind == logicalTime || l.kind == logicalTimestamp
	if converted := slices.Index(convertedTypes, bare); converted >= 0 {
		out.i32(elementConvertedType, converted)
	}
	if l.kind == logicalDecimal {
		out.i32(elementScale, l.scale)
		out.i32(elementPrecision, l.precision)
	}
	if e.fieldID >= 0 {
		out.i32(elementFieldID, e.fieldID)
	}
	if l.kind != 0 && l.kind != logicalInterval {
		out.object(elementLogicalType, func() { out.object(l.kind, func() { l.encode(out) }) })
	}
}

func (l logical) encode(out *encoder) {
	switch l.kind {
	case logicalDecimal:
		out.i32(decimalScale, l.scale)
		out.i32(decimalPrecision, l.precision)
	case logicalTime, logicalTimestamp:
		out.bool(timeIsAdjustedToUTC, l.utc)
		out.object(timeUnit, func() { out.object(l.unit, nil) })
	case logicalInteger:
		out.header(intBitWidth, wireByte)
		out.buf = append(out.buf, byte(l.bits))
		out.bool(intIsSigned, l.signed)
	default:
		out.buf = append(out.buf, l.raw...)
	}
}
