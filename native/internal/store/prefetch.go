package store

import (
	"context"
	"sync"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/task"
)

// An Expected read is the first that a file will get.
type Expected struct {
	Key     string
	Version Version
	// AtEnd is set for a file that has a footer.
	AtEnd bool
}

// A Prefetcher is a store for a call that opens remote files one after another. It asks for the first bytes of
// those that follow, and for all of a small one, meanwhile. It looks further ahead the longer the call has kept
// to their order, so one that skips files or stops early wastes little.
type Prefetcher struct {
	Store
	run    *task.Run
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	expected []Expected
	next     int // the file that is to be opened next
	reach    int
	pending  map[int]*prefetched
}

const maxPrefetched = 48

type prefetched struct {
	loaded chan struct{}
	extent // of package mem. It is left empty by a failure, which the file's own read will tell of.
	size   int64
}

// NewPrefetcher returns a store for files that will be opened in this order.
func NewPrefetcher(run *task.Run, s Store, expected []Expected) *Prefetcher {
	p := &Prefetcher{Store: s, run: run, expected: expected, pending: map[int]*prefetched{}}
	p.ctx, p.cancel = context.WithCancel(run.Context)
	return p
}

// Open implements Store.
func (p *Prefetcher) Open(ctx context.Context, key string, expected *Version) (Object, error) {
	object, err := p.Store.Open(ctx, key, expected)
	if err != nil {
		return nil, err
	}
	if ready := p.advance(key, object.Version()); ready != nil {
		<-ready.loaded
		return &prefetchedObject{cachedObject{Object: object, earlier: []extent{ready.extent}}, p, ready}, nil
	}
	return object, nil
}

// advance moves on to a file, and hands over what has been asked for of that version.
func (p *Prefetcher) advance(key string, version Version) (ready *prefetched) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := p.next
	if at > 0 && p.expected[at-1].Key == key { // It is opened again.
		return nil
	}
	for at < len(p.expected) && p.expected[at].Key != key {
		at++
	}
	if at == len(p.expected) {
		return nil
	}

	if at == p.next && at > 0 {
		p.reach = min(max(4*p.reach, 4), maxPrefetched)
	} else {
		p.reach = 0
	}
	if p.expected[at].Version == version {
		ready = p.pending[at]
		delete(p.pending, at)
	}
	for ; p.next <= at; p.next++ {
		p.free(p.pending[p.next])
		delete(p.pending, p.next)
	}
	for i := p.next; i < min(p.next+p.reach, len(p.expected)); i++ {
		if p.pending[i] == nil && IsRemote(p.expected[i].Key) {
			p.pending[i] = p.start(p.expected[i])
		}
	}
	return ready
}

// start returns nil if the budget has no room.
func (p *Prefetcher) start(e Expected) *prefetched {
	ahead := &prefetched{loaded: make(chan struct{}), size: e.Version.Size}
	if ahead.size > wholeBytes {
		if ahead.size = minWindow; e.AtEnd {
			ahead.offset = e.Version.Size - minWindow
		}
	}
	if ahead.size == 0 || !p.run.Reserve(ahead.size) {
		return nil
	}

	task.Go(func() error {
		object, err := p.Store.Open(p.ctx, e.Key, &e.Version)
		if err != nil {
			return err
		}
		defer object.Close()
		ahead.data = mem.Get[byte](int(ahead.size))
		return object.Read(p.ctx, ahead.data, ahead.offset)
	}, func(err error) {
		if err != nil {
			mem.Put(ahead.data)
			ahead.data = nil
		}
		close(ahead.loaded)
	})
	return ahead
}

func (p *Prefetcher) free(ahead *prefetched) {
	if ahead != nil {
		<-ahead.loaded
		mem.Put(ahead.data)
		p.run.Unreserve(ahead.size)
	}
}

// Release stops what is under way, and frees what was not opened.
func (p *Prefetcher) Release() {
	p.cancel()
	for _, ahead := range p.pending {
		p.free(ahead)
	}
}

type prefetchedObject struct {
	cachedObject
	from  *Prefetcher
	ahead *prefetched
}

func (o *prefetchedObject) Close() {
	o.from.free(o.ahead)
	o.Object.Close()
}
