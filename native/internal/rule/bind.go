package rule

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/task"
)

// A Scope describes the file that rules are bound to.
type Scope struct {
	// Name stands for the file in messages.
	Name   string
	Fields []arrow.Field
	// Keys are the file's partition keys. They count as columns after Fields, but never shadow one.
	Keys []arrow.Field
	// Spelling says how the text of a column or key spells its values.
	Spelling func(column int) cell.Spelling
	// Parents returns those of a reference, by its key's number.
	Parents func(key int) Parents
}

// A Program is a set of rules bound to one file. Any number of workers may use it at once.
type Program struct {
	// LeansOnGuess is set if a verdict depends on something about a text file that is only guessed, and
	// that reading the rules' columns would not check. The types must be inferred, and the rules bound again.
	LeansOnGuess bool

	set       *Set
	file      string
	notes     []string
	inputs    []*place // by slot; one without a path is absent from the file
	rules     []boundRule
	boundKeys map[int]*boundKey
}

type boundRule struct {
	// holds is nil if the rule is left out. fails, unless nil, finds the rows that no null is to blame for.
	holds, fails *predicate
	slots        []int
	// required holds the slots that the rule demands not to be null.
	required []int
	// readings are the rule's uses of text as other values.
	readings []*reading
	// forgiving is set if the rule can hold because something is unknown, as with IS NOT TRUE.
	forgiving bool
	// aggregates are set in place of holds for a rule about all rows.
	aggregates []boundAggregate
	watches    []*watch
}

// A predicate finds the rows for which a condition is true, and not false or
// unknown. Its opposite is bound as a predicate of its own, which is all that
// three-valued logic needs.
type predicate struct {
	// eval returns a mask that the caller may change.
	eval func(*frame) kernel.Mask
	// convex promises that if two values of its one column pass, so do all between.
	convex bool
}

type binder struct {
	*Program
	scope      Scope
	own, keys  []place
	slotOf     map[string]int
	operands   map[*node]*operand
	columns    map[int]*operand // by slot
	conditions map[polarized]*predicate
	// expected holds, for arithmetic on text, what its result is compared with.
	expected     map[*node]*operand
	inOneColumn  bool
	currentRule  *boundRule
	currentIndex int
	digits       map[*operand]*operand // by column of compact dates

	// These tell a null from a failure.
	site     site
	uses     map[site][]use
	choices  map[*node][]branch
	failures map[site]*operand
	forgiven bool
}

type polarized struct {
	*node
	negated bool
}

func (s *Set) newBinder(scope Scope) *binder {
	b := &binder{
		Program: &Program{set: s, file: scope.Name, rules: make([]boundRule, len(s.trees))},
		scope:   scope, own: places(scope.Fields), keys: places(scope.Keys),
		slotOf: map[string]int{}, operands: map[*node]*operand{}, conditions: map[polarized]*predicate{},
		columns: map[int]*operand{}, expected: map[*node]*operand{}, digits: map[*operand]*operand{},
		uses: map[site][]use{}, choices: map[*node][]branch{}, failures: map[site]*operand{},
	}
	for _, key := range b.keys {
		key.path[0] += len(scope.Fields)
	}
	return b
}

// Bind resolves the rules against one file.
func (s *Set) Bind(scope Scope) (*Program, error) {
	b := s.newBinder(scope)
	for i, tree := range s.trees {
		if tree == nil {
			continue
		}
		if problem := b.bindRule(i, tree, s.fallbacks[i]); problem != nil {
			return nil, s.explain(i, &mistake{-1, fmt.Sprintf("in %s, %s", scope.Name, problem.message)})
		}
	}
	return b.Program, nil
}

// bindRule binds rule i, or else its fallback, which may be nil.
func (b *binder) bindRule(i int, tree, fallback *node) *mistake {
	var absent *node
	b.rules[i], b.currentRule, b.currentIndex = boundRule{}, &b.rules[i], i
	problem := attempt(func() {
		tree = b.settle(tree)
		absent = b.bindColumns(tree)
		if absent == nil || b.set.options.OnMissing == MissingIsNull {
			if tree.has(opAggregate) {
				b.bindAggregates(i, tree)
			} else {
				b.bindRowRule(i, tree)
			}
			b.lintComments(i, tree)
		}
	})

	switch {
	case fallback != nil && (absent != nil || problem != nil):
		if problem != nil {
			b.note("built-in rule %q cannot use the trip's times, as %s. It goes by the fare in", b.set.Rules[i].Name,
				problem.message)
		}
		return b.bindRule(i, fallback, nil)
	case problem != nil || absent == nil:
		return problem
	}
	return b.tellOfAbsent(i, absent)
}

