package task

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"basalticred/native/internal/fault"
)

// A Result is what a piece of work hands on. It is released after it is taken, or if it never is.
type Result interface {
	Size() int64
	Release()
}

// A Piece is one independent piece of a pipeline's work.
type Piece[R Result] struct {
	// Fetch, unless nil, does the piece's waiting for the store. It holds no worker's slot meanwhile.
	Fetch func() error
	// FetchBytes is about what Fetch holds until Work is done.
	FetchBytes int64
	// Work may emit any number of results. It is called even if Fetch has failed, as it frees what the piece holds.
	Work func(emit func(R) error) error
}

// A Next returns a nil piece at the end, and sets last when it can tell that the end follows,
// which saves starting a worker. Like Fetch, it may wait for the store.
type Next[R Result] func() (piece *Piece[R], last bool, err error)

// Pipeline runs pieces in parallel and calls take with their results in order, one at a time.
// next is also called one at a time, and every piece that it returns is run. take may return ErrEnough.
//
// Pipelines of one run share its workers, so one per file may be active at once.
func Pipeline[R Result](run *Run, next Next[R], take func(R) error) error {
	p := &pipeline[R]{run: run, next: next, take: take, latest: place{index: -1}, workers: 1}
	p.finished = map[int][]parked[R]{}
	if p.fetching, p.remote = run.fetching, run.remote.Load(); p.remote != nil {
		p.fetching = p.remote.fetching
	}
	p.turn.L, p.vacancy.L = &p.mu, &p.mu
	p.idle.Store(1)

	_ = p.work() // The caller is the first worker. Failures are kept in p.first.
	p.helpers.Wait()

	for _, results := range p.finished {
		p.drop(results)
	}
	if errors.Is(p.first.err, ErrEnough) {
		return nil
	}
	return p.first.err
}

// ErrEnough ends a pipeline, or another walk that says so, early and without an error.
var ErrEnough = errors.New("enough was read")

// errOvertaken ends a piece whose results are no longer wanted, as an earlier one has failed, or its own Fetch.
var errOvertaken = errors.New("an earlier piece failed")

// A pipeline has no consumer of its own: the worker with the oldest piece calls
// take, and then takes what later pieces have left in finished.
//
// One worker at a time is the claimer, who calls next. Idle workers wait for that place with nothing in hand,
// and no more are started while any do. So a slow next, which may be decompressing, holds up no other pipeline.
//
// A piece is claimed and fetched under one of the run's fetching tokens, which it then trades for a slot.
//
// INVARIANT: pieces get their room and their slots in order. So one that holds either waits only for others that do.
type pipeline[R Result] struct {
	run     *Run
	take    func(R) error
	first   firstError
	helpers sync.WaitGroup
	idle    atomic.Int64 // the workers that have no piece, and are not the claimer

	fetching chan struct{}
	remote   *remoteLimits // nil unless the run is wide

	// These belong to the claimer.
	next   Next[R]
	latest place

	mu       sync.Mutex // guards the fields below
	turn     sync.Cond
	vacancy  sync.Cond
	workers  int
	claiming bool
	drained  bool
	head     int // the piece whose results may be taken
	finished map[int][]parked[R]
}

// A parked result waits for its turn. Its size is noted, as take may leave it empty.
type parked[R Result] struct {
	result R
	size   int64
}

// A place is that of a piece in the order.
type place struct {
	index int
	// before is closed once the previous piece has a slot, and started once this one has.
	before, started chan struct{}
}

func (p *pipeline[R]) work() error {
	for p.becomeClaimer() {
		p.fetching <- struct{}{}
		piece, at := p.claim()
		if piece == nil {
			<-p.fetching
			return nil
		}
		if piece.Fetch != nil {
			p.fail(at.index, fault.Guard(piece.Fetch))
		}

		if at.before != nil {
			<-at.before
		}
		p.run.slots <- struct{}{}
		close(at.started)
		<-p.fetching
		p.fail(at.index, fault.Guard(func() error { return p.runPiece(piece, at.index) }))
		<-p.run.slots
		if size := p.roomFor(piece); size > 0 {
			p.remote.room.Release(size)
		}
		p.idle.Add(1)
	}
	return nil
}

// roomFor returns the bytes that a piece takes of a wide run's room. One that is larger takes all of it.
func (p *pipeline[R]) roomFor(piece *Piece[R]) int64 {
	if p.remote == nil || piece == nil {
		return 0
	}
	return min(piece.FetchBytes, p.remote.size)
}

