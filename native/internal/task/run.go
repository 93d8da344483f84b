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
// Half of the budget is divided among the workers. An eighth holds results that wait for their turn,
// another can be reserved, and the rest covers free blocks and the Go heap's garbage.
type Run struct {
	// Context ends when the caller gives up.
	Context context.Context
	Budget  int64
	Workers int
	Notes   Notes
	// BytesDone and BytesTotal are the progress so far, in bytes of input.
	BytesDone, BytesTotal atomic.Int64

	slots    chan struct{} // one token per piece that is being worked on
	fetching chan struct{} // one token per piece that is being fetched, or waits for a slot
	remote   atomic.Pointer[remoteLimits]
	parked   atomic.Int64 // bytes of results that wait for their turn
	reserved atomic.Int64

	// These are held by the one piece that is past its share, for Claim and for ClaimColumns.
	manyBytes, manyColumns sync.Mutex
}

// NewRun prepares a run on at most threads cores, or on all of them if threads is 0.
func NewRun(ctx context.Context, budget int64, threads int) *Run {
	if threads == 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	workers := int(max(1, min(int64(threads), budget/minBudgetPerWorker)))
	mem.SetBudget(budget)
	return &Run{
		Context:  ctx,
		Budget:   budget,
		Workers:  workers,
		slots:    make(chan struct{}, workers),
		fetching: make(chan struct{}, workers),
	}
}

// Err is not nil once the caller has given up.
func (r *Run) Err() error { return r.Context.Err() }

// Share is the number of bytes that one worker may hold.
func (r *Run) Share() int64 { return r.Budget / 2 / int64(r.Workers) }

// Limit is the size of the largest thing that cannot be divided, such as a page or a row.
func (r *Run) Limit() int64 { return r.Budget / 2 }

// Reserve sets bytes aside beyond the workers' shares, and reports whether that many were left.
// It never waits, as those who hold the rest may be waiting for the caller. So whatever is kept in
// reserved memory needs a slower way to do without.
func (r *Run) Reserve(size int64) bool {
	for {
		held := r.reserved.Load()
		if held+size > r.Budget/8 {
			return false
		}
		if r.reserved.CompareAndSwap(held, held+size) {
			return true
		}
	}
}

// Unreserve gives back bytes that Reserve has set aside.
func (r *Run) Unreserve(size int64) { r.reserved.Add(-size) }

// Claim returns at once if size fits in half a worker's share. If not, it waits until no other such work
// is under way. Call it from a pipeline's next, which keeps the order: otherwise an earlier piece could wait
// for a later one.
func (r *Run) Claim(size int64) (release func()) { return r.claim(&r.manyBytes, size) }

// ClaimColumns is Claim for what it takes to work on so many columns, however few the rows. It may follow a Claim.
func (r *Run) ClaimColumns(n int) (release func()) {
	return r.claim(&r.manyColumns, int64(n)*BytesPerColumn)
}

// Spare returns the bytes that a worker on so many columns may keep only to save time.
func (r *Run) Spare(columns int) int64 {
	return max(r.Share()/32, r.Share()/2-int64(columns)*BytesPerColumn)
}

// BytesPerColumn is about what a column takes in types, arrays and encoders.
const BytesPerColumn = 4 << 10

func (r *Run) claim(turn *sync.Mutex, size int64) (release func()) {
	if size <= r.Share()/2 {
		return func() {}
	}
	turn.Lock()
	return turn.Unlock
}

// Heap returns an allocator for arrow-go that refuses anything past Limit.
func (r *Run) Heap() mem.Heap { return mem.Heap(r.Limit()) }

// MustFit panics with a Memory fault if size is past Limit.
func (r *Run) MustFit(what string, size int64) {
	if size > r.Limit() {
		panic(fault.TooBig(what, size))
	}
}

// Each is the function Each, on the run's workers.
func (r *Run) Each(n int, fn func(i int) error) error { return Each(r.Context, r.Workers, n, fn) }
