package pipeline

import (
	"fmt"
	"math"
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
			say("%s cannot be read, and %s may be. The first is row %d, for %s", rowsOf(failure.Count, r.Totals.Rows),
				percent(*d.badRowTolerance()), r.Flaws[0].Row, fault.Word(inContractTerms(r.Flaws[0].Reason)).Python)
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

func resolveAdvice(table string, d *ledger.Delivery, action string) string {
	return fault.Either(fmt.Sprintf("resolve('%s', '%s', '%s', version=%d)", table, d.File, action, d.Version),
		fmt.Sprintf("resolve CONTRACT %s %s %s --version %d", table, d.File, action, d.Version))
}

// A delivery is compared with the latest ones, once there are enough of those.
const (
	recentDeliveries = 14
	enoughDeliveries = 7
)

// warnIfUnusual compares a delivery that is published with those before it, and adds it to them.
func (t *table) warnIfUnusual(file ledger.Name, sample ledger.Sample) {
	recent := t.head.Recent
	t.head.Recent = append(slices.Clone(recent[max(0, len(recent)+1-recentDeliveries):]), sample)
	if len(recent) < enoughDeliveries {
		return
	}
	shareOf := func(s ledger.Sample) float64 { return float64(s.Trash) / float64(max(1, s.Rows)) }
	var counts, shares []float64
	for _, each := range recent {
		counts, shares = append(counts, float64(each.Rows)), append(shares, shareOf(each))
	}

	notes := &t.gate.Opener.Run.Notes
	if usual := median(counts); isUnusual(float64(sample.Rows), counts, max(0.3*usual, 3*math.Sqrt(usual))) {
		notes.Add(fmt.Sprintf("a delivery to %s has an unusual number of rows", t.Name),
			fmt.Sprintf("%s has %s, where about %s are usual", file, grouped(sample.Rows), grouped(int64(usual))))
	}
	// Chance alone moves the share of a small delivery by this much.
	usual, rows := median(shares), float64(max(1, sample.Rows))
	if isUnusual(shareOf(sample), shares, max(0.02, 2/rows, 4*math.Sqrt(usual*(1-usual)/rows))) && sample.Rows > 0 {
		notes.Add(fmt.Sprintf("a delivery to %s has an unusual share of rows that fail", t.Name),
			fmt.Sprintf("%s has %s, where %s is usual", file, percent(shareOf(sample)), percent(usual)))
	}
}

// isUnusual reports whether a value is further from the median than slack, and than six median deviations.
// One that is like two of the others is not, since a weekend is unlike the rest of its week.
func isUnusual(value float64, others []float64, slack float64) bool {
	usual, alike := median(others), 0
	deviations := make([]float64, len(others))
	for i, other := range others {
		if deviations[i] = math.Abs(other - usual); math.Abs(other-value) <= 0.2*max(other, value) {
			alike++
		}
	}
	return math.Abs(value-usual) > max(slack, 6*median(deviations)) && alike < 2
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
