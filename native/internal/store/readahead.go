package store

import (
	"context"
	"slices"
	"sync"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/task"
)

const (
	// A remote file up to this size is read whole, which takes less time than a second request.
	wholeBytes = 256 << 10
	// A window is at least the first, and grows to the second while it is read in sequence.
	minWindow, maxWindow = 64 << 10, 8 << 20
	// Reading counts as a sequence if it skips no more than this, and is run ahead of once it has gone as far.
	sequenceBytes = 1 << 20
	// A file may have so many of the smallest windows without room in the budget.
	freeWindows = 2
)

// A readAhead is a remote object for decoders that read as from a disk: a few bytes here, a block there. It asks
// the store for windows, which grow and are asked for in advance while reading goes on in sequence. A window
// knows how long a sequence has led up to it, so any number of them can go on at once, as the columns of a file do.
type readAhead struct {
	Object
	run *task.Run
	// ctx ends the requests of a file that is closed.
	ctx     context.Context
	cancel  context.CancelFunc
	loading sync.WaitGroup

	mu      sync.Mutex
	windows []*window // They do not overlap. The one that was used last is last.
	held    int64
}

type window struct {
	Range
	sequence int64 // the bytes that were read in sequence before it
	reserved int64
	loaded   chan struct{} // closed once data and err are set
	data     []byte
	err      error

	// These are guarded by the readAhead's mu. Loading counts as a use.
	users int
	spent bool // reading has passed its end
}

func (w *window) size() int64 { return w.End - w.Start }

func newReadAhead(run *task.Run, object Object) *readAhead {
	a := &readAhead{Object: object, run: run}
	a.ctx, a.cancel = context.WithCancel(run.Context)
	return a
}

// Read implements Object.
func (a *readAhead) Read(ctx context.Context, dst []byte, offset int64) error {
	for len(dst) > 0 {
		w := a.enter(offset, int64(len(dst)))
		if w == nil {
			return a.Object.Read(ctx, dst, offset)
		}
		<-w.loaded
		n := 0
		if w.err == nil {
			n = copy(dst, w.data[offset-w.Start:])
		}
		dst, offset = dst[n:], offset+int64(n)
		a.leave(w, offset == w.End)
		if w.err != nil {
			return w.err
		}
	}
	return nil
}

// enter returns the window that has an offset, or nil if there is no room for one.
func (a *readAhead) enter(offset, size int64) *window {
	a.mu.Lock()
	defer a.mu.Unlock()
	w := a.find(offset)
	if w == nil {
		if w = a.openFor(offset, size); w == nil {
			return nil
		}
	}
	w.users++
	a.windows = append(slices.DeleteFunc(a.windows, func(other *window) bool { return other == w }), w)
	a.runAhead(w)
	return w
}

func (a *readAhead) leave(w *window, spent bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	w.users--
	w.spent = w.spent || spent
}

func (a *readAhead) find(offset int64) *window {
	for _, w := range slices.Backward(a.windows) {
		if w.Start <= offset && offset < w.End {
			return w
		}
	}
	return nil
}

// openFor opens a window for a read that none has, at the cost of others if need be.
func (a *readAhead) openFor(offset, size int64) *window {
	if all := a.Version().Size; all <= wholeBytes {
		return a.load(&window{Range: Range{0, all}})
	}
	var sequence int64
	for _, w := range a.windows {
		if gap := offset - w.End; gap >= 0 && gap <= min(sequenceBytes, w.size()) {
			sequence, w.spent = w.sequence+w.size(), true
		}
	}

	w := a.plan(offset, max(size, 3*sequence), sequence)
	for a.dropSpent(); !a.reserve(w, a.run.Budget/32); {
		if !a.drop(func(*window) bool { return true }) {
			if size >= minWindow || len(a.windows) >= freeWindows {
				return nil
			}
			return a.load(a.plan(offset, minWindow, 0))
		}
	}
	return a.load(w)
}

// runAhead asks for what follows a window, as far again as its sequence has come.
func (a *readAhead) runAhead(from *window) {
	if from.sequence < sequenceBytes {
		return
	}
	end := min(from.End+2*from.sequence, a.Version().Size)
	for last := from; last.End < end; {
		next := a.find(last.End)
		if next == nil {
			sequence := last.sequence + last.size()
			next = a.plan(last.End, sequence, sequence)
			// It leaves room for other sequences, and takes none from them.
			if a.dropSpent(); !a.reserve(next, a.run.Budget/48) {
				return
			}
			a.load(next)
		}
		last = next
	}
}

// plan returns a window of about so many bytes, which ends where the file does or another window starts.
func (a *readAhead) plan(offset, size, sequence int64) *window {
	end := min(offset+max(minWindow, min(size, maxWindow, a.run.Budget/256)), a.Version().Size)
	for _, w := range a.windows {
		if w.Start > offset {
			end = min(end, w.Start)
		}
	}
	return &window{Range: Range{offset, end}, sequence: sequence}
}

// reserve sets a window's bytes aside, unless the file would then hold more than limit.
func (a *readAhead) reserve(w *window, limit int64) bool {
	if a.held+w.size() > limit || !a.run.Reserve(w.size()) {
		return false
	}
	w.reserved = w.size()
	a.held += w.reserved
	return true
}

func (a *readAhead) load(w *window) *window {
	w.loaded, w.users = make(chan struct{}), 1
	a.windows = append(a.windows, w)
	a.loading.Add(1)
	task.Go(func() error {
		w.data = mem.Get[byte](int(w.size()))
		return a.Object.Read(a.ctx, w.data, w.Start)
	}, func(err error) {
		w.err = err
		a.leave(w, false)
		close(w.loaded)
		a.loading.Done()
	})
	return w
}

// dropSpent spares the file's first window, which samples and headers come back to.
func (a *readAhead) dropSpent() {
	for a.drop(func(w *window) bool { return w.spent && w.Start > 0 }) {
	}
}

// drop frees the idle window that passes a test and was used longest ago, and reports whether there was one.
func (a *readAhead) drop(test func(*window) bool) bool {
	i := slices.IndexFunc(a.windows, func(w *window) bool { return w.users == 0 && test(w) })
	if i < 0 {
		return false
	}
	w := a.windows[i]
	a.windows = slices.Delete(a.windows, i, i+1)
	a.held -= w.reserved
	a.run.Unreserve(w.reserved)
	mem.Put(w.data)
	return true
}

// Close implements Object.
func (a *readAhead) Close() {
	a.cancel()
	a.loading.Wait()
	for a.drop(func(*window) bool { return true }) {
	}
	a.Object.Close()
}
