package rule

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
)

// textAgainstText compares two operands that are both text, and so cannot tell each other what they hold.
// Where a sample has shown that, it decides. Otherwise they are equal if their bytes are, and each row is
// ordered by what its two cells spell.
func (b *binder) textAgainstText(wanted order, left, right *operand, n *node) test {
	if wanted.isEquality() {
		if content := b.sharedStrayContent(left, right); content != "" {
			return b.againstOperand(wanted, left, b.readAs(right, formOf[content], n.pos), n)
		}
		return compareBytes(wanted, left, right)
	}

	switch {
	case b.isRanked(left):
		return b.rankAgainstText(wanted, left, right)
	case b.isRanked(right):
		return b.rankAgainstText(wanted.mirrored(), right, left)
	case left.isBytes || right.isBytes:
		return compareBytes(wanted, left, right)
	}

	for _, side := range []*operand{left, right} {
		refuseHiddenRanks(side, n.pos)
		refuseMixed(side, n.pos)
	}
	if content := b.relyOnSpelling(left).Holds; content == b.relyOnSpelling(right).Holds && content != "" {
		if content == cell.Words {
			return compareBytes(wanted, left, right)
		}
		return b.againstOperand(wanted, b.readAs(left, formOf[content], n.pos), right, n)
	}
	return exactRange(wanted, b.signOf(left, right), new(big.Rat))
}

var formOf = map[cell.Content]form{cell.Numbers: formNumber, cell.Dates: formInstant, cell.Booleans: formBool}

// sharedStrayContent returns what two columns hold if both are text only for their strays, or is empty.
// Unclear values are left to their bytes, which are equal if the values are.
func (b *binder) sharedStrayContent(left, right *operand) cell.Content {
	if left.spelling.Verbatim || right.spelling.Verbatim { // Honest text needs no pass to infer it.
		return ""
	}
	x, y := b.relyOnSpelling(left), b.relyOnSpelling(right)
	if x.Holds != y.Holds || x.Holds == cell.Words || x.DateDoubt+x.NumberDoubt+y.DateDoubt+y.NumberDoubt != "" {
		return ""
	}
	return x.Holds
}

func compareBytes(wanted order, left, right *operand) test {
	if right.single != nil {
		return againstText(wanted, left, right.single.text(0))
	}
	if left.single != nil {
		return againstText(wanted.mirrored(), right, left.single.text(0))
	}
	return test{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		x, y := f.values(left), f.values(right)
		known := column.BothValid(x.valid, y.valid)
		return kernel.MaskOf(f.rows, func(row int) bool {
			return known.Allows(row) && wanted.accepts(bytes.Compare(x.text(row), y.text(row)))
		}), known
	}}
}

// A pair reads the two cells of a row together. One worker uses it at a time.
type pair struct {
	locales [2]*cell.Locale
	cells   [2][]byte
	scratch [2][64]byte
	// culprit is the cell that the latest outcome is due to.
	culprit int
	// byBytes is set if the latest comparison was of two words.
	byBytes bool
}

// readPairs is readEach for two operands.
func readPairs(f *frame, left, right *operand, read func(row int, p *pair) cell.Outcome) *values {
	sides := [2]*values{f.values(left), f.values(right)}
	p := &pair{locales: [2]*cell.Locale{&left.spelling.Locale, &right.spelling.Locale}}
	culprits := make([]uint8, f.rows)
	both := &values{valid: column.BothValid(sides[0].valid, sides[1].valid), text: sides[0].text}
	v := readEach(both, f.rows, func(row int, text []byte) cell.Outcome {
		p.cells = [2][]byte{text, sides[1].text(row)}
		outcome := read(row, p)
		culprits[row] = uint8(p.culprit)
		return outcome
	})
	v.cell = func(row int) []byte { return sides[culprits[row]].text(row) }
	return v
}

// both sums up the outcomes of reading the cells as one kind. It also counts those that are of that kind.
func (p *pair) both(x, y cell.Outcome) (outcome cell.Outcome, recognized int) {
	switch {
	case x.Recognized() && y.Recognized():
		recognized = 2
	case x.Recognized() || y.Recognized():
		recognized = 1
	}
	outcome, p.culprit = x, 0
	if x.OK() || x.Recognized() && !y.Recognized() {
		outcome, p.culprit = y, 1
	}
	return outcome, recognized
}

// compare orders two numbers, dates or times by value, and other text by bytes. A value against other text is unknown.
func (p *pair) compare() (int, cell.Outcome) {
	p.byBytes = false
	if !bytes.ContainsAny(p.cells[0], digits) && !bytes.ContainsAny(p.cells[1], digits) {
		return p.compareWords()
	}

	// Dates come first, since the user's patterns may make one of 14032025.
	span, asMoments, moments := p.subtract()
	if moments == 2 {
		return cmp.Or(cmp.Compare(span.Seconds, 0), cmp.Compare(span.Nanos, 0)), asMoments
	}
	momentCulprit := p.culprit
	x, xOutcome := p.locales[0].ReadNumber(p.cells[0], &p.scratch[0])
	y, yOutcome := p.locales[1].ReadNumber(p.cells[1], &p.scratch[1])
	switch asNumbers, numbers := p.both(xOutcome, yOutcome); {
	case numbers > moments:
		return compareExactly(x, y), asNumbers
	case moments > 0:
		p.culprit = momentCulprit
		return 0, asMoments
	}
	return p.compareWords()
}

