package pipeline

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// A design is a table's terms, checked and compiled. It is all that a cluster's worker needs.
type design struct {
	Terms
	fields  []arrow.Field
	layout  publish.Layout
	include target.Patterns
	exclude target.Patterns
	// every is ExpectEvery, or 0.
	every time.Duration

	// rules are the contract's own, and then one for each required column.
	rules []rule.Rule
	spec  filter.Spec
	set   *rule.Set
}

// place names a key of the table in a message.
func (t *Terms) place(key string) string { return strings.TrimSuffix("table."+t.Name+"."+key, ".") }

func (c *Contract) design(opener *input.Opener, terms Terms) (d *design, err error) {
	d = &design{Terms: terms, rules: slices.Clone(terms.Rules)}
	for _, step := range []struct {
		key string
		do  func() error
	}{
		{"columns", d.readColumns},
		{"partition_by", d.readPartitions},
		{"expect_every", d.readEvery},
		{"include", func() (err error) { d.include, err = target.ParsePatterns(terms.Include); return err }},
		{"exclude", func() (err error) { d.exclude, err = target.ParsePatterns(terms.Exclude); return err }},
		{"compression", func() (err error) { d.layout.Codec, err = parquet.CodecNamed(terms.Compression); return err }},
		{"read", func() (err error) { opener, err = d.opener(opener, forDeliveries); return err }},
		{"", func() error { return d.compile(opener) }},
	} {
		if err := step.do(); err != nil {
			return nil, c.placed(terms.place(step.key), err)
		}
	}
	return d, nil
}

func (d *design) readColumns() error {
	schema, err := ipc.DecodeSchema(d.Schema)
	if err != nil {
		return err
	}
	d.fields = schema.Fields()
	clean, taken := schema.Fields(), map[string]string{}
	for col, field := range d.fields {
		for _, name := range append([]string{field.Name}, d.Columns[col].Aliases...) {
			folded := column.Fold(name)
			if other, isTaken := taken[folded]; isTaken {
				return fault.New(fault.Value, "%q and %q are one name to a file's header, which ignores case", other,
					name)
			}
			if folded == "" || slices.Contains(input.AuditColumns, folded) {
				return fault.New(fault.Value, "a column cannot be named %q. Trash needs the names audit_… for itself",
					name)
			}
			taken[folded] = name
		}
		if clean[col].Nullable = !d.Columns[col].Required; d.Columns[col].Required {
			d.rules = append(d.rules, rule.Rule{
				Name: field.Name + " is required", Severity: "error", Tolerance: d.Tolerance,
				Expression: "`" + strings.ReplaceAll(field.Name, "`", "``") + "` IS NOT NULL",
			})
		}
	}

	d.layout.Schema = arrow.NewSchema(clean, nil)
	_, err = parquet.NewWriterConfig(d.layout.Schema, nil, parquet.Zstd, false)
	return err
}

func (d *design) names() (names []string) {
	for _, field := range d.fields {
		names = append(names, field.Name)
	}
	return names
}

// columnNamed returns the place of a column that the user names.
func (d *design) columnNamed(name string) (int, error) {
	if col := column.Match(d.fields, name); col >= 0 {
		return col, nil
	}
	return 0, fault.New(fault.Value, "the table %q has no column %q. %s", d.Name, name, rule.Suggest(name, d.names()))
}

func (d *design) readPartitions() error {
	for _, name := range d.PartitionBy {
		col, err := d.columnNamed(name)
		if err != nil {
			return err
		}
		if problem := d.unfitForPartition(col); problem != "" {
			return fault.New(fault.Value, "%q cannot be a partition, as %s", name, problem)
		}
		d.layout.PartitionBy = append(d.layout.PartitionBy, col)
	}
	if len(d.PartitionBy) == len(d.fields) {
		return fault.New(fault.Value, "at least one column must be left for the files")
	}
	return nil
}

const (
	maxPartitionColumns = 8
	maxPartitionName    = 60
)

