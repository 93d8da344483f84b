// Package pipeline runs a contract: it lists the sources, judges each new delivery, publishes or holds it, and
// records that in the ledger. It also resolves, replays, migrates and adopts.
//
// Every call works on the ledger in memory and on staged files, and then makes one commit. A dry run is the same
// call without that.
package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/store"
)

// A Contract is what its file says, with defaults filled in and paths made absolute.
type Contract struct {
	// Path names it in messages.
	Path   string  `json:"path"`
	State  string  `json:"state"`
	Tables []Terms `json:"tables"`
}

// Terms are those of one table.
type Terms struct {
	Name   string     `json:"name"`
	Places TablePaths `json:"places"`
	// Schema is in IPC form, and has a field for each of Columns. They may all be null.
	Schema      []byte         `json:"schema"`
	Columns     []ColumnTerms  `json:"columns"`
	Rules       []rule.Rule    `json:"rules"`
	Include     []string       `json:"include"`
	Exclude     []string       `json:"exclude,omitempty"`
	PartitionBy []string       `json:"partition_by"`
	Compression string         `json:"compression"`
	Read        format.Options `json:"read"`

	Tolerance    float64 `json:"tolerance"`
	MaxTrash     float64 `json:"max_trash"`
	DropsExtra   bool    `json:"drops_extra"`
	OnRedelivery string  `json:"on_redelivery"`
	AllowEmpty   bool    `json:"allow_empty"`
	ExpectEvery  string  `json:"expect_every"`
}

// TablePaths are the terms that change when a tree is moved.
type TablePaths struct {
	Source string `json:"source"`
	Clean  string `json:"clean"`
	Trash  string `json:"trash"`
	// The outputs are also given in the contract's own words.
	CleanAsWritten string `json:"clean_as_written"`
	TrashAsWritten string `json:"trash_as_written"`
	// Subqueries is by their text. Only Python can read SQL, so it is empty until that has had them from Inspect.
	Subqueries map[string]Subquery `json:"subqueries"`
}

// ColumnTerms are those of one column, apart from its type.
type ColumnTerms struct {
	Required  bool     `json:"required"`
	Sensitive bool     `json:"sensitive"`
	Aliases   []string `json:"aliases"`
}

// A Subquery reads tables of the contract, and other files.
type Subquery struct {
	Tables []string `json:"tables"`
	Paths  []string `json:"paths"`
}

// What on_redelivery and resolve can say.
const (
	actionHold    = "hold"
	actionPublish = "publish"
	actionReplace = "replace"
	actionAppend  = "append"
	actionDrop    = "drop"
)

// Inspect checks a contract, and returns the subqueries of each table by its name.
func Inspect(opener *input.Opener, contract Contract) (map[string][]string, error) {
	g, err := newGate(Call{Opener: opener, Contract: contract})
	if err != nil {
		return nil, err
	}
	queries := map[string][]string{}
	for _, t := range g.tables {
		queries[t.Name] = []string{}
		for _, key := range t.set.Keys() {
			if key.Use == rule.Reference {
				queries[t.Name] = append(queries[t.Name], key.Query)
			}
		}
	}
	return queries, nil
}

// mistake returns the error for something in a contract's file.
func (c *Contract) mistake(place, format string, args ...any) error {
	return c.placed(place, fault.New(fault.Value, format, args...))
}

func (c *Contract) placed(place string, err error) error {
	if err == nil || fault.IsSystemic(err) {
		return err
	}
	placed := *fault.From(err)
	placed.Message = c.Path + ", " + place + ": " + inContractTerms(placed.Message)
	return &placed
}

// A claim is a directory that a contract names.
type claim struct {
	key, place string
	isSource   bool
}

// checkOverlaps refuses a directory that we write and that is, has or lies in any other.
func (c *Contract) checkOverlaps(claims []claim) error {
	for i, a := range claims {
		for _, b := range claims[:i] {
			if !(a.isSource && b.isSource) && (store.Within(a.key, b.key) || store.Within(b.key, a.key)) {
				return c.mistake(a.place, "%s overlaps %s, which is %s. Give each a directory of its own",
					a.key, b.key, b.place)
			}
		}
	}
	return nil
}

// inOrder puts each table after those that it refers to, and otherwise keeps the file's order.
func (g *gate) inOrder() (ordered []*table, _ error) {
	var visit func(t *table, way []string) error
	visit = func(t *table, way []string) error {
		if at := slices.Index(way, t.Name); at >= 0 {
			return g.Contract.mistake(t.place(""),
				"the tables refer to each other in a circle, so none can run first: %s",
				strings.Join(append(way[at:], t.Name), " → "))
		}
		if slices.Contains(ordered, t) {
			return nil
		}
		for _, name := range t.parents {
			if name == t.Name {
				continue
			}
			parent, err := g.table(name)
			if err == nil {
				err = visit(parent, append(way, t.Name))
			}
			if err != nil {
				return err
			}
		}
		ordered = append(ordered, t)
		return nil
	}

	var err error
	for _, t := range g.tables {
		err = cmp.Or(err, visit(t, nil))
	}
	return ordered, err
}