func (p *pair) compareWords() (int, cell.Outcome) {
	p.byBytes, p.culprit = true, 0
	return bytes.Compare(p.cells[0], p.cells[1]), cell.Read
}

const digits = "0123456789"

// compareExactly looks at the digits only where rounding may have made two numbers equal.
func compareExactly(x, y cell.Number) int {
	if x.Value == y.Value && !bytes.Equal(x.Plain, y.Plain) {
		a, aOK := cell.Exact(string(x.Plain))
		b, bOK := cell.Exact(string(y.Plain))
		if aOK && bOK {
			return a.Cmp(b)
		}
	}
	return cmp.Compare(x.Value, y.Value)
}

// subtract returns the time from the second cell to the first, which are two dates or two times of day.
// Its Nanos lie between minus and plus one second.
func (p *pair) subtract() (span cell.Time, outcome cell.Outcome, moments int) {
	for _, read := range [...]func(*cell.Locale, []byte) (cell.Time, cell.Outcome){
		(*cell.Locale).ReadTime, (*cell.Locale).ReadClock,
	} {
		x, xOutcome := read(p.locales[0], p.cells[0])
		y, yOutcome := read(p.locales[1], p.cells[1])
		if outcome, moments = p.both(xOutcome, yOutcome); moments > 0 {
			if outcome.OK() && x.Zoned != y.Zoned {
				outcome = cell.Unreadable
			}
			return cell.Time{Seconds: x.Seconds - y.Seconds, Nanos: x.Nanos - y.Nanos}, outcome, moments
		}
	}
	return span, outcome, 0
}

// signOf returns -1, 0 or 1 for each row, as its left cell comes before, with or after its right one.
func (b *binder) signOf(left, right *operand) *operand {
	label := fmt.Sprintf("%s or %s", left, right)
	signs := computed(operand{class: classExact, dim: dimNumber}, label, func(f *frame) *values {
		small, byBytes := make([]int64, f.rows), kernel.NewMask(f.rows)
		v := readPairs(f, left, right, func(row int, p *pair) cell.Outcome {
			sign, outcome := p.compare()
			small[row] = int64(sign)
			if p.byBytes {
				byBytes.Set(row)
			}
			return outcome
		})
		v.small, v.byBytes = small, byBytes
		return v
	})
	b.track(&reading{cells: signs, slot: -1, warns: always, complaint: fmt.Sprintf(
		"is broken where %s has a number, date or time and the other has not. "+
			"Comparing lower() of each goes by bytes instead", label)})
	b.trackWords(signs)
	return signs
}

// trackWords warns if a few rows of two words are ordered by bytes, among rows that are ordered by value.
// Those are strays, which only the whole column shows, and by then their rows have been judged.
func (b *binder) trackWords(signs *operand) {
	byValue := computed(*signs, signs.label, func(f *frame) *values {
		v := f.values(signs)
		outcomes := make([]cell.Outcome, f.rows)
		for row := range v.byBytes.Ones() {
			outcomes[row] = cell.Unreadable
		}
		return &values{valid: v.valid.Clone().AndNot(v.byBytes), outcomes: outcomes, cell: v.cell}
	})
	areFew := func(read, words int) bool { return words < read }
	b.track(&reading{cells: byValue, slot: -1, everyRow: true, warns: areFew, complaint: fmt.Sprintf(
		"compares bytes in the few rows where %s has no number, date or time, nor has the other. "+
			"ReadOptions(column_types=...) sends those rows to trash", signs)})
}

// spanOf returns the duration from the right operand's cell to the left one's.
func (b *binder) spanOf(left, right *operand, pos int) *operand {
	b.refuseDoubt(left, cell.Dates, pos)
	b.refuseDoubt(right, cell.Dates, pos)
	label := fmt.Sprintf("%s or %s", left, right)
	spans := computed(operand{class: classExact, dim: dimDuration, scale: textScale}, label, func(f *frame) *values {
		times := make([]cell.Time, f.rows)
		v := readPairs(f, left, right, func(row int, p *pair) (outcome cell.Outcome) {
			times[row], outcome, _ = p.subtract()
			return outcome
		})
		v.setTimes(times)
		return v
	})
	b.track(&reading{cells: spans, slot: -1, complaint: fmt.Sprintf(
		"could read none or few of the cells of %s as a date or time, and the others break it. "+
			fault.Option("date_format", "")+" gives their spelling", label)})
	return spans
}
