package pipeline

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
)

// mask stands for a value that is sensitive.
const mask = "***"

func (d *design) hasSensitive() bool {
	return slices.ContainsFunc(d.Columns, func(c ColumnTerms) bool { return c.Sensitive })
}

// isSensitive takes the name of a column, or of a field within one.
func (d *design) isSensitive(name string) bool {
	for col, field := range d.fields {
		if d.Columns[col].Sensitive && (name == field.Name || strings.HasPrefix(name, field.Name+".")) {
			return true
		}
	}
	return false
}

// censorReport masks all that a report has taken from sensitive columns. What could not be read may be
// from any of them, as cells slip.
func (d *design) censorReport(r *filter.Report) {
	if !d.hasSensitive() {
		return
	}
	for i := range r.Rules {
		verdict, read := &r.Rules[i], d.set.Without(d.rulesBut(i)).Mentions(d.fields)
		d.censorKeys(verdict.Count.Samples)
		if !slices.ContainsFunc(read, func(col int) bool { return d.Columns[col].Sensitive }) {
			continue
		}
		verdict.Offenders = nil
		for j, observed := range verdict.Observed {
			if !strings.HasPrefix(strings.ToLower(observed.Aggregate), "count") {
				verdict.Observed[j].Value = new(mask)
			}
		}
		for _, sample := range verdict.Count.Samples {
			for j, name := range sample.Columns {
				if sample.Values[j] != nil && d.isSensitive(name) {
					sample.Values[j] = new(mask)
				}
			}
		}
	}

	for i, flaw := range r.Flaws {
		r.Flaws[i].Text, r.Flaws[i].Reason = mask, censorText(flaw.Reason, []*design{d})
	}
	for i, failure := range r.Errors {
		r.Errors[i].Message = censorText(failure.Message, []*design{d})
	}
}

// censorKeys masks the keys beside samples, which a rule has whatever it reads itself.
func (d *design) censorKeys(samples []filter.Example) {
	for _, sample := range samples {
		for j, part := range sample.Key {
			if part.Value != nil && d.isSensitive(part.Column) {
				sample.Key[j].Value = new(mask)
			}
		}
	}
}

// A message gives a cell in double quotes, as %q writes them. Only a value whose spelling is unclear, and a record
// with a key twice, go without.
var (
	quoted   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	unquoted = regexp.MustCompile(`(such as ).*?( whose )|(one value would be lost: ).*`)
)

// optionValues are the words in quotes that advice has.
var optionValues = []string{"", ".", ",", "dmy", "mdy", "ymd", "fraction", "points", "trash", "error"}

// censorText masks whatever a message has in quotes, unless it comes from the contract. Which column a
// cell is from cannot be told.
func censorText(message string, designs []*design) string {
	message = unquoted.ReplaceAllString(message, "${1}${3}"+mask+"${2}")
	known := slices.Clone(optionValues)
	for _, d := range designs {
		known = append(append(known, d.Name), d.names()...)
		for _, r := range d.rules { // A rule is quoted as it is, so its own quotes would pair with those around it.
			plain := strings.ReplaceAll(r.Expression, `"`, "'")
			message = strings.ReplaceAll(message, `"`+r.Expression+`"`, strconv.Quote(plain))
			known = append(known, plain, r.Name)
		}
	}
	return quoted.ReplaceAllStringFunc(message, func(found string) string {
		if text, err := strconv.Unquote(found); err == nil && slices.Contains(known, text) {
			return found
		}
		return `"` + mask + `"`
	})
}

// censor finishes a call's warnings, and returns its error.
func (g *gate) censor(err error) error {
	var designs []*design
	for _, t := range g.tables {
		designs = append(designs, t.design)
	}
	finish := func(message string) string {
		message = inContractTerms(message)
		if slices.ContainsFunc(designs, (*design).hasSensitive) {
			message = censorText(message, designs)
		}
		return message
	}

	notes := &g.Opener.Run.Notes
	for text, subjects := range notes.Drain() {
		for i := range subjects {
			subjects[i] = finish(subjects[i])
		}
		notes.Add(finish(text), subjects...)
	}
	if !fault.Is(err, fault.Rule) && !fault.Is(err, fault.Misfit) && !fault.Is(err, fault.Unreadable) &&
		!(fault.Is(err, fault.Value) && fault.From(err).Path != "") {
		return err // It is not about the content of a file.
	}
	censored := *fault.From(err)
	censored.Message = finish(censored.Message)
	return &censored
}