// bindColumns gives the current rule its slots, and returns the first column that the file lacks, or nil.
func (b *binder) bindColumns(tree *node) (absent *node) {
	bound := b.currentRule
	tree.columns(func(n *node) {
		slot := b.slot(n)
		if !slices.Contains(bound.slots, slot) {
			bound.slots = append(bound.slots, slot)
		}
		if b.inputs[slot].path == nil && absent == nil {
			absent = n
		}
		b.LeansOnGuess = b.LeansOnGuess || b.mayAppearLater(b.inputs[slot])
	})
	return absent
}

// bindRowRule binds rule i, which each row meets or breaks.
func (b *binder) bindRowRule(i int, tree *node) {
	bound := b.currentRule
	bound.holds = b.condition(tree, false)
	bound.forgiving = forgives(tree)
	b.lint(i, tree)

	if b.set.Rules[i].AllowNull && tree.op != opUnique { // A null key passes that anyway.
		b.allowNull(bound, tree)
	} else if len(bound.slots) > 1 {
		bound.fails = b.condition(tree, true)
	}
}

// tellOfAbsent refuses rule i or notes what becomes of it, as the file lacks one of its columns.
func (b *binder) tellOfAbsent(i int, absent *node) *mistake {
	switch b.set.options.OnMissing {
	case MissingIsError:
		advice := Suggest(absent.text, Names(b.scope.Fields))
		return &mistake{-1, fmt.Sprintf("there is no column %q. %s", absent.text, advice)}
	case MissingSkips:
		b.note("%s is left out, as there is no column %q, in", b.set.label(i), absent.text)
	case MissingBuiltIn:
		b.note(
			"the built-in rules are for taxi trips, and those that lack their columns check nothing. " +
				"Pass `rules` to check other data. Columns are missing in")
	default:
		b.note("the column %q is absent and counts as null in", absent.text)
	}
	return nil
}

// settle returns the base form with its bare word as an expression, if it is one and this file's column is not text.
func (b *binder) settle(tree *node) *node {
	word := bareWord(tree)
	if word == nil || word.expression == nil {
		return tree
	}
	if class := b.operand(tree.args[0]).class; class == classText || class == classNull {
		return tree
	}
	return compare(tree.op, tree.args[0], word.expression, tree.pos)
}

func (b *binder) note(format string, args ...any) {
	b.notes = append(b.notes, fmt.Sprintf(format, args...))
}

// WarnOfRules adds what binding has found to the notes.
func (p *Program) WarnOfRules(notes *task.Notes) {
	for _, note := range p.notes {
		notes.Add(note, p.file)
	}
}

// slot returns the number under which a column is read.
func (b *binder) slot(n *node) int {
	slot, known := b.slotOf[n.text]
	if !known {
		input := find(b.own, n.text, n.pos)
		if input == nil {
			input = find(b.keys, n.text, n.pos)
		}
		if input == nil {
			input = &place{name: n.text, kind: arrow.Null}
		}
		slot = slices.Index(b.inputs, input)
		if slot < 0 {
			slot, b.inputs = len(b.inputs), append(b.inputs, input)
		}
		b.slotOf[n.text] = slot
	}
	return slot
}

// Columns returns the indices of the file's columns that the rules read, ascending.
func (p *Program) Columns(fields int) []int {
	var columns []int
	for _, input := range p.inputs {
		if input.path != nil && input.path[0] < fields {
			columns = append(columns, input.path[0])
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Mentions returns the columns of a scope that the rules name, without checking their types.
func (s *Set) Mentions(fields []arrow.Field) (columns []int) {
	own := places(fields)
	for _, tree := range append(s.trees[:len(s.trees):len(s.trees)], s.fallbacks...) {
		if tree != nil {
			if word := bareWord(tree); word != nil && word.expression != nil {
				tree = compare(tree.op, tree.args[0], word.expression, tree.pos)
			}
			attempt(func() {
				tree.columns(func(n *node) {
					if found := find(own, n.text, n.pos); found != nil {
						columns = append(columns, found.path[0])
					}
				})
			})
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Subjects returns the names of the columns that rule i reads in this file.
func (p *Program) Subjects(i int) (names []string) {
	for _, slot := range p.rules[i].slots {
		names = append(names, p.inputs[slot].name)
	}
	return names
}
