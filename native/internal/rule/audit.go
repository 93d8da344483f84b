package rule

import (
	"fmt"
	"sync"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/task"
)

// A reading is one rule's use of text as other values, and the account of how that went in one file.
//
// The account is kept by rows, and never by dictionary entries, and the example is the least cell and not the
// first. So it is the same however the file is encoded and divided among workers.
type reading struct {
	text *operand
	form form
	// cells has the values with their outcomes. slot is the column that they come from, or -1 for two.
	cells *operand
	slot  int
	// isRead finds the rows that had a value.
	isRead *predicate
	// complaint is the warning, after the rule's label. warns, unless nil, replaces fewRead as its condition.
	complaint string
	warns     func(read, unread int) bool
	// everyRow counts the unreadable cells of rows that pass too.
	everyRow bool
	// forgiven does so too, as it is set where an unreadable cell can make the rule hold.
	forgiven bool

	mu           sync.Mutex
	read, unread int
	example      string
}

func fewRead(read, unread int) bool { return unread > 2*read }

func always(int, int) bool { return true }

// warnOfEveryUnread is for a key or an aggregate, which sends no row to trash to tell of an unreadable cell.
func (b *binder) warnOfEveryUnread() {
	for _, r := range b.currentRule.readings {
		r.everyRow, r.warns = true, always
		r.complaint = fmt.Sprintf("takes the cells of %s that it cannot read for null", r.cells)
	}
}

// track keeps the account of a reading for the current rule.
func (b *binder) track(r *reading) {
	if r.warns == nil {
		r.warns = fewRead
	}
	r.isRead = &predicate{eval: func(f *frame) kernel.Mask { return f.values(r.cells).valid.Clone() }}
	if r.slot >= 0 {
		r.isRead = perEntry(r.slot, b.inputs[r.slot].kind, r.isRead)
	}
	b.currentRule.readings = append(b.currentRule.readings, r)
	b.account(r)
}

// account notes that the site that is being bound uses a reading.
func (b *binder) account(r *reading) {
	if !r.everyRow { // Such a one only warns.
		b.noteUse(use{r.text, r.cells})
	}
	r.forgiven = r.forgiven || b.forgiven
}

func (as form) complaint(text *operand) string {
	const quotes = "To compare text, put the value in quotes"
	kind, advice := "a "+string(as.dim), quotes
	switch {
	case as == formBool:
		kind, advice = "a boolean", fault.Option("true_values", "")+" and "+fault.Option("false_values", "")+
			" name other words"
	case as == formUUID:
		kind, advice = "a UUID", "One has 32 hexadecimal digits"
	case as == formDuration:
		advice = "One is written as PT1H30M, 1:30:00 or 90 minutes"
	case as.dim == dimInstant && as.loose && as.zone != "":
		kind, advice = "a timestamp with an offset", "For cells without one, leave it out of the rule too"
	case as.dim == dimInstant && !as.loose && as.zone == "":
		kind += " without an offset"
		fallthrough
	case as != formNumber:
		advice = fault.Option("date_format", "") + " gives their spelling"
	}
	return fmt.Sprintf("could read none or few of the cells of %s as %s, and the others break it. %s",
		text, kind, advice)
}

// forgives reports whether a rule has a test that can be true of an unknown value.
func forgives(tree *node) (found bool) {
	tree.walk(func(n *node) {
		found = found || n.op == "IS TRUE" || n.op == "IS FALSE" || n.op == "IS NULL" && n.args[0].op != opColumn
	})
	return found
}

// audit accounts for the cells that rule i has read in a chunk. One that could not be read counts only
// if the verdict may have hung on it, so `unit != 'kg' OR amount > 0` is silent about other units.
func (p *Program) audit(i int, f *frame, broken kernel.Mask) {
	for _, r := range p.rules[i].readings {
		others := r.isRead.eval(f)
		read := others.Count()
		others.Not()
		if !p.rules[i].forgiving && !r.everyRow && !r.forgiven {
			others.And(broken)
		}
		if r.slot >= 0 && others.Count() > 0 { // Nulls alone are no reason to decode a column.
			others.And(f.vector(r.slot).Validity())
		}

		unread, example := 0, ""
		for row := range others.Ones() {
			v := f.values(r.cells)
			if v.outcomes[row] == cell.Missing { // Computed text has no bytes in a null row.
				continue
			}
			switch outcome, text := v.outcomes[row], cell.Trim(v.cell(row)); {
			case outcome.Unclear():
				panic(p.refusal(i, fmt.Sprintf("%s %s", r.cells, outcome.Doubt(string(text)))))
			case outcome == cell.Unreadable:
				if unread++; unread == 1 || string(text) < example {
					example = string(text)
				}
			}
		}
		r.add(read, unread, example)
		f.forget(0)
	}
}

func (r *reading) add(read, unread int, example string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if unread > 0 && (r.unread == 0 || example < r.example) {
		r.example = example
	}
	r.read += read
	r.unread += unread
}

// WarnOfCells adds to the notes the rules that could not read enough of their cells. Judging must be over.
func (p *Program) WarnOfCells(notes *task.Notes) {
	for i, bound := range p.rules {
		p.warnOfFailures(i, notes)
		for _, r := range bound.readings {
			if r.unread > 0 && r.warns(r.read, r.unread) {
				// The cell goes with the file, so that many files share one warning.
				notes.Add(fmt.Sprintf("%s %s. Such a cell is", p.set.label(i), r.complaint),
					fmt.Sprintf("%q in %s", shorten(r.example, 60), p.file))
			}
		}
	}
}
