package pipeline

import (
	"cmp"
	"encoding/json"
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// SiftOperation names the work that a cluster does for a run. Its workers write only into staging, so one that
// goes on after the call has ended does no harm.
const SiftOperation = "sift_deliveries"

// SiftWork is what a worker needs for it.
type SiftWork struct {
	Terms    Terms       `json:"terms"`
	Spec     filter.Spec `json:"spec"`
	Siftings []sifting   `json:"siftings"`
}

// A sifting is the pass that judges one delivery for its report, and writes its files.
type sifting struct {
	Input    Input           `json:"input"`
	Delivery ledger.Identity `json:"delivery"`
	// Prefix starts the keys of its files. It is empty if the delivery is held in any case.
	Prefix string `json:"prefix"`
	// IsReleased has it written whatever its report says.
	IsReleased bool `json:"is_released"`
	// Repeats holds a bitmap of the rows that break each UNIQUE, by the number of its key. Displaced has those
	// that a later delivery of the run takes the place of, by the index of the rule. They are not in its report.
	Repeats   map[int][]byte `json:"repeats"`
	Displaced map[int][]byte `json:"displaced"`
}

// Sifted is what has come of one. It has a Failure if the file is at fault, and otherwise the rest.
type Sifted struct {
	Failure *fault.Error    `json:"failure"`
	Counts  *filter.Counts  `json:"counts"`
	Report  *filter.Report  `json:"report"`
	Pieces  []publish.Piece `json:"pieces"`
	// Absent names the columns that it lacks, if it has rows.
	Absent []string `json:"absent"`
}

// Do does the work in a worker.
func (w SiftWork) Do(opener *input.Opener) ([]Sifted, error) {
	d, err := new(Contract).design(opener, w.Terms)
	if err != nil {
		return nil, err
	}
	f, err := filter.Resume(opener, w.Spec)
	if err != nil {
		return nil, err
	}
	return d.siftAll(opener, f, w.Siftings)
}

// So many groups of deliveries go to a cluster, unless there are fewer.
const siftGroups = 32

// siftAll does the work on the cluster, if there is one.
func (t *table) siftAll(opener *input.Opener, f *filter.Filter, all []sifting) (results []Sifted, _ error) {
	if t.gate.Cluster == nil {
		return t.design.siftAll(opener, f, all)
	}
	var requests []any
	var sizes []int64
	for group := range slices.Chunk(all, len(all)/siftGroups+1) {
		requests = append(requests, target.Assignment[SiftWork]{Work: SiftWork{t.Terms, f.Spec, group}})
		sizes = append(sizes, sizeOf(group))
	}

	answers, err := t.gate.Cluster.Run(SiftOperation, requests, sizes)
	for _, answer := range answers {
		var some []Sifted
		err = cmp.Or(err, json.Unmarshal(answer, &some))
		results = append(results, some...)
	}
	return results, err
}

func sizeOf(all []sifting) (size int64) {
	for _, s := range all {
		size += s.Delivery.Size
	}
	return size
}

func (d *design) siftAll(opener *input.Opener, f *filter.Filter, all []sifting) ([]Sifted, error) {
	run := opener.Run
	run.BytesTotal.Add(sizeOf(all))
	results, encoding := make([]Sifted, len(all)), d.encodingTokens(run)
	files := make([]target.File, len(all))
	for i, s := range all {
		files[i] = s.Input.file()
	}

	// Most of a small delivery's time goes into waiting for the store, and for a remote one also while it is encoded.
	atOnce, isLarge := 2*cap(encoding), func(s sifting) bool { return s.Delivery.Size > 1<<20 }
	if run.IsWide() && !slices.ContainsFunc(all, isLarge) {
		encoding = make(tokens, len(all))
	}
	err := opener.EachFile(atOnce, files, func(i int) error {
		err := d.sift(opener, f, all[i], encoding, &results[i])
		if isFaultOf(err, all[i].Input) {
			results[i], err = Sifted{Failure: fault.From(err)}, nil
		}
		return err
	})
	return results, err
}

// isFaultOf reports whether an error says that a delivery cannot be taken, or has changed.
func isFaultOf(err error, in Input) bool {
	if err == nil || fault.Is(err, fault.Rule) { // The rules suit the columns, so that is about a cell.
		return err != nil
	}
	e, ofContent := fault.From(err), []fault.Kind{fault.Unreadable, fault.Misfit, fault.Value, fault.Mismatch}
	return (slices.Contains(ofContent, e.Kind) || hasChanged(err)) && e.Path == string(in.Path)
}

func hasChanged(err error) bool { return fault.Is(err, fault.Changed) || fault.Missing(err) }

func (d *design) sift(base *input.Opener, shared *filter.Filter, s sifting, encoding tokens, result *Sifted) error {
	f, err := d.alone(base, shared, s.Input.file(), s.Input.Purpose, s.Repeats)
	if err != nil {
		return err
	}
	return f.Attempt(s.Input.file(), filter.AllColumns, func(p *filter.Pass) error {
		if err := checkVersion(p.Table, s.Input.Version); err != nil {
			return err
		}
		lot, counter := publish.NewLot(base, d.layout, s.Prefix), filter.NewCounter(true)
		defer lot.Discard()
		collector := counter.Begin(p)
		if err := encoding.hold(func() error { return lot.Add(p, collector, s.router(p)) }); err != nil {
			return err
		}
		if changed, err := p.Table.File.Changed(); changed || err != nil {
			return cmp.Or[error](err, store.ErrChanged)
		}

		if err := collector.Keep(); err != nil {
			return err
		}
		result.Counts = counter.Counts(nil)
		if result.Report, err = d.report(f, &target.Snapshot{}, result.Counts); err != nil {
			return err
		}
		if result.Report.Totals.Rows > 0 {
			result.Absent = p.Table.Absent()
		}
		if s.Prefix == "" || !result.Report.OK && !s.IsReleased {
			return nil
		}
		return d.finish(base, lot, p.Table, s, result)
	})
}

func (s sifting) router(p *filter.Pass) publish.Router {
	return func(chunk *format.Chunk, at format.Position, inspect func(*rule.Verdicts)) publish.Routing {
		masks := p.Judge(chunk, at, inspect)
		if s.Prefix == "" { // Its columns are decoded all the same, as damage shows only then.
			return publish.Routing{Masks: masks}
		}
		for i, bitmap := range s.Displaced {
			displaced := filter.MarksOf(bitmap, chunk, at)
			masks.Broken[i] = displaced.Clone().Or(masks.Broken[i])
			masks.Rejected.Or(displaced)
		}
		return publish.Routing{Masks: masks, Clean: masks.Rejected.Clone().Not(), Trash: masks.Rejected}
	}
}

func (d *design) finish(opener *input.Opener, lot *publish.Lot, t *input.Table, s sifting, result *Sifted) (err error) {
	rows := result.Report.Totals.Rows
	if result.Absent != nil {
		opener.Run.Notes.Add("a delivery to "+d.Name+" "+lacking(result.Absent)+" in", string(s.Input.Rel))
	}
	stamp := d.newStamp(s.Delivery, rows)
	if result.Report.UnreadableRows > 0 {
		stamp.Past.Reading = d.readingOf(t)
	}
	if result.Pieces, err = lot.Finish(stamp.with); err != nil {
		return err
	}
	return checkRows([]ledger.File{{Rows: rows}}, result.Pieces)
}