func (d *design) unfitForPartition(col int) string {
	name, kind := d.fields[col].Name, d.fields[col].Type
	isOdd := func(c rune) bool { return c < ' ' || c == 0x7f || strings.ContainsRune(`/\=%*?[`, c) }
	switch id := kind.ID(); {
	case d.Columns[col].Sensitive:
		return "it is sensitive, and its values would be in the names of directories"
	case slices.Contains(d.layout.PartitionBy, col):
		return "it is one already"
	case len(d.layout.PartitionBy) == maxPartitionColumns:
		return fmt.Sprintf("%d are the limit", maxPartitionColumns)
	case name[0] == '.' || name[0] == '_' || strings.ContainsFunc(name, isOdd) || len(name) > maxPartitionName:
		return "readers would not take that name for a key. Rename the column, and make this name its alias"
	case !column.IsText(kind) && id != arrow.BOOL && (column.Width(kind) == 0 || id == arrow.FIXED_SIZE_BINARY):
		return fmt.Sprintf("the name of a directory cannot hold a %s", kind)
	}
	return ""
}

func (d *design) readEvery() error {
	if d.ExpectEvery == "" {
		return nil
	}
	if exact, ok := cell.Duration(d.ExpectEvery); ok {
		seconds, _ := exact.Float64()
		d.every = time.Duration(min(seconds*1e9, math.MaxInt64/2))
	}
	if d.every <= 0 {
		return fault.New(fault.Value, `%q is no length of time such as "26 hours" or "8 days"`, d.ExpectEvery)
	}
	return nil
}

const maxKeyParts = 1000

func (d *design) compile(opener *input.Opener) error {
	settings := filter.Settings{Rules: append([]rule.Rule{}, d.rules...), OnMissing: rule.MissingIsError}
	f, err := filter.ForSchema(opener, settings, "the table", d.fields)
	if err != nil {
		return err
	}
	d.spec, d.set = f.Spec, f.Rules()
	for _, key := range d.set.Keys() {
		if key.Width() > maxKeyParts {
			return fault.New(fault.Value, "rule %d has a key of %s, and the limit is %s", key.Rule,
				plural(int64(key.Width()), "part"), grouped(maxKeyParts))
		}
	}
	return nil
}

// rulesWith returns the indices of the rules that have a key which passes a test.
func (d *design) rulesWith(test func(rule.Key) bool) (indices []int) {
	for _, key := range d.set.Keys() {
		if test(key) {
			indices = append(indices, key.Rule)
		}
	}
	return slices.Compact(indices)
}

// rulesBut returns the indices of all other rules.
func (d *design) rulesBut(some ...int) (indices []int) {
	for i := range d.rules {
		if !slices.Contains(some, i) {
			indices = append(indices, i)
		}
	}
	return indices
}

func (d *design) uniqueRules() []int {
	return d.rulesWith(func(key rule.Key) bool { return key.Use == rule.Unique })
}

func (d *design) requiredRules() []int { return d.rulesBut()[len(d.Rules):] }

func (d *design) aggregateRules() []int {
	return slices.DeleteFunc(d.rulesBut(), func(i int) bool { return !d.set.HasAggregates(i) })
}

// shape returns what the table's files must be rewritten for, when it changes.
func (d *design) shape() (s ledger.Shape) {
	for col, field := range d.fields {
		s.Columns = append(s.Columns, fmt.Sprintf("%s %s", field.Name, field.Type))
		if d.Columns[col].Required {
			s.Columns[col] += " required"
		}
	}
	for _, col := range d.layout.PartitionBy {
		s.PartitionBy = append(s.PartitionBy, d.fields[col].Name)
	}
	for _, i := range d.uniqueRules() {
		s.Unique = append(s.Unique, d.rules[i].Severity+": "+strings.TrimSpace(d.rules[i].Expression))
	}
	return s
}

// digest is of all that can change a verdict, and holds when the tree moves.
func (d *design) digest() string {
	terms := d.Terms
	terms.Places, terms.ExpectEvery, terms.Compression = TablePaths{}, "", ""
	return catalog.Digest(terms)
}
