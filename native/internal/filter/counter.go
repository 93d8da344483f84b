package filter

import (
	"math/bits"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/rule"
)

// A Counter counts the verdicts of one part. Its samples' rows are numbered from the part's first.
type Counter struct {
	ledger *Ledger
	FileCount
	rules        []RuleCount
	combinations map[string]*int64
}

// NewCounter starts on a part.
func (l *Ledger) NewCounter() *Counter {
	c := &Counter{ledger: l}
	if l.detailed {
		c.rules = make([]RuleCount, len(l.sampled))
		c.combinations = map[string]*int64{}
	}
	return c
}

func (c *Counter) count(v *rule.Verdicts, flawed int) {
	if c.ledger.detailed {
		c.countRules(v)
	}
	c.Total += int64(v.Rejected.Rows())
	c.Trash += int64(v.Rejected.Count())
	c.Flawed += int64(flawed)
}

func (c *Counter) countRules(v *rule.Verdicts) {
	once := kernel.NewMask(v.Rejected.Rows())
	twice := kernel.NewMask(v.Rejected.Rows())
	var failing []int
	for i, broken := range v.Broken {
		n := int64(broken.Count())
		if n == 0 {
			continue
		}
		failing = append(failing, i)
		c.rules[i].Failed += n
		c.rules[i].Alone += n
		c.rules[i].Null += int64(v.ForNull(i).Count())
		for w, word := range broken.Words() {
			twice.Words()[w] |= once.Words()[w] & word
			once.Words()[w] |= word
		}
		for row := range broken.Ones() {
			if len(c.rules[i].Samples) == samplesPerRule || c.ledger.sampled[i].Load() {
				break
			}
			sample := Sample{
				c.ledger.file.Rel,
				c.Total + int64(row),
				c.ledger.pass.program.Subjects(i),
				v.Cells(i, row),
			}
			c.rules[i].Samples = append(c.rules[i].Samples, sample)
		}
	}
	c.countCombinations(v.Broken, failing, twice)
}

// countCombinations takes the rows of a word that break the same rules all at once.
func (c *Counter) countCombinations(broken []kernel.Mask, failing []int, several kernel.Mask) {
	set := make([]byte, (len(broken)+7)/8)
	for w, rows := range several.Words() {
		if rows == 0 {
			continue
		}
		for _, i := range failing {
			c.rules[i].Alone -= int64(bits.OnesCount64(broken[i].Words()[w] & rows))
		}
		for rows != 0 {
			first, alike := rows&-rows, rows
			clear(set)
			for _, i := range failing {
				if word := broken[i].Words()[w]; word&first != 0 {
					set[i/8], alike = set[i/8]|1<<(i%8), alike&word
				} else {
					alike &^= word
				}
			}
			count := c.combinations[string(set)]
			if count == nil {
				count = new(int64)
				if len(c.combinations) < maxCombinations {
					c.combinations[string(set)] = count
				}
			}
			*count += int64(bits.OnesCount64(alike))
			rows &^= alike
		}
	}
}
