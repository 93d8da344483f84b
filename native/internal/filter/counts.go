package filter

import (
	"cmp"
	"maps"
	"slices"

	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// Counts are what was found in some files. Those of different files merge in any order.
type Counts struct {
	Files  []FileCount `json:"files"`
	Errors []FileError `json:"errors"`
	// The rest is filled in only for a report.
	Rules []RuleCount `json:"rules"`
	// Gathered is by rule too.
	Gathered []Gathered `json:"gathered"`
	// Flaws holds the first rows that could not be read.
	Flaws []FlawExample `json:"flaws"`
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
	// Before is the schema of the file before, which may be of an earlier run.
	Before string `json:"schema_before,omitempty"`
	// Failed counts the rows that break each rule, by its index. It leaves out those that none breaks.
	Failed map[int]int64 `json:"failed,omitempty"`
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

// Gathered is what a rule has gathered from the rows, in a form that only a report makes sense of.
type Gathered struct {
	Partials []rule.Partial `json:"partials"`
	Bad      BadValues      `json:"bad_values"`
}

func (g *Gathered) merge(other Gathered) {
	g.Partials = rule.MergePartials(g.Partials, other.Partials)
	g.Bad.merge(other.Bad)
}

// gathered returns that of rule i, which is nothing if no file was read.
func (c *Counts) gathered(i int) Gathered {
	if c.Gathered == nil {
		return Gathered{}
	}
	return c.Gathered[i]
}

// An Example is a row that broke a rule, with the values that the rule read.
type Example struct {
	Rel     string    `json:"file"`
	Row     int64     `json:"row"`
	Columns []string  `json:"columns"`
	Values  []*string `json:"values"`
	// Key lets a producer find the row. It has the columns of the first UNIQUE rule, if there is one.
	Key []Cell `json:"key,omitempty"`
}

// A Cell is the text of a column's value in one row. It is nil for a null.
type Cell struct {
	Column string  `json:"column"`
	Value  *string `json:"value"`
}

// A FlawExample is a row that could not be read.
type FlawExample struct {
	Rel    string `json:"file"`
	Row    int64  `json:"row"`
	Reason string `json:"reason"`
	Text   string `json:"text"`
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
		c.Gathered = make([]Gathered, len(other.Rules))
		c.Combinations = map[string]int64{}
		c.Schemas = map[string][]byte{}
	}

	if len(other.Flaws) > 0 {
		c.Flaws = firstFew(append(c.Flaws, other.Flaws...), func(f FlawExample) (string, int64) { return f.Rel, f.Row })
	}
	for i := range other.Rules {
		c.Rules[i].merge(other.Rules[i])
		c.Gathered[i].merge(other.Gathered[i])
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
	if len(other.Samples) > 0 {
		r.Samples = firstFew(append(r.Samples, other.Samples...), func(e Example) (string, int64) {
			return e.Rel, e.Row
		})
	}
}

// firstFew keeps the examples that come first in the order of files and rows.
func firstFew[E any](examples []E, place func(E) (rel string, row int64)) []E {
	slices.SortFunc(examples, func(a, b E) int {
		aRel, aRow := place(a)
		bRel, bRow := place(b)
		return cmp.Or(cmp.Compare(aRel, bRel), cmp.Compare(aRow, bRow))
	})
	return examples[:min(len(examples), examplesPerRule)]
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
	if !detailed {
		f = f.withoutReport()
	}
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
