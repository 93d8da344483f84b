package rule

import (
	"fmt"
	"sync/atomic"

	"basalticred/native/internal/task"
)

// A row rule sends a row to trash if a value overflows, divides by zero or cannot be cast. Keys and aggregates take
// such a value for null and pass over it, so they have to warn.

// A watch looks for such failures in one value of one file. A nil watch is for a value that has none.
type watch struct {
	failed      *operand
	consequence string
	hasFailed   atomic.Bool
}

// fallible lists what can be unknown though its arguments are known, and have been read.
var fallible = []string{"+", "-", "*", "/", "%", opNegate, "abs", "round", "floor", "ceil", "CAST"}

// watch has the current rule warn if s fails in any row. consequence follows the rule's label.
func (b *binder) watch(s site, consequence string) *watch {
	if s.op == opColumn || s.isCondition && !s.has(fallible...) { // Looking would double the cost of a plain test.
		return nil
	}
	w := &watch{failed: b.failedAt(s), consequence: consequence}
	b.currentRule.watches = append(b.currentRule.watches, w)
	return w
}

func (w *watch) look(f *frame) {
	if w != nil && !w.hasFailed.Load() && f.values(w.failed).truth.Count() > 0 {
		w.hasFailed.Store(true)
	}
}

func (p *Program) warnOfFailures(i int, notes *task.Notes) {
	for _, w := range p.rules[i].watches {
		if w.hasFailed.Load() {
			notes.Add(fmt.Sprintf("%s %s overflows, divides by zero, or cannot be read or cast. There are some in",
				p.set.label(i), w.consequence), p.file)
		}
	}
}
