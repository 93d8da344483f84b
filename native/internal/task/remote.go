package task

import "golang.org/x/sync/semaphore"

// A remote store takes tens of milliseconds over any request, and answers many at once. So a run
// that uses one has more work waiting than it has workers, as far as the budget has room.
const (
	maxWaiting      = 64
	budgetPerWaiter = 8 << 20
	// So many pieces of one pipeline may be fetching.
	maxWaitingPieces = 16
)

// remoteLimits take the place of the run's own on what is being fetched.
type remoteLimits struct {
	fetching chan struct{}
	// room counts the bytes of pieces from their claim to their end. It is half of what can be reserved,
	// so that a piece which has waited for it seldom finds that it cannot fetch.
	room *semaphore.Weighted
	size int64
}

// Widen tells the run that some of its files are remote.
func (r *Run) Widen() {
	if !r.IsWide() {
		size := r.Budget / 16
		waiting := max(int64(r.Workers), min(maxWaiting, r.Budget/budgetPerWaiter))
		r.remote.CompareAndSwap(nil, &remoteLimits{make(chan struct{}, waiting), semaphore.NewWeighted(size), size})
	}
}

// IsWide reports whether Widen has been called.
func (r *Run) IsWide() bool { return r.remote.Load() != nil }

// EachRequest is Each for work that holds little memory, and mostly waits for the store.
func (r *Run) EachRequest(n int, fn func(i int) error) error {
	if limits := r.remote.Load(); limits != nil {
		return Each(r.Context, cap(limits.fetching), n, fn)
	}
	return r.Each(n, fn)
}
