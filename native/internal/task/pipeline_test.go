package task

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

type numbered struct {
	n    int
	live *atomic.Int64
}

// Size is large enough that only a few results may wait.
func (numbered) Size() int64 { return 64 << 20 }
func (r numbered) Release()  { r.live.Add(-1) }

func TestPipelinesKeepOrderAndReportTheFirstFailure(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		const pieces, each = 30, 3
		run := NewRun(t.Context(), 2<<30, 1+rng.IntN(6))
		failFrom := rng.IntN(2 * pieces)
		var live atomic.Int64
		err := run.Each(3, func(int) error {
			issued, taken := 0, 0
			err := Pipeline(run, func() (*Piece[numbered], bool, error) {
				index := issued
				issued++
				return &Piece[numbered]{Fetch: yield, Work: func(emit func(numbered) error) error {
					for i := range each {
						runtime.Gosched()
						if index >= failFrom {
							panic(fmt.Sprint("piece ", index))
						}
						live.Add(1)
						if err := emit(numbered{index*each + i, &live}); err != nil {
							return err
						}
					}
					return nil
				}}, issued == pieces, nil
			}, func(r numbered) error {
				taken++
				if r.n != taken-1 {
					t.Errorf("got result %d in place %d", r.n, taken-1)
				}
				return nil
			})
			if want := min(failFrom, pieces) * each; taken != want {
				t.Errorf("took %d results, want %d", taken, want)
			}
			return err
		})
		if (err != nil) != (failFrom < pieces) || err != nil && err.Error() != fmt.Sprint("piece ", failFrom) {
			t.Fatalf("got %v for failures from piece %d", err, failFrom)
		}
		if live.Load() != 0 || run.parked.Load() != 0 {
			t.Fatalf("%d results were not released", live.Load())
		}
	}
}

func yield() error {
	runtime.Gosched()
	return nil
}

// The first two pieces take both slots, and end only once the third has been fetched.
func TestFetchingHoldsNoSlot(t *testing.T) {
	run, fetched, issued := NewRun(t.Context(), 2<<30, 2), make(chan struct{}), 0
	err := Pipeline(run, func() (*Piece[Small[int]], bool, error) {
		piece := Yielding(func() (int, error) {
			select {
			case <-fetched:
				return 0, nil
			case <-time.After(time.Minute):
				return 0, errors.New("the third piece waits for a slot")
			}
		})
		if issued++; issued == 3 {
			piece.Fetch = func() error {
				close(fetched)
				return nil
			}
		}
		return piece, issued == 3, nil
	}, func(Small[int]) error { return nil })
	if err != nil {
		t.Error(err)
	}
}

// One pipeline's next waits until another pipeline is done, while the first one's workers have nothing to do.
func TestASlowSourceHoldsUpNoOtherPipeline(t *testing.T) {
	run, stalled, otherDone := NewRun(t.Context(), 2<<30, 3), make(chan struct{}), make(chan struct{})
	counting := func(atEnd func()) error {
		issued := 0
		return Map(run, func() (*int, bool, error) {
			if issued++; issued > 20 {
				atEnd()
				return nil, true, nil
			}
			return new(issued), false, nil
		}, func(n *int) (int, error) { return *n, yield() }, func(int) error { return nil })
	}

	err := run.Each(2, func(i int) error {
		if i == 1 {
			<-stalled
			time.Sleep(10 * time.Millisecond)
			defer close(otherDone)
			return counting(func() {})
		}
		return counting(func() {
			close(stalled)
			select {
			case <-otherDone:
			case <-time.After(time.Minute):
				t.Error("the other pipeline waits for this one's source")
			}
		})
	})
	if err != nil {
		t.Error(err)
	}
}

func TestMapFailsWithAnErrorThatComesWithAnItem(t *testing.T) {
	broken := errors.New("broken")
	next := func() (*int, bool, error) { return new(1), true, broken }
	work := func(n *int) (int, error) { return *n, nil }
	if err := Map(NewRun(t.Context(), 2<<30, 2), next, work, func(int) error { return nil }); err != broken {
		t.Errorf("got %v", err)
	}
}

type movable struct{ size int64 }

func (m *movable) Size() int64 { return m.size }
func (*movable) Release()      {}

// Bytes that stayed on the books would make every later result wait for its turn in its worker's slot.
func TestAResultThatTakeEmptiesNoLongerCountsAsWaiting(t *testing.T) {
	run := NewRun(t.Context(), 2<<30, 2)
	err := Pipeline(run, func() (*Piece[*movable], bool, error) {
		return &Piece[*movable]{Work: func(emit func(*movable) error) error { return emit(&movable{1000}) }}, true, nil
	}, func(m *movable) error {
		m.size = 0
		return nil
	})
	if err != nil || run.parked.Load() != 0 {
		t.Errorf("%d bytes count as waiting, and the error is %v", run.parked.Load(), err)
	}
}