// claim returns the next piece, and passes the claimer's place on.
func (p *pipeline[R]) claim() (piece *Piece[R], at place) {
	at = place{p.latest.index + 1, p.latest.started, make(chan struct{})}
	p.latest = at
	if p.fail(at.index, p.run.Err()); p.first.happened() {
		p.passOn(true, 0)
		return nil, at
	}
	var last bool
	p.fail(at.index, fault.Guard(func() (err error) {
		piece, last, err = p.next()
		return err
	}))

	// There are more workers than slots, so that some can fetch while the others work. One thread stays one.
	workers := 2*p.run.Workers - 1
	if size := p.roomFor(piece); size > 0 {
		// Those who hold it end soon after a cancellation, and this piece must be run all the same.
		_ = p.remote.room.Acquire(context.Background(), size)
		workers = max(workers, maxWaitingPieces)
	}
	p.passOn(piece == nil || last, workers)
	return piece, at
}

// becomeClaimer waits until nobody else is, and reports whether there may be more pieces.
func (p *pipeline[R]) becomeClaimer() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.claiming && !p.drained {
		p.vacancy.Wait()
	}
	p.claiming = true
	p.idle.Add(-1)
	return !p.drained
}

// passOn gives up the claimer's place, and starts a worker if none is idle to take it.
func (p *pipeline[R]) passOn(drained bool, mostWorkers int) {
	p.mu.Lock()
	p.claiming, p.drained = false, drained
	needsWorker := !drained && p.idle.Load() == 0 && p.workers < mostWorkers
	if needsWorker {
		p.workers++
		p.idle.Add(1)
		p.helpers.Add(1)
	}
	p.mu.Unlock()

	// Waking a thread is a system call, and so is not done under the lock.
	switch {
	case drained:
		p.vacancy.Broadcast()
	case needsWorker:
		Go(p.work, func(error) { p.helpers.Done() })
	default:
		p.vacancy.Signal()
	}
}

// runPiece does a piece's work. What it emits before its turn is parked. Once an eighth of the budget is parked,
// it waits for its turn instead.
func (p *pipeline[R]) runPiece(piece *Piece[R], index int) error {
	var held []parked[R]
	defer func() { p.drop(held) }()
	err := piece.Work(func(result R) error {
		size := result.Size()
		held = append(held, parked[R]{result, size})
		crowded := p.run.parked.Add(size) > p.run.Budget/8
		if isHead, err := p.await(index, crowded); !isHead {
			return err
		}
		return p.deliver(&held)
	})

	// The piece is done. If it is not its turn, its results are left for whoever has that. If it is,
	// they are taken, and so are those of each following piece that has finished already.
	for ; err == nil; index++ {
		p.mu.Lock()
		if p.head != index {
			p.finished[index], held = held, nil
			p.mu.Unlock()
			return nil
		}
		p.mu.Unlock()
		if err = p.deliver(&held); err != nil {
			break
		}
		var waiting bool
		held, waiting = p.advance()
		if !waiting {
			break
		}
	}
	return err
}

// advance passes the turn on, and returns the next piece's results if it has finished already.
func (p *pipeline[R]) advance() (results []parked[R], waiting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.head++
	results, waiting = p.finished[p.head]
	delete(p.finished, p.head)
	p.turn.Broadcast()
	return results, waiting
}

// await reports whether it is the turn of the piece, and waits until it is if block is set.
func (p *pipeline[R]) await(index int, block bool) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if err := p.run.Err(); err != nil {
			return false, err
		}
		if p.first.precedes(index + 1) {
			return false, errOvertaken
		}
		if p.head == index || !block {
			return p.head == index, nil
		}
		p.turn.Wait()
	}
}

// deliver has the results taken. If that fails, held keeps the rest, for the caller to drop.
func (p *pipeline[R]) deliver(held *[]parked[R]) error {
	for len(*held) > 0 {
		if err := p.take((*held)[0].result); err != nil {
			return err
		}
		p.drop((*held)[:1])
		*held = (*held)[1:]
	}
	return nil
}

func (p *pipeline[R]) drop(results []parked[R]) {
	for _, dropped := range results {
		p.run.parked.Add(-dropped.size)
		dropped.result.Release()
	}
}

// fail records an error, unless it is nil, and wakes the pieces that wait for a turn which may now never come.
func (p *pipeline[R]) fail(index int, err error) {
	if err != nil {
		p.first.record(index, err)
		p.mu.Lock()
		p.turn.Broadcast()
		p.mu.Unlock()
	}
}
