package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// A marker is an empty file in staging, named after a receipt's token. It lasts until the receipt is carried out.
const markerName = "open"

// A checkpoint follows after so many receipts, which bounds what a call has to read.
const checkpointEvery = 8

// A transaction is the changes of one call.
type transaction struct {
	// lock is that of the state directory. It is nil in a call that changes nothing.
	lock store.Lock
	// token starts the name of each file that is staged.
	token     string
	hasStaged atomic.Bool
	// committed is the JSON that the heads had. It is nil in a ledger that is being rebuilt.
	committed []byte
	// before holds the places that each edited delivery had.
	before map[*Delivery]edit
	events []Event
	// isAttempted is set once the receipt may exist. What was staged is then no longer this call's to remove.
	isAttempted bool
}

// Token returns 60 random bits, for a name that must never be given again.
func Token() string { return strings.ToLower(rand.Text()[:12]) }

// Begin lets the holder of the state's lock commit. It first finishes what an earlier call has left.
func (l *Ledger) Begin(lock store.Lock) error {
	l.lock, l.token = lock, Token()
	if l.unfinished != nil {
		held, err := l.lockOutputs(*l.unfinished)
		defer held.release(false)
		for _, lock := range held {
			err = cmp.Or(err, lock.Sweep(l.ctx, true)) // A move to another file system is a draft at first.
		}
		if err != nil {
			return err
		}
		if err := l.finish(l.ctx, *l.unfinished, held); err != nil {
			return err
		}
	}
	if isRebuilding := l.committed == nil; len(l.staging) == 0 || isRebuilding {
		return nil
	}

	// The rest was staged by a call that died, or that has lost its lock and does not know it yet. An empty
	// receipt takes the number that it was after, so it can no longer commit files that are gone.
	if err := l.createReceipt(l.ctx, Token(), changes{}); err != nil {
		return err
	}
	// An upload that it has left in an object store is known by a marker in staging, and so has to go first.
	if err := lock.Sweep(l.ctx, true); err != nil {
		return err
	}
	return l.clearStaging(l.ctx, "")
}

// Commit makes the call's changes last, if it has any, and carries them out.
func (l *Ledger) Commit() error {
	l.Total()
	heads, err := l.encodeHeads()
	if err != nil || bytes.Equal(heads, l.committed) && len(l.before) == 0 && len(l.events) == 0 {
		return cmp.Or(err, l.Abandon())
	}
	changed := l.changes()
	held, err := l.lockOutputs(changed)
	defer func() { held.release(!l.isAttempted) }()
	if err != nil {
		return err
	}
	marker := l.StagingPrefix() + markerName
	if err := store.WriteFile(l.ctx, l.store, marker, func(io.Writer) error { return nil }); err != nil {
		return err
	}

	// The rest is short, and so is not given up on when the call is cancelled.
	ctx := context.WithoutCancel(l.ctx)
	l.isAttempted = true
	l.summary.Runs++
	if err := l.createReceipt(ctx, l.token, changed); err != nil {
		return err
	}
	if err := l.finish(ctx, changed, held); err != nil {
		return err
	}
	return l.writeCheckpoint(ctx)
}

// Abandon removes what the call has staged, unless a receipt may count on it.
func (l *Ledger) Abandon() (err error) {
	if !l.hasStaged.Swap(false) || l.isAttempted {
		return nil
	}
	ctx := context.WithoutCancel(l.ctx)
	if l.staging, err = l.listStaging(ctx); err != nil {
		return err
	}
	return l.clearStaging(ctx, l.token)
}

// createReceipt fails if another call has taken the next number.
func (l *Ledger) createReceipt(ctx context.Context, token string, c changes) error {
	s := l.summary
	s.Token, s.Previous = token, s.Token
	if err := l.write(ctx, receiptPrefix, l.number+1, s, c); err != nil {
		return err
	}
	l.number, l.summary = l.number+1, s
	return nil
}

func (l *Ledger) write(ctx context.Context, prefix string, number int, s summary, c changes) error {
	data, err := encode(number, s, c)
	if err != nil {
		return err
	}
	draft, err := l.store.Create(ctx, l.inLedger(prefix, number), store.Precondition{Absent: true})
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := draft.Write(data); err != nil {
		return err
	}
	return draft.Commit(ctx)
}

func (l *Ledger) writeCheckpoint(ctx context.Context) error {
	if l.number-max(l.checkpoint(), l.summary.Base) < checkpointEvery {
		return nil
	}
	if err := l.Load(); err != nil {
		return err
	}
	if err := l.write(ctx, checkpointPrefix, l.number, l.summary, changes{Deliveries: l.everything()}); err != nil {
		return err
	}
	for _, older := range l.checkpoints {
		if err := l.store.Remove(ctx, l.inLedger(checkpointPrefix, older)); err != nil {
			return err
		}
	}
	return l.lock.Sweep(ctx, true) // It is as good a time as any to clear the drafts of receipts that were killed.
}

// outputLocks are by directory.
type outputLocks map[string]store.Lock

// lockOutputs keeps other writers from the directories that some changes touch.
func (l *Ledger) lockOutputs(c changes) (outputLocks, error) {
	held, places := outputLocks{}, slices.Clone(c.Removals)
	for _, m := range c.Moves {
		places = append(places, m.To)
	}
	for _, p := range places {
		dir := l.dirOf(p.Table, p.Side)
		if dir == "" {
			return held, fault.New(fault.Value, "the last change to the table %q was cut short, and the contract no "+
				"longer has that table. Put it back for one run", p.Table)
		}
		if p.Side == State || held[dir] != nil {
			continue
		}
		lock, err := l.store.Lock(l.ctx, dir)
		if err != nil {
			return held, err
		}
		held[dir] = lock
	}
	return held, nil
}

func (held outputLocks) release(failed bool) {
	for _, lock := range held {
		lock.Release(failed)
	}
}

// finish carries out the latest receipt, from wherever that has got to. It adds before it removes.
func (l *Ledger) finish(ctx context.Context, c changes, held outputLocks) error {
	err := task.Each(ctx, l.atOnce(), len(c.Moves), func(i int) error {
		to := l.home(c.Moves[i].To)
		err := l.store.Move(ctx, l.inStaging(c.Moves[i].Staged), to)
		if fault.Missing(err) && l.unfinished != nil {
			_, err = l.store.Stat(ctx, to) // It was moved before the kill.
		}
		return err
	})
	if err != nil {
		return err
	}
	l.unfinished, l.elsewhere = nil, map[Place]string{}

	err = task.Each(ctx, l.atOnce(), len(c.Removals), func(i int) error {
		return l.store.Remove(ctx, l.home(c.Removals[i]))
	})
	if err != nil {
		return err
	}
	for _, p := range c.Removals {
		cmp.Or(held[l.dirOf(p.Table, p.Side)], l.lock).Prune(ctx, l.home(p))
	}

	if l.staging, err = l.listStaging(ctx); err != nil {
		return err
	}
	return l.clearStaging(ctx, l.summary.Token)
}

// clearStaging removes the files there whose names have a prefix.
func (l *Ledger) clearStaging(ctx context.Context, prefix string) error {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(l.staging)), func(name string) bool {
		return !strings.HasPrefix(name, prefix)
	})
	for _, name := range names {
		delete(l.staging, name)
	}
	return task.Each(ctx, l.atOnce(), len(names), func(i int) error {
		return l.store.Remove(ctx, l.inStaging(names[i]))
	})
}
