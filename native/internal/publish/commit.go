// Package publish writes lakes so that nothing is lost: a file appears whole or
// not at all, only our own files are replaced, and a run that was killed converges when repeated.
//
// Each way of writing is a Destination, which stages what one source file becomes. They all share one commit.
package publish

import (
	"cmp"
	"context"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// A Destination decides which outputs a source has.
type Destination interface {
	// Stage reads a source, and puts on the stage the files to add and to remove for it.
	Stage(source target.File, stage *Stage) error
}

// A Stage gathers the changes that belong to one source. None of them shows until it has been sealed and committed.
type Stage struct {
	opener  *input.Opener
	source  *store.File
	receipt Receipt
}

// A Receipt is changes whose bytes are all durable, so that only giving and taking names is left.
type Receipt struct {
	added   []store.Draft
	removed []string
	// isAnyLocal is unset if every change is a request, which mostly waits.
	isAnyLocal bool
	// committed and discarded are called when it ends that way. The second is also called after the first.
	committed func() error
	discarded func()
}

// Begin clears the stage for an attempt at a source. It cannot be sealed if that has changed by then.
func (s *Stage) Begin(source *store.File) {
	s.Discard()
	s.source = source
}

// Create adds a file.
func (s *Stage) Create(key string) (store.Draft, error) {
	draft, err := s.opener.Store.Create(s.opener.Run.Context, key, store.Precondition{})
	if err == nil {
		s.receipt.added = append(s.receipt.added, draft)
		s.receipt.note(key)
	}
	return draft, err
}

// Remove has a file removed, if it exists.
func (s *Stage) Remove(key string) {
	s.receipt.removed = append(s.receipt.removed, key)
	s.receipt.note(key)
}

func (r *Receipt) note(key string) { r.isAnyLocal = r.isAnyLocal || !store.IsRemote(key) }

// each takes one step of n changes: in order, or in an object store so many at once.
func (r *Receipt) each(ctx context.Context, n int, step func(i int) error) error {
	atOnce := 16
	if r.isAnyLocal {
		atOnce = 1
	}
	return task.Each(ctx, atOnce, n, step)
}

// Collect ties a collector's fate to the stage's: what it has gathered counts only if that is committed.
func (s *Stage) Collect(collector filter.FileCollector) {
	s.receipt.committed, s.receipt.discarded = collector.Keep, collector.Discard
}

// Seal makes the added files durable, and checks that the source is still the version that they came from.
func (s *Stage) Seal() (*Receipt, error) {
	run, added := s.opener.Run, s.receipt.added
	seal := func(i int) error { return added[i].Seal(run.Context) }
	if err := s.receipt.each(run.Context, len(added), seal); err != nil {
		return nil, err
	}
	if s.source == nil {
		return &s.receipt, run.Err()
	}

	changed, err := s.source.Changed()
	if changed && err == nil {
		err = fault.InFile(s.source.Path, fault.New(fault.Changed,
			"it changed while it was being read, so nothing is written for it. Run again once it is complete"))
	}
	return &s.receipt, cmp.Or(err, run.Err())
}

// Discard drops whatever has not been committed.
func (s *Stage) Discard() {
	for _, draft := range s.receipt.added {
		draft.Discard()
	}
	if s.receipt.discarded != nil {
		s.receipt.discarded()
	}
	s.receipt = Receipt{}
}

// Commit adds before it removes, so that a kill in between leaves a row twice and never loses one.
// The next run mends that. It is short, and so is not given up on when the call is cancelled.
func (r *Receipt) Commit(ctx context.Context, s store.Store) error {
	ctx = context.WithoutCancel(ctx)
	if err := r.each(ctx, len(r.added), func(i int) error { return r.added[i].Commit(ctx) }); err != nil {
		return err
	}
	if err := r.each(ctx, len(r.removed), func(i int) error { return s.Remove(ctx, r.removed[i]) }); err != nil {
		return err
	}
	if r.committed != nil {
		return r.committed()
	}
	return nil
}

// change stages, seals and commits.
func change(opener *input.Opener, fill func(*Stage) error) error {
	stage := &Stage{opener: opener}
	defer stage.Discard()
	if err := fill(stage); err != nil {
		return err
	}
	receipt, err := stage.Seal()
	if err != nil {
		return err
	}
	return receipt.Commit(opener.Run.Context, opener.Store)
}

// publish gives one source its outputs.
func publish(opener *input.Opener, to Destination, source target.File) error {
	return change(opener, func(stage *Stage) error { return to.Stage(source, stage) })
}
