package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// record puts the decision on a candidate that has been judged into the ledger.
func (r *tableRun) record(c *candidate) error {
	failure := c.sifted.Failure
	switch {
	case c.isAdmitted:
		r.publish(c)
		return nil
	case failure != nil && hasChanged(failure) && c.Outcome == "":
		r.wait(c.File)
		return nil
	case failure != nil && hasChanged(failure):
		return failure
	case c.action != "":
		return fault.New(fault.Value, "%s cannot be published: %s. Change the contract, which has the next run "+
			"judge it again, or give it up with %s", c.File, r.causeOf(c),
			resolveAdvice(r.Name, c.Delivery, actionDrop))
	}
	return r.hold(c)
}

const waitingReason = "it changed while it was being read, so the next run tries again"

func (r *tableRun) wait(file ledger.Name) {
	r.gate.Opener.Run.Notes.Add("files that change while they are read wait for the next run", string(file))
	r.waiting = append(r.waiting, DeliveryResult{
		Table: r.Name, File: shown(file), Version: r.nextVersion(file), Outcome: ledger.Waiting, Reason: waitingReason,
	})
}

// decide gives a candidate its outcome, and has it take the places that come with that.
func (r *tableRun) decide(c *candidate, outcome ledger.Outcome, kept ledger.Name, reason string) {
	identity, ousted := c.identity(), c.ousted()
	if outcome == ledger.Held {
		c.predecessor = nil
		identity, ousted = c.identity(), c.superseded
	}
	r.edit(c.Delivery)
	isNew := c.Outcome == ""
	c.Identity, c.Outcome, c.Kept, c.Twin, c.Hold = identity, outcome, kept, 0, nil
	if isNew {
		r.index(c.Delivery)
	}

	event := r.eventOf(c.Delivery, reason)
	if c.sifted != nil && c.sifted.Report != nil {
		report := c.sifted.Report
		c.Rows, event.Rows, event.Trash = &report.Totals.Rows, &report.Totals.Rows, report.Totals.Trash
		for _, verdict := range report.Rules {
			event.Failed = append(event.Failed, ledger.Failing{Rule: verdict.Rule.Name, Rows: verdict.Count.Failed})
		}
		if report.UnreadableRows > 0 {
			event.Failed = append(event.Failed, ledger.Failing{Rule: "unreadable rows", Rows: report.UnreadableRows})
		}
	}
	r.gate.ledger.Note(event)
	c.result, r.decided[c.Delivery] = r.resultOf(c.Delivery, reason), c
	for _, d := range ousted {
		r.replace(d, c.Delivery)
	}
}

func (t *table) eventOf(d *ledger.Delivery, reason string) ledger.Event {
	return ledger.Event{
		Run: t.gate.ledger.Run(), At: t.gate.Now, Table: t.Name, File: d.File, Version: d.Version, Outcome: d.Outcome,
		Reason: reason, Rows: d.Rows,
	}
}

func (r *tableRun) publish(c *candidate) {
	totals, reason := c.sifted.Report.Totals, ""
	if c.action != "" {
		reason = "it was resolved with " + c.action
	}
	r.decide(c, ledger.Published, "", reason)
	r.exchange(c.Delivery, nil, c.sifted.Pieces)
	c.Displaced, c.result.CleanRows, c.result.TrashRows = c.displaced, totals.Clean, totals.Trash
	if c.result.DisplacedRows = c.displaced; c.displaced > 0 || totals.Trash > 0 && r.selfRules() != nil {
		r.head.Losses++ // A row that was taken for a parent may have lost to its twin.
	}

	if last := r.head.LastPublished; last == nil || *last < c.Now {
		r.head.LastPublished = new(c.Now)
	}
	r.warnIfUnusual(c.File, ledger.Sample{Rows: totals.Rows, Trash: totals.Trash})
}

