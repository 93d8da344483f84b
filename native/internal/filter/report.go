package filter

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// Totals are the five counts of a call.
type Totals struct {
	Files  int   `json:"total_files"`
	Pruned int   `json:"pruned_dirs"`
	Rows   int64 `json:"total_rows"`
	Clean  int64 `json:"clean_rows"`
	Trash  int64 `json:"trash_rows"`
}

// Total adds up files of a snapshot.
func Total(snapshot *target.Snapshot, files []FileCount) Totals {
	t := Totals{Files: len(files), Pruned: snapshot.Pruned}
	for _, file := range files {
		t.Rows += file.Total
		t.Trash += file.Trash
	}
	t.Clean = t.Rows - t.Trash
	return t
}

// A Report is the verdict on the files that a call has read, with what it rests on.
type Report struct {
	// OK is set if there are no Failures.
	OK       bool      `json:"ok"`
	Failures []Failure `json:"failures"`
	// Idle is set if every file was up to date, so that there was nothing to read.
	Idle bool `json:"idle"`

	Totals         Totals           `json:"totals"`
	UnreadableRows int64            `json:"unreadable_rows"`
	Flaws          []FlawExample    `json:"flaws"`
	Rules          []RuleReport     `json:"rules"`
	Files          []FileCount      `json:"files"`
	Errors         []FileError      `json:"errors"`
	Skipped        []target.Skipped `json:"skipped_files"`
	// Combinations are the commonest, most rows first.
	Combinations []Combination `json:"combinations"`
	// Schemas holds each of the files' schemas in IPC form, by its SchemaID.
	Schemas map[string][]byte `json:"schemas"`
}

// A Failure is one reason why a report is not OK.
type Failure struct {
	Cause Cause `json:"cause"`
	// Count is of the rules, files or rows that it is about.
	Count int64 `json:"count"`
}

// A Cause is a kind of failure.
type Cause string

// The causes.
const (
	BrokenRules     Cause = "broken_rules"
	UnreadableFiles Cause = "unreadable_files"
	UnreadableRows  Cause = "unreadable_rows" // past their tolerance
	NoReadableRow   Cause = "no_readable_row" // in some files
	NoRows          Cause = "no_rows"
	// UncomparedOutputs are clean files of earlier runs, whose keys UNIQUE has not seen.
	UncomparedOutputs Cause = "uncompared_outputs"

	// The rest are a contract's: rows past max_trash, and what fails a table's run.
	TooMuchTrash   Cause = "too_much_trash"
	HeldDeliveries Cause = "held_deliveries"
	Overdue        Cause = "overdue"
	Orphans        Cause = "orphans"
)

// A RuleReport is the verdict on one rule.
type RuleReport struct {
	Rule  rule.Rule `json:"rule"`
	Count RuleCount `json:"count"`
	// OK is set if the rule is within its tolerance, or if it has aggregates and holds.
	OK bool `json:"ok"`
	// IsAggregate is set for a rule with aggregates that has been judged. Observed holds their values.
	IsAggregate bool            `json:"is_aggregate"`
	Observed    []rule.Observed `json:"observed"`
	// Offenders are the commonest bad values, most rows first.
	Offenders []Offender `json:"offenders"`
}

// A Combination counts the rows that break just these rules, given by their indices.
type Combination struct {
	Rules []int `json:"rules"`
	Rows  int64 `json:"rows"`
}

const reportedCombinations = 20

// IdleReport is that of a run that had nothing to do.
func IdleReport(rules []rule.Rule, snapshot *target.Snapshot) *Report {
	r := newReport(rules, snapshot, &Counts{})
	r.OK, r.Idle = true, true
	return r
}

// Report judges the detailed counts of a snapshot's files.
func (f *Filter) Report(snapshot *target.Snapshot, counts *Counts) (*Report, error) {
	var skipped []string
	for _, failure := range counts.Errors {
		skipped = append(skipped, failure.Rel)
	}
	if err := f.opener.ConfirmStore(snapshot.Files, skipped...); err != nil {
		return nil, err
	}

	r := newReport(f.Spec.Settings.Rules, snapshot, counts)
	if err := f.judgeAggregates(r, counts); err != nil {
		return nil, err
	}
	f.Spec.Across.showRepeats(f.set, r)
	tolerance := f.opener.Options().BadRowTolerance
	r.judge(tolerance)
	if r.UnreadableRows > 0 && tolerance == nil {
		first := r.Flaws[0]
		warning := fmt.Sprintf("%d of %d rows could not be read and went to trash, "+
			"the first being row %d of %s: %s (%q). "+
			"ReadOptions(bad_row_tolerance=...) says which share of them fails the report",
			r.UnreadableRows, r.Totals.Rows, first.Row, cmp.Or(first.Rel, input.InMemory), first.Reason, first.Text)
		f.opener.Run.Notes.Add(fault.Either(warning, "")) // The command line prints the report, which says all this.
	}
	return r, nil
}

