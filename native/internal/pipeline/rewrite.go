package pipeline

import (
	"fmt"

	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/task"
)

// A rewriting replaces some files of one delivery by verdicts that are known.
type rewriting struct {
	delivery *ledger.Delivery
	old      []ledger.File
	routes   []route
	past     past
}

// A route takes the rows of one file that pass to clean, or those that are rejected to trash, or both.
type route struct {
	from             Input
	verdicts         *entrant
	toClean, toTrash bool
}

// split rewrites clean files that have been judged, and returns how many rows it has moved to trash.
func (t *table) split(entrants []*entrant) (moved int64, _ error) {
	var all []*rewriting
	byDelivery := map[*ledger.Delivery]*rewriting{}
	for _, e := range entrants {
		d := e.stored.delivery
		if byDelivery[d] == nil {
			byDelivery[d] = &rewriting{delivery: d, past: past{Fix: t.fixing}}
			all = append(all, byDelivery[d])
		}
		r := byDelivery[d]
		r.old, r.routes = append(r.old, e.stored.File), append(r.routes, route{e.Input, e, true, true})
		moved += int64(e.rejected.Count())
	}
	return moved, t.rewrite(all)
}

func (t *table) rewrite(all []*rewriting) error {
	pieces := make([][]publish.Piece, len(all))
	opener, encoding := t.gate.Opener, t.encodingTokens(t.gate.Opener.Run)
	err := task.Each(opener.Run.Context, 2*opener.Run.Workers, len(all), func(i int) (err error) {
		lot := publish.NewLot(opener, t.layout, t.gate.stagingKey())
		defer lot.Discard()
		err = encoding.hold(func() (err error) {
			for j := 0; j < len(all[i].routes) && err == nil; j++ {
				err = t.follow(lot, all[i].routes[j])
			}
			return err
		})
		if err != nil {
			return err
		}

		s := t.newStamp(all[i].delivery.Identity, *all[i].delivery.Rows)
		s.Past = all[i].past
		pieces[i], err = lot.Finish(s.with)
		return err
	})
	for i := 0; i < len(all) && err == nil; i++ {
		err = checkRows(all[i].old, pieces[i])
		t.exchange(all[i].delivery, all[i].old, pieces[i])
	}
	return err
}

func (t *table) follow(lot *publish.Lot, r route) error {
	opener, err := t.opener(t.gate.Opener, r.from.Purpose)
	if err != nil {
		return err
	}
	f, err := t.filter(opener, judging{leftOut: t.rulesBut()})
	if err != nil {
		return err
	}

	e := r.verdicts
	return f.Attempt(r.from.file(), filter.AllColumns, func(p *filter.Pass) error {
		numbers, err := e.numberingOf(p.Table, true)
		if err != nil {
			return err
		}
		return lot.Add(p, nil, func(chunk *format.Chunk, at format.Position, _ func(*rule.Verdicts)) publish.Routing {
			masks := filter.Masks{Broken: make([]kernel.Mask, len(t.rules)), Rejected: shareOf(e.rejected, chunk, at)}
			for i, broken := range e.broken {
				if !broken.IsNil() {
					masks.Broken[i] = shareOf(broken, chunk, at)
				}
			}
			routing := publish.Routing{Masks: masks, Numbers: numbers(chunk, at)}
			if r.toClean {
				routing.Clean = masks.Rejected.Clone().Not()
			}
			if r.toTrash {
				routing.Trash = masks.Rejected
			}
			return routing
		})
	})
}

// checkRows is the last guard against a fault of ours that would lose a row.
func checkRows(old []ledger.File, pieces []publish.Piece) error {
	var before, after int64
	for _, file := range old {
		before += file.Rows
	}
	for _, piece := range pieces {
		after += piece.Rows
	}
	if before != after {
		return fmt.Errorf("files with %d rows were rewritten into %d", before, after)
	}
	return nil
}

// tokens bound the lots that are being encoded. Others may wait for the store meanwhile.
type tokens chan struct{}

func (d *design) encodingTokens(run *task.Run) tokens {
	if d.layout.PartitionBy != nil { // Such a lot may keep an eighth of the budget.
		return make(tokens, min(run.Workers, 2))
	}
	return make(tokens, run.Workers)
}

func (t tokens) hold(work func() error) error {
	t <- struct{}{}
	defer func() { <-t }()
	return work()
}
