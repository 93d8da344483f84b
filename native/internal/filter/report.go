package filter

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"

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

	Totals         Totals           `json:"totals"`
	UnreadableRows int64            `json:"unreadable_rows"`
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
	// Count is of the rules or files that it is about.
	Count int64 `json:"count"`
}

// A Cause is a kind of failure.
type Cause string

// The causes.
const (
	BrokenRules     Cause = "broken_rules"
	UnreadableFiles Cause = "unreadable_files"
	NoRows          Cause = "no_rows"
)

// A RuleReport is the verdict on one rule.
type RuleReport struct {
	Rule  rule.Rule `json:"rule"`
	Count RuleCount `json:"count"`
	// OK is set if the rule is within its tolerance.
	OK bool `json:"ok"`
}

// A Combination counts the rows that break just these rules, given by their indices.
type Combination struct {
	Rules []int `json:"rules"`
	Rows  int64 `json:"rows"`
}

const reportedCombinations = 20

// NewReport judges the detailed counts of a snapshot's files.
func NewReport(rules []rule.Rule, snapshot *target.Snapshot, counts *Counts) *Report {
	r := &Report{
		Totals:       Total(snapshot, counts.Files),
		Rules:        make([]RuleReport, len(rules)),
		Files:        slices.SortedFunc(slices.Values(counts.Files), ByFile),
		Errors:       slices.Clone(counts.Errors),
		Skipped:      snapshot.Skipped,
		Combinations: commonest(counts.Combinations),
		Schemas:      counts.Schemas,
	}
	slices.SortFunc(r.Errors, func(a, b FileError) int { return cmp.Compare(a.Rel, b.Rel) })
	for _, file := range r.Files {
		r.UnreadableRows += file.Unreadable
	}

	for i := range rules {
		r.Rules[i].Rule = rules[i]
		if counts.Rules != nil {
			r.Rules[i].Count = counts.Rules[i]
		}
		r.Rules[i].OK = float64(r.Rules[i].Count.Failed)/float64(max(1, r.Totals.Rows)) <= rules[i].Tolerance
	}
	r.judge()
	return r
}

// ByFile orders counts as a snapshot does its files.
func ByFile(a, b FileCount) int { return cmp.Compare(a.Rel, b.Rel) }

// judge is the one place that decides between pass and fail.
func (r *Report) judge() {
	var broken int64
	for _, verdict := range r.Rules {
		if !verdict.OK && verdict.Rule.Rejects() {
			broken++
		}
	}
	if broken > 0 {
		r.Failures = append(r.Failures, Failure{BrokenRules, broken})
	}
	if len(r.Errors) > 0 {
		r.Failures = append(r.Failures, Failure{UnreadableFiles, int64(len(r.Errors))})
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
