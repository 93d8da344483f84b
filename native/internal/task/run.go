// Package task runs one call's work on a bounded set of workers, within its RAM
// budget. Every goroutine of the library starts here, behind a recover.
package task

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// A call gets no more workers than it can give this much of its budget each.
const minBudgetPerWorker = 64 << 20

// A Run is the state that all the work of one call shares.
//
// Half of the budget is divided among the workers. An eighth holds results that
// wait for their turn, and the rest covers free blocks and the Go heap's garbage.
type Run struct {
	context.Context
	Budget  int64
	Workers int
	Notes   Notes
	// BytesDone and BytesTotal are the progress so far, in bytes of input.
	BytesDone, BytesTotal atomic.Int64

	slots  chan struct{} // one token per busy worker
	heavy  sync.Mutex
	parked atomic.Int64 // bytes of results that wait for their turn
}

// NewRun prepares a run on at most threads cores, or on all of them if threads is 0.
func NewRun(ctx context.Context, budget int64, threads int) *Run {
	if threads == 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	workers := int(max(1, min(int64(threads), budget/minBudgetPerWorker)))
	mem.SetBudget(budget)
	return &Run{Context: ctx, Budget: budget, Workers: workers, slots: make(chan struct{}, workers)}
}

// Share is the number of bytes that one worker may hold.
func (r *Run) Share() int64 { return r.Budget / 2 / int64(r.Workers) }

// Limit is the size of the largest thing that cannot be divided, such as a page or a row.
func (r *Run) Limit() int64 { return r.Budget / 2 }

// Claim returns at once if size fits in a worker's share. If not, it waits until no other such work is under way.
// Call it in the order of the work, from a pipeline's next, or an earlier piece could wait for a later one.
func (r *Run) Claim(size int64) (release func()) {
	if size <= r.Share()/2 {
		return func() {}
	}
	r.heavy.Lock()
	return r.heavy.Unlock
}

// Heap returns an allocator for arrow-go that refuses anything past Limit.
func (r *Run) Heap() mem.Heap { return mem.Heap(r.Limit()) }

// MustFit panics with a Memory fault if size is past Limit.
func (r *Run) MustFit(what string, size int64) {
	if size > r.Limit() {
		panic(fault.TooBig(what, size))
	}
}

// Go runs fn on a new goroutine, and passes its error or panic to done.
func Go(fn func() error, done func(error)) {
	go func() { done(fault.Guard(fn)) }()
}

// Each calls fn for 0 to n-1 on the run's workers. After a failure it starts no
// more calls, and returns the error of the lowest index, whatever the timing.
func (r *Run) Each(n int, fn func(i int) error) error { return r.EachOn(r.Workers, n, fn) }

// EachOn is Each with another number of calls at once, for work that partly waits for the disk.
func (r *Run) EachOn(callers, n int, fn func(i int) error) error {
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
			first.record(i, r.Err())
			if !first.precedes(i + 1) {
				first.record(i, fault.Guard(func() error { return fn(i) }))
			}
		}
		return nil
	}
	for range min(n, callers) - 1 {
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

func (f *firstError) happened() bool { return f.precedes(int(^uint(0) >> 1)) }
