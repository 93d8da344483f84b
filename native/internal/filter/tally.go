package filter

import (
	"cmp"
	"maps"
	"slices"

	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// A Tally is what a run found in some files. Tallies of different files merge in any order.
type Tally struct {
	Files  []FileCount `json:"files"`
	Errors []FileError `json:"errors"`
	// The rest is filled in only for a report.
	Rules []RuleCount `json:"rules"`
	// Combinations counts the rows that break each set of two or more rules, given as a hexadecimal
	// bitmap, lowest byte first.
	Combinations map[string]int64 `json:"combinations"`
	// Schemas holds each distinct schema, in IPC form, by its SchemaID.
	Schemas map[string][]byte `json:"schemas"`
}

// A FileCount is the outcome for one file.
type FileCount struct {
	Rel   string `json:"file"`
	Total int64  `json:"total_rows"`
	Trash int64  `json:"trash_rows"`
	// Flawed counts the rows of trash that could not be read.
	Flawed int64  `json:"flawed_rows,omitempty"`
	Schema string `json:"schema,omitempty"`
}

// A FileError is a file that was skipped.
type FileError struct {
	Rel     string `json:"file"`
	Message string `json:"error"`
}

// A RuleCount is the outcome for one rule.
type RuleCount struct {
	Failed  int64    `json:"failed"`
	Null    int64    `json:"failed_null"`
	Alone   int64    `json:"failed_alone"`
	Samples []Sample `json:"samples"`
}

// A Sample is a row that broke a rule, with the values that the rule read.
type Sample struct {
	Rel     string    `json:"file"`
	Row     int64     `json:"row"`
	Columns []string  `json:"columns"`
	Values  []*string `json:"values"`
}

const (
	samplesPerRule = 5
	// Sets of rules that first occur after this many others are not counted, which bounds the memory.
	maxCombinations = 100_000
)

// Merge adds another tally.
func (t *Tally) Merge(other *Tally) {
	t.Files = append(t.Files, other.Files...)
	t.Errors = append(t.Errors, other.Errors...)
	if t.Rules == nil && other.Rules != nil {
		t.Rules = make([]RuleCount, len(other.Rules))
		t.Combinations = map[string]int64{}
		t.Schemas = map[string][]byte{}
	}
	for i, add := range other.Rules {
		r := &t.Rules[i]
		r.Failed += add.Failed
		r.Null += add.Null
		r.Alone += add.Alone
		r.Samples = append(r.Samples, add.Samples...)
		if len(add.Samples) > 0 {
			slices.SortFunc(r.Samples, func(a, b Sample) int {
				return cmp.Or(cmp.Compare(a.Rel, b.Rel), cmp.Compare(a.Row, b.Row))
			})
			r.Samples = r.Samples[:min(len(r.Samples), samplesPerRule)]
		}
	}
	for set, rows := range other.Combinations {
		if len(t.Combinations) < maxCombinations || t.Combinations[set] > 0 {
			t.Combinations[set] += rows
		}
	}
	maps.Copy(t.Schemas, other.Schemas)
}

// Finish puts the files in order, and keeps only the commonest combinations.
func (t *Tally) Finish() {
	slices.SortFunc(t.Files, func(a, b FileCount) int { return cmp.Compare(a.Rel, b.Rel) })
	slices.SortFunc(t.Errors, func(a, b FileError) int { return cmp.Compare(a.Rel, b.Rel) })
	const kept = 20
	sets := slices.SortedFunc(maps.Keys(t.Combinations), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.Combinations[b], t.Combinations[a]), cmp.Compare(a, b))
	})
	for _, set := range sets[min(len(sets), kept):] {
		delete(t.Combinations, set)
	}
}

// An Outcome is the result of a call that counts.
type Outcome struct {
	Rules []rule.Rule `json:"rules"`
	// Tally covers the files that were read. A lake writer's totals cover those that were up to date as well.
	Tally  *Tally `json:"tally"`
	Pruned int    `json:"pruned_dirs"`
	Files  int    `json:"total_files"`
	Rows   int64  `json:"total_rows"`
	Trash  int64  `json:"trash_rows"`

	Skipped []target.Skipped `json:"skipped_files"`
}

// Add adds files to the totals.
func (o *Outcome) Add(files []FileCount) {
	for _, file := range files {
		o.Files++
		o.Rows += file.Total
		o.Trash += file.Trash
	}
}
