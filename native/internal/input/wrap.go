package input

import "basalticred/native/internal/format"

// The sources of this package wrap a reader's, and change its parts and chunks on their way.

// changeParts returns the parts that next gives, each after change has seen it. That happens in their order.
func changeParts(next func() (*format.Part, error), change func(*format.Part)) func() (*format.Part, error) {
	return func() (*format.Part, error) {
		part, err := next()
		if part != nil {
			change(part)
		}
		return part, err
	}
}

// changeChunks has a part pass each of its chunks to change, which yields what is to take its place.
func changeChunks(part *format.Part, change func(raw *format.Chunk, yield func(*format.Chunk) error) error) {
	read := part.Read
	part.Read = func(yield func(*format.Chunk) error) error {
		return read(func(raw *format.Chunk) error { return change(raw, yield) })
	}
}
