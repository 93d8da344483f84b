package task

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"basalticred/native/internal/fault"
)

// Go runs fn on a new goroutine, and passes its error or panic to done.
func Go(fn func() error, done func(error)) {
	go func() { done(fault.Guard(fn)) }()
}

// Each calls fn for 0 to n-1, so many at once. After a failure it starts no more calls,
// and returns the error of the lowest index, whatever the timing.
func Each(ctx context.Context, atOnce, n int, fn func(i int) error) error {
	var (
		next    atomic.Int64
		first   firstError
		helpers sync.WaitGroup
	)
	loop := func() error {
		for !first.happened() {
			i := int(next.Add(1) - 1)
			if i >= n {
				break
			}
			first.record(i, ctx.Err())
			if !first.precedes(i + 1) {
				first.record(i, fault.Guard(func() error { return fn(i) }))
			}
		}
		return nil
	}

	// The calling goroutine is one of them, so a single call starts none.
	for range min(n, atOnce) - 1 {
		helpers.Add(1)
		Go(loop, func(error) { helpers.Done() })
	}
	_ = loop()
	helpers.Wait()
	return first.err
}

// A firstError keeps the error of the lowest-numbered piece of work.
type firstError struct {
	mu    sync.Mutex
	index int
	err   error
}

func (f *firstError) record(index int, err error) {
	if err == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil || index < f.index {
		f.index, f.err = index, err
	}
}

// precedes reports whether work before index has failed.
func (f *firstError) precedes(index int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err != nil && f.index < index
}

func (f *firstError) happened() bool { return f.precedes(math.MaxInt) }
