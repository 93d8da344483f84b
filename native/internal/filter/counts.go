package filter

import (
	"cmp"
	"maps"
	"slices"

	"basalticred/native/internal/target"
)

// Counts are what was found in some files. Those of different files merge in any order.
type Counts struct {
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

// A FileCount is what was found in one file.
type FileCount struct {
	Rel   string `json:"file"`
	Total int64  `json:"total_rows"`
	Trash int64  `json:"trash_rows"`
	// Unreadable counts the rows of trash that could not be read.
	Unreadable int64  `json:"unreadable_rows"`
	Schema     string `json:"schema,omitempty"`
}

// A FileError is a file that was skipped.
type FileError struct {
	Rel     string `json:"file"`
	Message string `json:"error"`
}

// A RuleCount is what was found for one rule.
type RuleCount struct {
	Failed  int64     `json:"failed"`
	Null    int64     `json:"failed_null"`
	Alone   int64     `json:"failed_alone"`
	Samples []Example `json:"samples"`
}

// An Example is a row that broke a rule, with the values that the rule read.
type Example struct {
	Rel     string    `json:"file"`
	Row     int64     `json:"row"`
	Columns []string  `json:"columns"`
	Values  []*string `json:"values"`
}

const (
	examplesPerRule = 5
	// Sets of rules that first occur after this many others are not counted, which bounds the memory.
	maxCombinations = 100_000
)

// Merge adds other counts.
func (c *Counts) Merge(other *Counts) {
	c.Files = append(c.Files, other.Files...)
	c.Errors = append(c.Errors, other.Errors...)
	if c.Rules == nil && other.Rules != nil {
		c.Rules = make([]RuleCount, len(other.Rules))
		c.Combinations = map[string]int64{}
		c.Schemas = map[string][]byte{}
	}

	for i := range other.Rules {
		c.Rules[i].merge(other.Rules[i])
	}
	for set, rows := range other.Combinations {
		if len(c.Combinations) < maxCombinations || c.Combinations[set] > 0 {
			c.Combinations[set] += rows
		}
	}
	maps.Copy(c.Schemas, other.Schemas)
}

func (r *RuleCount) merge(other RuleCount) {
	r.Failed += other.Failed
	r.Null += other.Null
	r.Alone += other.Alone
	if len(other.Samples) == 0 {
		return
	}
	r.Samples = append(r.Samples, other.Samples...)
	slices.SortFunc(r.Samples, func(a, b Example) int {
		return cmp.Or(cmp.Compare(a.Rel, b.Rel), cmp.Compare(a.Row, b.Row))
	})
	r.Samples = r.Samples[:min(len(r.Samples), examplesPerRule)]
}

// CountOperation names the work that a cluster does for Count.
const CountOperation = "count_files"

// CountWork is what a worker needs for it.
type CountWork struct {
	Spec     Spec `json:"spec"`
	Detailed bool `json:"detailed"`
}

// Count counts the rows of files, on the cluster unless that is nil. With detailed, it gathers what a report needs.
func (f *Filter) Count(cluster target.Cluster, files []target.File, detailed bool) (*Counts, error) {
	total := &Counts{}
	err := target.Step[CountWork, *Counts]{
		Operation: CountOperation,
		Work:      CountWork{f.Spec, detailed},
		Merge:     total.Merge,
		Do: func(files []target.File) (*Counts, error) {
			counter := NewCounter(detailed)
			skipped, err := f.Collect(files, counter)
			return counter.Counts(skipped), err
		},
	}.Run(cluster, files)
	return total, err
}
