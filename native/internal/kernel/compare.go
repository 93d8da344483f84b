package kernel

// Unsigned is an integer of any width, taken as its bits.
type Unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// Within returns the rows whose value lies in [low, low+span]. The sum wraps
// around, so the same test serves signed values.
func Within[T Unsigned](values []T, low, span T) Mask {
	m, whole := NewMask(len(values)), 0
	switch values := any(values).(type) {
	case []uint32:
		whole = len(values) / 64
		current().within32(m.words[:whole], values, uint32(low), uint32(span))
	case []uint64:
		whole = len(values) / 64
		current().within64(m.words[:whole], values, uint64(low), uint64(span))
	}
	within(m.words[whole:], values[whole*64:], low, span)
	return m
}

// Between returns the rows whose value lies in [low, high], which NaN never does.
func Between[T float32 | float64](values []T, low, high T) Mask {
	m, whole := NewMask(len(values)), len(values)/64
	switch values := any(values).(type) {
	case []float32:
		current().between32(m.words[:whole], values, float32(low), float32(high))
	case []float64:
		current().between64(m.words[:whole], values, float64(low), float64(high))
	}
	between(m.words[whole:], values[whole*64:], low, high)
	return m
}

// A Table holds a verdict for each code.
type Table struct {
	bits  Mask
	bytes []byte // the same, as 0 or 1
	// exceptions lists the codes whose verdict is not usual, if there are few enough to compare with each.
	exceptions []uint32
	usual      bool
}

// Comparing with this many codes takes less time than looking up in a table that does not fit a register.
const maxExceptions = 3

// NewTable returns the table in which the codes that are set in verdicts pass.
func NewTable(verdicts Mask) *Table {
	passed := verdicts.Count()
	t := &Table{bits: verdicts, bytes: make([]byte, verdicts.rows), usual: 2*passed > verdicts.rows}
	unusual := verdicts
	if t.usual {
		unusual = verdicts.Clone().Not()
		Fill(t.bytes, 1)
	}
	few := verdicts.rows > 256 && min(passed, verdicts.rows-passed) <= maxExceptions
	if few {
		t.exceptions = []uint32{}
	}
	for code := range unusual.Ones() {
		t.bytes[code] ^= 1
		if few {
			t.exceptions = append(t.exceptions, uint32(code))
		}
	}
	return t
}

// Verdicts returns the codes that pass.
func (t *Table) Verdicts() Mask { return t.bits }

// Lookup returns the rows whose code passes. Every code must be in the table.
func (t *Table) Lookup(codes []uint32) Mask {
	m, whole := NewMask(len(codes)), len(codes)/64
	if t.exceptions == nil {
		current().lookup(m.words[:whole], codes, t)
		lookup(m.words[whole:], codes[whole*64:], t)
		return m
	}
	for _, code := range t.exceptions {
		m.Or(Within(codes, code, 0))
	}
	if t.usual {
		m.Not()
	}
	return m
}

// Match returns the positions of text that hold a or b. It reuses the words of scratch if it can.
func Match(scratch Mask, text []byte, a, b byte) Mask {
	words, whole := (len(text)+63)/64, len(text)/64
	if cap(scratch.words) < words {
		scratch = NewMask(len(text))
	}
	m := Mask{scratch.words[:words], len(text)}
	current().match(m.words[:whole], text, a, b)
	match(m.words[whole:], text[whole*64:], a, b)
	return m
}
