package kernel

import "basalticred/native/internal/mem"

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

// Lookup returns the rows whose code has its bit set in table. Every code must be below table.Rows.
func Lookup(codes []uint32, table Mask) Mask {
	m, whole := NewMask(len(codes)), len(codes)/64
	current().lookup(m.words[:whole], codes, table.words)
	lookup(m.words[whole:], codes[whole*64:], table.words)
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

// hasSlack reports whether a kernel may run past the end of values.
func hasSlack[T any](values []T) bool { return cap(mem.Cast[byte](values[len(values):])) >= mem.Slack }
