package pipeline

import (
	"context"
	"strconv"

	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/local"
)

// stagingKey returns a key that nothing has, nor any that goes on from it with a dash.
func (g *gate) stagingKey() string {
	prefix := g.scratch + "/"
	if g.scratch == "" {
		prefix = g.ledger.StagingPrefix()
	}
	return prefix + strconv.FormatInt(g.staged.Add(1), 10)
}

// useScratch has the call stage its files in the temporary directory, until done is called.
func (g *gate) useScratch() (done func(), err error) {
	area := g.Opener.Scratch.Another()
	g.scratch, err = area.Share()
	g.Opener, g.Cluster = withScratch(g.Opener, g.scratch), nil
	return area.Close, err
}

// withScratch lets an opener reach a directory on the local disk, which may lie outside the data root.
func withScratch(opener *input.Opener, dir string) *input.Opener {
	if dir == "" {
		return opener
	}
	return opener.WithStore(scratchStore{opener.Store, dir})
}

type scratchStore struct {
	store.Store
	dir string
}

func (s scratchStore) of(key string) store.Store {
	if store.Within(key, s.dir) {
		return local.New(s.dir)
	}
	return s.Store
}

func (s scratchStore) Stat(ctx context.Context, key string) (store.Info, error) {
	return s.of(key).Stat(ctx, key)
}

func (s scratchStore) Open(ctx context.Context, key string, expected *store.Version) (store.Object, error) {
	return s.of(key).Open(ctx, key, expected)
}

func (s scratchStore) Create(ctx context.Context, key string, when store.Precondition) (store.Draft, error) {
	return s.of(key).Create(ctx, key, when)
}

// inArea runs some work whose keys and parents are freed when it ends.
func (t *table) inArea(work func(*input.Opener) error) error {
	area := t.gate.Opener.Scratch.Another()
	defer area.Close()
	return work(t.gate.Opener.WithScratch(area))
}
