package task

// A Small is a Result that holds nothing to release.
type Small[T any] struct{ Value T }

// Size is too small to matter, but not zero, so that results cannot pile up without end.
func (Small[T]) Size() int64 { return 16 << 10 }

// Release does nothing.
func (Small[T]) Release() {}

// Yielding returns the piece that emits what work returns.
func Yielding[T any](work func() (T, error)) *Piece[Small[T]] {
	return &Piece[Small[T]]{Work: func(emit func(Small[T]) error) error {
		value, err := work()
		if err != nil {
			return err
		}
		return emit(Small[T]{value})
	}}
}

// Map is a Pipeline that turns each item into one small value. next returns a nil item at the end.
func Map[Item, T any](
	run *Run,
	next func() (item *Item, last bool, err error),
	work func(*Item) (T, error),
	take func(T) error,
) error {
	nextPiece := func() (*Piece[Small[T]], bool, error) {
		item, last, err := next()
		if item == nil {
			return nil, true, err
		}
		return Yielding(func() (T, error) { return work(item) }), last, err
	}
	return Pipeline(run, nextPiece, func(result Small[T]) error { return take(result.Value) })
}
