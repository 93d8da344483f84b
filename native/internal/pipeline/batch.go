package pipeline

import (
	"slices"

	"basalticred/native/internal/ledger"
)

// A batch is candidates that can be judged at once, since what each is to the ledger does not depend on what
// becomes of the others. Only UNIQUE does, and its contest takes them in turns.
type batch struct {
	run      *tableRun
	members  []*candidate
	isClosed bool
	// files holds the members' paths, and pending their contents. doomed holds those of the versions they may oust.
	files           map[ledger.Name]bool
	pending, doomed map[string]bool
}

func newBatch(r *tableRun) *batch {
	return &batch{run: r, files: map[ledger.Name]bool{}, pending: map[string]bool{}, doomed: map[string]bool{}}
}

// fill offers candidates in order, and returns those that are left for the next batch.
func (b *batch) fill(queue []*candidate) (left []*candidate, _ error) {
	for i, c := range queue {
		if b.isClosed {
			return append(left, queue[i:]...), nil
		}
		isTaken, err := b.offer(c)
		if err != nil {
			return nil, err
		}
		if !isTaken {
			left = append(left, c)
		}
	}
	return left, nil
}

// offer takes a candidate as a member, or decides on it at once, unless it has to wait for the members.
// An empty batch takes any.
func (b *batch) offer(c *candidate) (isTaken bool, err error) {
	r, content := b.run, b.run.contentOf(c.Delivery)
	isInDoubt := func(d *ledger.Delivery) bool { return b.pending[r.contentOf(d)] || b.doomed[r.contentOf(d)] }
	switch {
	case b.pending[content] && c.Outcome == "" && c.Version == 1 && !b.files[c.File]:
		return false, nil // It is all but sure to be a duplicate, so that its turn makes no difference.
	case b.files[c.File], isInDoubt(c.Delivery), slices.ContainsFunc(r.byFile[c.File], isInDoubt):
		b.isClosed = true
		return false, nil
	}

	if successor := r.relate(c); successor != nil {
		b.isClosed = true
		r.replace(c.Delivery, successor)
		return true, nil
	}
	twin, ousted := r.twinOf(c), c.ousted()
	if len(b.members) > 0 && (twin != nil && ousted != nil || twin == nil && c.Now != b.members[0].Now) {
		b.isClosed = true
		return false, nil
	}
	// The duplicates of what it ousts have their turn next. So has all that may refer to its rows.
	b.isClosed = slices.ContainsFunc(ousted, r.hasDuplicates) || slices.Contains(r.parents, r.Name)
	if twin != nil {
		return true, r.recordDuplicate(c, twin)
	}

	b.members, b.files[c.File], b.pending[content] = append(b.members, c), true, true
	for _, d := range ousted {
		b.doomed[r.contentOf(d)] = true
	}
	return true, nil
}