func (r *tableRun) hold(c *candidate) error {
	kept, err := r.keep(c, ledger.HeldDir)
	if hasChanged(err) {
		r.wait(c.File)
		return nil
	}
	if err != nil {
		return err
	}

	hold := &ledger.Hold{Reason: r.causeOf(c), Actions: []string{actionPublish, actionDrop}}
	switch failure := c.sifted.Failure; {
	case failure != nil && !strings.HasSuffix(failure.Message, format.NotWhole):
		hold.Actions = []string{actionDrop}
	case c.doubt != "":
		hold.Actions = []string{actionReplace, actionAppend, actionDrop}
	}
	if report := c.sifted.Report; report != nil {
		references := r.rulesWith(func(key rule.Key) bool { return key.Use == rule.Reference })
		hold.BreaksReference = slices.ContainsFunc(references, func(i int) bool {
			return report.Rules[i].Count.Failed > 0
		})
	}
	r.decide(c, ledger.Held, kept, hold.Reason)
	c.Hold = hold
	hold.Basis, err = r.basis(hold.BreaksReference)
	return err
}

// causeOf says why a candidate that has been judged is not published.
func (r *tableRun) causeOf(c *candidate) string {
	var sentences []string
	if c.doubt != "" {
		sentences = []string{c.doubt}
	}
	if failure := c.sifted.Failure; failure != nil {
		// The ledger outlasts the paths of this machine.
		message := strings.TrimPrefix(failure.Message, string(c.input.Path)+": ")
		message = inContractTerms(strings.ReplaceAll(message, string(c.input.Path), string(c.File)))
		if r.hasSensitive() {
			message = censorText(message, []*design{r.design})
		}
		sentences = append(sentences, strings.ReplaceAll(fault.Word(message).Python, "\n", " "))
	} else {
		sentences = append(sentences, r.objections(c.sifted.Report)...)
		if c.sifted.Absent != nil { // It comes last, as it need not be the cause.
			sentences = append(sentences, "it "+lacking(c.sifted.Absent))
		}
	}
	return fault.Printable(strings.Join(sentences, "; "))
}

func (r *tableRun) recordDuplicate(c *candidate, twin *ledger.Delivery) error {
	kept, err := r.keep(c, ledger.DuplicatesDir)
	if hasChanged(err) {
		r.wait(c.File)
		return nil
	}
	if err == nil {
		c.Rows = twin.Rows
		reason := fmt.Sprintf("it has the bytes of %s (version %d)", shown(twin.File), twin.Version)
		r.decide(c, ledger.Duplicate, kept, reason)
		c.Twin = twin.ID
	}
	return err
}

// replace takes a delivery's rows out of the table, for a later version.
func (t *table) replace(d, successor *ledger.Delivery) {
	if d.Displaced > 0 {
		t.gate.Opener.Run.Notes.Add(fmt.Sprintf("rows of %s that a replaced delivery had displaced stay in trash. "+
			"%s lets in those that pass today", t.Name,
			fault.Either("replay('"+t.Name+"')", "replay CONTRACT "+t.Name)),
			fmt.Sprintf("%s displaced by version %d of %s", plural(d.Displaced, "row"), d.Version, d.File))
	}
	t.retire(d, ledger.Replaced, fmt.Sprintf("version %d has taken its place", successor.Version))
}

// retire ends a delivery's life, and gives up its files.
func (t *table) retire(d *ledger.Delivery, outcome ledger.Outcome, reason string) {
	t.exchange(d, d.Files, nil)
	d.Outcome, d.Kept, d.Hold = outcome, "", nil
	t.gate.ledger.Note(t.eventOf(d, reason))
}

// basis is a digest of the contract, and of all that the table refers to. Its own rows count only for
// a delivery that has broken a reference, or each one that is published would have every held one judged again.
func (t *table) basis(withOwnRows bool) (string, error) {
	parts := []any{t.termsDigest}
	for _, name := range t.parents {
		if head := t.gate.ledger.Head(name); head != nil && (name != t.Name || withOwnRows) {
			parts = append(parts, head.Changes)
		}
	}
	for _, path := range t.paths {
		if t.gate.listings[path] == "" {
			snapshot, err := t.gate.Opener.List(path, target.Options{Quiet: true, Tables: true})
			if err != nil {
				return "", err
			}
			t.gate.listings[path] = digestOf(snapshot.Files)
		}
		parts = append(parts, t.gate.listings[path])
	}
	return catalog.Digest(parts...), nil
}
