package pipeline

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/target"
)

// report judges the counts of one delivery, or of what a check was given.
func (d *design) report(f *filter.Filter, snapshot *target.Snapshot, counts *filter.Counts) (*filter.Report, error) {
	r, err := f.Report(snapshot, counts)
	if err != nil {
		return nil, err
	}
	if d.AllowEmpty {
		r.Failures = slices.DeleteFunc(r.Failures, func(f filter.Failure) bool { return f.Cause == filter.NoRows })
		r.OK = len(r.Failures) == 0
	}
	if float64(r.Totals.Trash)/float64(max(1, r.Totals.Rows)) > d.MaxTrash {
		r.Fail(filter.Failure{Cause: filter.TooMuchTrash, Count: r.Totals.Trash})
	}
	d.censorReport(r)
	return r, nil
}

// objections says why a report is not OK, in one sentence for each reason.
func (d *design) objections(r *filter.Report) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	for _, failure := range r.Failures {
		switch failure.Cause {
		case filter.NoRows:
			say("it is empty, and allow_empty is not set")
		case filter.UnreadableRows:
			first := r.Flaws[0]
			say("%s cannot be read, and %s may be. The first is row %d, with the text %q, for %s",
				rowsOf(failure.Count, r.Totals.Rows), percent(*d.badRowTolerance()), first.Row, first.Text,
				fault.Word(inContractTerms(first.Reason)).Python)
		case filter.TooMuchTrash:
			say("%s would go to trash, and max_trash allows %s", rowsOf(failure.Count, r.Totals.Rows),
				percent(d.MaxTrash))
		case filter.BrokenRules:
			for _, verdict := range r.Rules {
				if !verdict.OK && verdict.Rule.Rejects() {
					sentences = append(sentences, brokenRule(verdict, r.Totals.Rows))
				}
			}
		}
	}
	return sentences
}

func (d *design) badRowTolerance() *float64 {
	if d.Read.BadRowTolerance != nil {
		return d.Read.BadRowTolerance
	}
	return &d.Tolerance
}

func brokenRule(verdict filter.RuleReport, rows int64) string {
	if !verdict.IsAggregate {
		return fmt.Sprintf("the rule \"%s\" is broken by %s, and tolerates %s", verdict.Rule.Name,
			rowsOf(verdict.Count.Failed, rows), percent(verdict.Rule.Tolerance))
	}
	var values []string
	for _, observed := range verdict.Observed {
		value := "null"
		if observed.Value != nil {
			value = *observed.Value
		}
		values = append(values, observed.Aggregate+" is "+value)
	}
	return fmt.Sprintf("the rule \"%s\" is not true, as %s", verdict.Rule.Name, strings.Join(values, " and "))
}

func lacking(columns []string) string {
	return "lacks the column `" + strings.Join(columns, "` and `") + "`, so that is null"
}

func rowsOf(part, whole int64) string {
	return fmt.Sprintf("%s of %s (%s)", grouped(part), plural(whole, "row"),
		percent(float64(part)/float64(max(1, whole))))
}

func plural(count int64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return grouped(count) + " " + noun
}

func grouped(count int64) string {
	digits := strconv.FormatInt(count, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func percent(share float64) string {
	if share == 0 {
		return "none"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*share, 'g', 3, 64), 64) // It reads what that writes.
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

// resolveAdvice words the call and the command, so that each can be pasted whatever the names are.
func resolveAdvice(table string, d *ledger.Delivery, action string) string {
	file := fault.Printable(shown(d.File))
	inPython := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(file)
	return fault.Either(fmt.Sprintf("resolve('%s', '%s', '%s', version=%d)", table, inPython, action, d.Version),
		fmt.Sprintf("resolve CONTRACT %s %s %s --version %d", shellWord(table), shellWord(file), action, d.Version))
}

var plainWord = regexp.MustCompile(`^[\w./=+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var readOption = regexp.MustCompile(`ReadOptions\((\w+)=([^)]*)\)`)

// inContractTerms has a message advise the keys of a contract, where it would advise ReadOptions or a flag.
func inContractTerms(message string) string {
	if !readOption.MatchString(message) {
		return message
	}
	message = readOption.ReplaceAllStringFunc(fault.Word(message).Python, func(option string) string {
		parts := readOption.FindStringSubmatch(option)
		if parts[1] == "column_types" {
			return "the contract's columns"
		}
		value := strings.NewReplacer("True", "true", "False", "false").Replace(parts[2])
		return "read = { " + parts[1] + " = " + value + " }"
	})
	return strings.ReplaceAll(message, "\n", fault.NewLine)
}
