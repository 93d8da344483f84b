package rule

import (
	"math/big"
	"time"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// Against a value of another kind, text is read cell by cell as that kind. A cell that is none is unknown.

// A form is the part of an operand's type that decides how text is read against it.
type form struct {
	class       class
	dim         dimension
	zone        string
	loose, uuid bool
}

var (
	formNumber  = form{class: classFloat, dim: dimNumber}
	formBool    = form{class: classBool}
	formInstant = form{class: classExact, dim: dimInstant, loose: true}
	formClock   = form{class: classExact, dim: dimClock}
	// formClockPart is a time of day, which may be that of a timestamp.
	formClockPart = form{class: classExact, dim: dimClock, loose: true}
	formDuration  = form{class: classExact, dim: dimDuration}
	formUUID      = form{class: classText, uuid: true}
)

func (o *operand) form() form {
	switch {
	case o.uuid:
		return formUUID
	case o.class == classBool:
		return formBool
	case o.dim == dimInstant:
		return form{class: classExact, dim: dimInstant, zone: o.zone, loose: o.loose}
	case o.dim == dimClock:
		return formClock
	case o.dim == dimDuration:
		return formDuration
	}
	return formNumber
}

func (o *operand) isPlainText() bool { return o.class == classText && !o.uuid }

// Times that are read from text are in nanoseconds.
const textScale = 9

// readAs returns text as values of another form. A rule reads each cell once, however often it compares it.
func (b *binder) readAs(text *operand, as form, pos int) *operand {
	for _, known := range b.currentRule.readings {
		if known.text == text && known.form == as {
			b.account(known)
			return known.cells
		}
	}

	like := operand{class: as.class, dim: as.dim, zone: as.zone, loose: as.loose, uuid: as.uuid}
	if as.class == classExact {
		like.scale = textScale
	}
	read := b.cellReader(text, as, pos)
	cells := computed(like, text.label, func(f *frame) *values { return read(f.values(text), f.rows) })
	cells.hasDigits, cells.isShared = as == formNumber, text.isColumn()
	if text.origin != nil {
		b.track(&reading{text: text, form: as, cells: cells, slot: text.origin.slot, complaint: as.complaint(text)})
	}
	return cells
}

// A cellReader reads the text of a frame's rows.
type cellReader func(text *values, rows int) *values

func (b *binder) cellReader(text *operand, as form, pos int) cellReader {
	locale := &text.spelling.Locale
	switch as {
	case formNumber:
		b.refuseDoubt(text, cell.Numbers, pos)
		return numberReader(locale)
	case formBool:
		return boolReader(locale)
	case formUUID:
		return uuidReader(locale)
	case formClock:
		return timeReader(locale.ReadClock)
	case formClockPart:
		return timeReader(clockPartParser(locale))
	case formDuration:
		return timeReader(locale.ReadDuration)
	}
	b.refuseDoubt(text, cell.Dates, pos)
	return timeReader(instantParser(locale, as, zoneNamed(as.zone, pos)))
}

// readEach calls read for the rows that are not null. The values that it returns lack only their contents.
func readEach(text *values, rows int, read func(row int, text []byte) cell.Outcome) *values {
	v := &values{outcomes: make([]cell.Outcome, rows), cell: text.text}
	v.valid = kernel.MaskOf(rows, func(row int) bool {
		if text.valid.Allows(row) {
			v.outcomes[row] = read(row, text.text(row))
		}
		return v.outcomes[row].OK()
	})
	return v
}

func numberReader(locale *cell.Locale) cellReader {
	return func(text *values, rows int) *values {
		floats, scratch := make([]float64, rows), new([64]byte)
		v := readEach(text, rows, func(row int, text []byte) cell.Outcome {
			n, outcome := locale.ReadNumber(text, scratch)
			floats[row] = n.Value
			return outcome
		})
		v.floats = floats
		v.text = func(row int) []byte {
			n, _ := locale.ReadNumber(text.text(row), scratch)
			return n.Plain
		}
		return v
	}
}

func boolReader(locale *cell.Locale) cellReader {
	return func(text *values, rows int) *values {
		truth := kernel.NewMask(rows)
		v := readEach(text, rows, func(row int, text []byte) cell.Outcome {
			value, outcome := locale.ReadBool(text)
			if value {
				truth.Set(row)
			}
			return outcome
		})
		v.truth = truth
		return v
	}
}

func uuidReader(locale *cell.Locale) cellReader {
	return func(text *values, rows int) *values {
		ids := make([][16]byte, rows)
		v := readEach(text, rows, func(row int, text []byte) (outcome cell.Outcome) {
			ids[row], outcome = locale.ReadUUID(text)
			return outcome
		})
		v.text = func(row int) []byte { return ids[row][:] }
		return v
	}
}

type timeParser func(text []byte) (cell.Time, cell.Outcome)

func timeReader(parse timeParser) cellReader {
	return func(text *values, rows int) *values {
		times := make([]cell.Time, rows)
		v := readEach(text, rows, func(row int, text []byte) (outcome cell.Outcome) {
			times[row], outcome = parse(text)
			return outcome
		})
		v.setTimes(times)
		return v
	}
}

// setTimes stores times at textScale. 64 bits of that end in 2262, well before the 9999-12-31 of many a table.
func (v *values) setTimes(times []cell.Time) {
	const perSecond = 1e9
	v.small = make([]int64, len(times))
	fits := true
	for row := 0; row < len(times) && fits; row++ {
		v.small[row], fits = times[row].Ticks(perSecond)
	}
	if fits {
		return
	}

	v.small, v.wide = nil, make([]*big.Int, len(times))
	for row, t := range times {
		n := big.NewInt(t.Seconds)
		v.wide[row] = n.Add(n.Mul(n, big.NewInt(perSecond)), big.NewInt(t.Nanos))
	}
}

// instantParser reads a cell as a column of such cells would be. Against a column it must have an offset only
// if that column has a zone, in which it is read otherwise. Against a value that was itself written as text,
// offsets become UTC, and are needed if that value has one.
func instantParser(locale *cell.Locale, as form, zone *time.Location) timeParser {
	return func(text []byte) (cell.Time, cell.Outcome) {
		t, outcome := locale.ReadTime(text)
		var fits bool
		switch {
		case !outcome.OK():
			return cell.Time{}, outcome
		case as.loose:
			fits = as.zone == "" || t.Zoned
		case as.zone == "":
			fits = !t.Zoned
		default:
			t, fits = t.In(zone)
		}
		if !fits {
			return t, cell.Unreadable
		}
		return t, outcome
	}
}

func zoneNamed(name string, pos int) *time.Location {
	zone, err := cell.Zone(name)
	if err != nil {
		fail(pos, "the time zone %q is not known", name)
	}
	return zone
}

// holdsCompactDates reports whether o is a column that was inferred as integers from cells such as 20250314.
func (b *binder) holdsCompactDates(o *operand) bool {
	return o.isColumn() && o.bounded && b.relyOnSpelling(o).Holds == cell.Dates
}

// digitsOf returns a column of integers as the text that it was.
func (b *binder) digitsOf(integers *operand) *operand {
	if b.digits[integers] != nil {
		return b.digits[integers]
	}
	like := operand{class: classText, origin: integers, spelling: integers.spelling}
	b.digits[integers] = computed(like, integers.label, func(f *frame) *values {
		render := column.Render(f.data(integers.slot))
		return &values{valid: f.values(integers).valid, text: func(row int) []byte { return render(nil, row) }}
	})
	return b.digits[integers]
}

// facing returns o as it is to be compared with other: read as that one's kind if it is text, and in its zone.
func (b *binder) facing(o, other *operand, pos int) *operand {
	o = adapted(o, other, pos)
	if other.dim == dimInstant && b.holdsCompactDates(o) {
		o = b.digitsOf(o)
	}
	if !o.isPlainText() || other.isPlainText() || other.class == classOther || other.class == classNull {
		return o
	}
	return b.readAs(o, other.form(), pos)
}