// WarnOfEmpty names the files without even a header, where others have rows and so the report may be OK.
// It is for detailed counts. A writer has its own words for such files.
func (f *Filter) WarnOfEmpty(counts *Counts) {
	var empty []string
	for _, file := range counts.Files {
		if file.Total == 0 && file.Schema == "" {
			empty = append(empty, file.Rel)
		}
	}
	if len(empty) > 0 && slices.ContainsFunc(counts.Files, func(c FileCount) bool { return c.Total > 0 }) {
		f.opener.Run.Notes.Add("files that are empty, without even a header, may be failed exports", empty...)
	}
}

func newReport(rules []rule.Rule, snapshot *target.Snapshot, counts *Counts) *Report {
	r := &Report{
		Totals:       Total(snapshot, counts.Files),
		Rules:        make([]RuleReport, len(rules)),
		Files:        slices.SortedFunc(slices.Values(counts.Files), ByFile),
		Errors:       slices.Clone(counts.Errors),
		Flaws:        counts.Flaws,
		Skipped:      snapshot.Skipped,
		Combinations: commonest(counts.Combinations),
		Schemas:      counts.Schemas,
	}
	slices.SortFunc(r.Errors, func(a, b FileError) int { return cmp.Compare(a.Rel, b.Rel) })
	var latest string
	for i, file := range r.Files {
		r.UnreadableRows += file.Unreadable
		if file.Schema != "" {
			r.Files[i].Before, latest = latest, file.Schema
		}
	}

	for i := range rules {
		r.Rules[i].Rule = rules[i]
		if counts.Rules != nil {
			r.Rules[i].Count = counts.Rules[i]
			r.Rules[i].Offenders = counts.Gathered[i].Bad.commonest()
		}
		r.Rules[i].OK = r.share(r.Rules[i].Count.Failed) <= rules[i].Tolerance
	}
	return r
}

func (r *Report) share(rows int64) float64 { return float64(rows) / float64(max(1, r.Totals.Rows)) }

// Fail adds a failure that only the caller can know of.
func (r *Report) Fail(failure Failure) { r.OK, r.Failures = false, append(r.Failures, failure) }

// ByFile orders counts as a snapshot does its files.
func ByFile(a, b FileCount) int { return cmp.Compare(a.Rel, b.Rel) }

// judge is the one place that decides between pass and fail.
func (r *Report) judge(badRowTolerance *float64) {
	found := map[Cause]int64{UnreadableFiles: int64(len(r.Errors))}
	for _, verdict := range r.Rules {
		if !verdict.OK && verdict.Rule.Rejects() {
			found[BrokenRules]++
		}
	}
	for _, file := range r.Files {
		if badRowTolerance == nil && file.Total > 0 && file.Unreadable == file.Total {
			found[NoReadableRow]++
		}
	}
	if badRowTolerance != nil && r.share(r.UnreadableRows) > *badRowTolerance {
		found[UnreadableRows] = r.UnreadableRows
	}

	for _, cause := range []Cause{BrokenRules, UnreadableFiles, UnreadableRows, NoReadableRow} {
		if found[cause] > 0 {
			r.Failures = append(r.Failures, Failure{cause, found[cause]})
		}
	}
	if r.Totals.Rows == 0 {
		r.Failures = append(r.Failures, Failure{Cause: NoRows})
	}
	r.OK = len(r.Failures) == 0
}

func commonest(combinations map[string]int64) (kept []Combination) {
	sets := slices.SortedFunc(maps.Keys(combinations), func(a, b string) int {
		return cmp.Or(cmp.Compare(combinations[b], combinations[a]), cmp.Compare(a, b))
	})
	for _, set := range sets[:min(len(sets), reportedCombinations)] {
		bitmap, _ := hex.DecodeString(set) // We have encoded it.
		rules := slices.Collect(kernel.FromBitmap(bitmap, 0, 8*len(bitmap)).Ones())
		kept = append(kept, Combination{rules, combinations[set]})
	}
	return kept
}
