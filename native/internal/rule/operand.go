package rule

import (
	"cmp"
	"fmt"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// A class says which field of values an operand fills.
type class int

const (
	classNull class = iota
	classBool
	classExact // integers, decimals and everything temporal
	classFloat
	classText
	classOther // can only be tested for null
)

// A dimension says what an exact number measures. All but plain numbers are in seconds.
type dimension string

const (
	dimNumber   dimension = "number"
	dimInstant  dimension = "date or timestamp"
	dimClock    dimension = "time of day"
	dimDuration dimension = "duration"
)

// An operand is a bound expression that has a value.
type operand struct {
	class class
	dim   dimension
	// scale is the number of decimal places in the integers of an exact operand.
	scale int
	// bounded makes an exact operand an integer, which overflows past 64 bits.
	bounded, unsigned bool
	zone              string // of an instant; empty for wall-clock time
	// loose is set for an instant that was written as text, and so has no zone of its own to go by.
	loose bool
	// adapts is set for now(), for a date that is constant, and for what comes of moving those. See adapted.
	adapts bool
	// isDate is set for an instant that is a whole day.
	isDate bool
	// bits is the width of a computed float that is narrower than 64. Literals are rounded to it.
	bits int
	// uuid is set for text that is the sixteen bytes of a UUID.
	uuid bool
	// isBytes is set for text that is never taken for the value it spells, unless it meets one.
	isBytes bool
	// Text that is chosen among columns may come from some that spell values differently, or that rank theirs.
	isMixed, hidesRanks bool
	// hasDigits is set for floats whose values also have text, which tells those apart that round alike.
	hasDigits bool
	// isShared is set for a reading of a column, which many parts of a rule may use.
	isShared bool
	// single is the one row of a constant that is not null.
	single *values

	// slot and stored describe a column. slot is -1 for anything else.
	slot   int
	stored arrow.DataType
	// origin is the column that text comes from, or nil for a literal. If it comes from several, origin has
	// a slot of -1 and nothing else. spelling is that column's.
	origin   *operand
	spelling cell.Spelling

	label string
	eval  func(*frame) *values
}

func (o *operand) String() string { return o.label }

func (o *operand) isColumn() bool { return o.slot >= 0 }

var integerType = operand{class: classExact, dim: dimNumber, bounded: true}

func floatType(bits int) operand { return operand{class: classFloat, dim: dimNumber, bits: bits} }

func (o *operand) floatBits() int {
	if o.class == classFloat && o.stored != nil {
		return 8 * column.Width(o.stored)
	}
	return cmp.Or(o.bits, 64)
}

// values holds an operand's value for each row of a frame. Nobody changes them.
type values struct {
	valid  kernel.Mask
	truth  kernel.Mask
	floats []float64
	// An exact operand has small if all its integers fit, and otherwise wide.
	small []int64
	wide  []*big.Int
	// text is also set for numbers that were read from text.
	text func(row int) []byte
	// outcomes and cell are set for values that were read from text. They tell how that went, and from what.
	outcomes []cell.Outcome
	cell     func(row int) []byte
	// byBytes holds the rows in which two cells of text were compared as just that.
	byBytes kernel.Mask
}

// isLong reports whether a number was read from more digits than a float tells apart.
func (v *values) isLong(row int) bool { return v.text != nil && len(v.cell(row)) > safeDigits }

func (b *binder) operand(n *node) *operand {
	if b.operands[n] == nil {
		defer b.enter(b.enter(site{n, false}))
		o := b.newOperand(n)
		if isConstant(n) {
			o = fold(o)
			o.adapts = o.adapts || o.isDate && !isLiteral(n)
		}
		b.operands[n] = o
	}
	return b.operands[n]
}

// value is operand for a place where a timestamp that is written with an offset meets nothing that has a zone.
func (b *binder) value(n *node) *operand {
	if n.op == opTime {
		return b.constant(n, writtenInstant(n.text))
	}
	return b.operand(n)
}

func (b *binder) newOperand(n *node) *operand {
	switch n.op {
	case opColumn:
		return b.column(b.slot(n))
	case opResult:
		return n.result
	case "NULL":
		return nullOperand()
	case "TRUE", "FALSE":
		return constantOf(operand{class: classBool}, n.text, &values{truth: kernel.Filled(1, n.op == "TRUE")})
	case opText:
		text := []byte(n.text)
		single := &values{text: func(int) []byte { return text }}
		return constantOf(operand{class: classText}, "the text '"+n.text+"'", single)
	case opNumber, opTime, "INTERVAL":
		return b.constant(n, nil)
	case "+", "-", "*", "/":
		return b.arithmetic(n)
	case opNegate, "abs":
		return b.signChange(n)
	case "length":
		return b.length(n)
	case "lower", "upper", "trim":
		return b.reworded(n)
	case "substr":
		return b.substr(n)
	case "||":
		return b.concatenation(n)
	case "%":
		return b.remainder(n)
	case "round":
		return b.round(n)
	case "floor", "ceil":
		return b.whole(n)
	case "now", opToday:
		return b.now(n)
	case "year", "month", "day", "hour", "date":
		return b.calendarPart(n)
	case "CASE", opCaseOf, "coalesce", "nullif":
		return b.choice(n)
	case "CAST":
		return b.cast(n)
	}
	if !isCondition(n.op) {
		fail(n.pos, "%s cannot be used here", cmp.Or(n.source, n.op))
	}
	holds := b.condition(n, false)
	fails := b.condition(n, true)
	return computed(operand{class: classBool}, "a condition", func(f *frame) *values {
		truth := holds.eval(f)
		return &values{truth: truth, valid: fails.eval(f).Or(truth)}
	})
}

// computed returns an operand that is not a column, of the same type as like.
func computed(like operand, label string, eval func(*frame) *values) *operand {
	like.slot = -1
	like.stored, like.single = nil, nil
	like.hasDigits, like.isShared = false, false
	like.label = label
	like.eval = eval
	return &like
}

func nullOperand() *operand {
	return computed(operand{class: classNull}, "NULL", func(f *frame) *values {
		return &values{valid: kernel.NewMask(f.rows)}
	})
}

func (b *binder) column(slot int) *operand {
	if b.columns[slot] == nil {
		b.columns[slot] = b.newColumn(slot)
	}
	return b.columns[slot]
}

func (b *binder) newColumn(slot int) *operand {
	input := b.inputs[slot]
	o := storedAs(column.ValueType(input.kind), input.uuid)
	o.slot, o.origin, o.spelling = slot, o, b.spellingOf(input)
	o.eval = func(f *frame) *values { return load(o, f.data(slot)) }
	switch {
	case o.uuid:
		o.label = fmt.Sprintf("the UUID column %q", input.name)
	case o.class == classText:
		o.label = fmt.Sprintf("the text column %q", input.name)
	default:
		o.label = fmt.Sprintf("the %s column %q", o.stored, input.name)
	}
	return o
}

// storedAs returns the type of an operand that load reads from arrays of type t.
func storedAs(t arrow.DataType, uuid bool) *operand {
	o := &operand{class: classExact, dim: dimNumber, scale: column.Scale(t), stored: t}
	switch id := t.ID(); {
	case id == arrow.NULL:
		o.class = classNull
	case id == arrow.BOOL:
		o.class, o.dim = classBool, ""
	case arrow.IsInteger(id):
		o.bounded, o.unsigned = true, id == arrow.UINT64
	case arrow.IsDecimal(id):
	case column.IsFloat(t):
		o.class = classFloat
	case id == arrow.TIMESTAMP:
		o.dim, o.zone = dimInstant, t.(*arrow.TimestampType).TimeZone
	case id == arrow.DATE32 || id == arrow.DATE64:
		o.dim, o.isDate = dimInstant, true
	case id == arrow.TIME32 || id == arrow.TIME64:
		o.dim = dimClock
	case id == arrow.DURATION:
		o.dim = dimDuration
	case column.IsBytes(t) || id == arrow.FIXED_SIZE_BINARY:
		o.class, o.dim, o.uuid = classText, "", uuid
		o.isBytes = !column.IsText(t)
	default:
		o.class, o.dim = classOther, ""
	}
	return o
}

func load(o *operand, data arrow.ArrayData) *values {
	v := &values{valid: column.Validity(data)}
	switch o.class {
	case classBool:
		v.truth = column.Bools(data)
	case classFloat:
		v.floats = column.Floats(data)
	case classText:
		v.text = column.Texts(data)
	case classExact:
		if small, fits := column.Ints(data); fits {
			v.small = small
		} else {
			v.wide = make([]*big.Int, data.Len())
			for row := range v.wide {
				v.wide[row] = column.BigInt(data, row)
			}
		}
		if o.stored.ID() == arrow.DATE32 {
			return v.times(big.NewInt(cell.SecondsPerDay))
		}
	}
	return v
}
