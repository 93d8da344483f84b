package pipeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"basalticred/native/internal/filter"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/ledger"
)

// A Result is that of a call that changes the lake, or would.
type Result struct {
	// OK is set unless a table has an alert.
	OK bool `json:"ok"`
	// IsRun is set if the tables were checked for every alert. IsPartial is if the contract has others.
	IsRun      bool             `json:"is_run"`
	IsPartial  bool             `json:"is_partial"`
	Deliveries []DeliveryResult `json:"deliveries"`
	Tables     []TableResult    `json:"tables"`
	// Migrated names the tables whose files were rewritten. IsAdopted is set if the ledger was rebuilt.
	Migrated  []string `json:"migrated"`
	IsAdopted bool     `json:"is_adopted"`
}

// A DeliveryResult says what has become of a delivery.
type DeliveryResult struct {
	Table   string         `json:"table"`
	File    string         `json:"file"`
	Version int            `json:"version"`
	Outcome ledger.Outcome `json:"outcome"`
	Reason  string         `json:"reason"`
	// Actions are those that resolve one that is held.
	Actions []string `json:"actions"`
	// SeenAt is the now() of the run that first saw it.
	SeenAt    int64  `json:"seen_at"`
	TotalRows *int64 `json:"total_rows"`
	// These are zero unless it is published.
	CleanRows     int64 `json:"clean_rows"`
	TrashRows     int64 `json:"trash_rows"`
	DisplacedRows int64 `json:"displaced_rows"`
}

// A TableResult says where a table stands.
type TableResult struct {
	Status TableStatus `json:"status"`
	// Alerts are the reasons why it is not OK.
	Alerts  []filter.Failure `json:"alerts"`
	Orphans []ledger.Orphans `json:"orphans"`
	// Report is nil unless the table has been run. It is of the deliveries that were judged, and has the alerts
	// as its failures.
	Report *filter.Report `json:"report"`
}

// A TableStatus is a table's totals.
type TableStatus struct {
	Table     string `json:"table"`
	CleanRows int64  `json:"clean_rows"`
	TrashRows int64  `json:"trash_rows"`
	HeldFiles int    `json:"held_files"`
	// These are in microseconds since the epoch. Since is that of the first run.
	LastPublished *int64 `json:"last_published"`
	Since         int64  `json:"since"`
	ExpectEvery   string `json:"expect_every"`
}

// shown spells out the bytes of a name that are not UTF-8.
func shown(name ledger.Name) string { return text.Escaped([]byte(name)) }

func (t *table) resultOf(d *ledger.Delivery, reason string) DeliveryResult {
	return DeliveryResult{
		Table: t.Name, File: shown(d.File), Version: d.Version, Outcome: d.Outcome, Reason: reason, SeenAt: d.Now,
		TotalRows: d.Rows,
	}
}

// heldResult says why a delivery is held, and what can resolve it today. Another version at its path may have been
// published since it was judged, and publish is then refused.
func (r *tableRun) heldResult(d *ledger.Delivery) DeliveryResult {
	result, c := r.resultOf(d, d.Hold.Reason), &candidate{Delivery: d}
	result.Actions = d.Hold.Actions
	if r.relate(c); c.doubt == "" {
		return result
	}

	isOutdated, wasPublishable := c.predecessor.Version > d.Version, slices.Contains(result.Actions, actionPublish)
	if (isOutdated || wasPublishable) && !strings.Contains(result.Reason, c.doubt) {
		result.Reason = c.doubt + "; " + result.Reason
	}
	switch canOnlyDrop := len(result.Actions) == 1; {
	case canOnlyDrop:
	case isOutdated:
		result.Actions = []string{actionDrop, actionReplace, actionAppend}
	default:
		result.Actions = []string{actionReplace, actionAppend, actionDrop}
	}
	return result
}

func (t *table) status() TableStatus {
	head := t.head
	return TableStatus{
		Table: t.Name, CleanRows: head.Totals.CleanRows, TrashRows: head.Totals.TrashRows, HeldFiles: head.Totals.Held,
		LastPublished: head.LastPublished, Since: head.Since, ExpectEvery: t.ExpectEvery,
	}
}

// result reports on the tables that a call has worked on, and on the orphans of those that refer to them.
// Only a run answers for what else is wrong with them.
func (g *gate) result(runs []*tableRun, isRun bool) *Result {
	result := &Result{OK: true, IsRun: isRun, IsPartial: len(runs) < len(g.tables)}
	for _, t := range g.tables {
		if t.isMigrated {
			result.Migrated = append(result.Migrated, t.Name)
		}
		at := slices.IndexFunc(runs, func(r *tableRun) bool { return r.table == t })
		isChild := slices.ContainsFunc(runs, func(r *tableRun) bool { return slices.Contains(t.parents, r.Name) })
		if at < 0 && !(isChild && t.head.Orphans != nil) {
			continue
		}

		own := TableResult{Status: t.status(), Alerts: t.alerts(isRun && at >= 0), Orphans: t.head.Orphans}
		if at >= 0 {
			result.Deliveries = append(result.Deliveries, runs[at].results(isRun)...)
		}
		if at >= 0 && isRun {
			own.Report = runs[at].combinedReport(own.Alerts)
		}
		result.OK, result.Tables = result.OK && own.Alerts == nil, append(result.Tables, own)
	}
	return result
}

// results has the deliveries that the call has decided on, and with allHeld every one that is held.
func (r *tableRun) results(allHeld bool) []DeliveryResult {
	results := slices.Clone(r.waiting)
	for _, c := range r.decided {
		if c.result.Outcome != ledger.Held {
			results = append(results, c.result)
		}
	}
	for _, d := range r.unsettled {
		if d.Outcome == ledger.Held && (allHeld || r.decided[d] != nil) {
			results = append(results, r.heldResult(d))
		}
	}
	slices.SortFunc(results, func(a, b DeliveryResult) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Version, b.Version))
	})
	return results
}

func (r *tableRun) combinedReport(alerts []filter.Failure) *filter.Report {
	counts, reports := &filter.Counts{}, []*filter.Report(nil)
	byID := func(a, b *ledger.Delivery) int { return cmp.Compare(a.ID, b.ID) }
	for _, d := range slices.SortedFunc(maps.Keys(r.decided), byID) {
		switch c := r.decided[d]; {
		case c.sifted == nil || d.Outcome == ledger.Replaced:
		case c.sifted.Failure != nil:
			counts.Errors = append(counts.Errors, filter.FileError{Rel: shown(d.File), Message: c.result.Reason})
		default:
			counts.Merge(c.sifted.Counts)
			reports = append(reports, c.sifted.Report)
		}
	}

	report := filter.Combine(r.rules, r.snapshot, counts, reports)
	for _, alert := range alerts {
		report.Fail(alert)
	}
	r.censorReport(report)
	return report
}
