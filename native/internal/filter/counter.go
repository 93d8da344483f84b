package filter

import (
	"encoding/hex"
	"maps"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/rule"
)

// A Counter is the Collector of Counts.
type Counter struct {
	detailed bool
	encoded  sync.Map // schemas in IPC form, by their SchemaID

	mu   sync.Mutex
	kept Counts
}

// NewCounter returns a counter. Unless detailed is set, it counts rows only.
func NewCounter(detailed bool) *Counter { return &Counter{detailed: detailed} }

// Counts returns those of the files that were kept, along with the files that were skipped.
func (c *Counter) Counts(skipped []FileError) *Counts {
	c.kept.Errors = skipped
	return &c.kept
}

// Begin implements Collector.
func (c *Counter) Begin(p *Pass) FileCollector {
	return &fileCounter{
		counter:    c,
		pass:       p,
		rows:       FileCount{Rel: p.File.Rel},
		hasSamples: make([]atomic.Bool, len(p.settings.Rules)),
		tallies:    make([]tally, len(p.settings.Rules)),
	}
}

type fileCounter struct {
	counter *Counter
	pass    *Pass
	rows    FileCount
	details Counts
	// hasSamples is set for the rules that have enough examples, which spares later parts the work.
	hasSamples []atomic.Bool
	tallies    []tally // by rule, of the parts that are done
}

func (f *fileCounter) Part() PartCollector {
	part := &partCounter{file: f}
	if f.counter.detailed {
		part.rules = make([]RuleCount, len(f.hasSamples))
		part.combinations = map[string]*int64{}
		part.tallies = make([]tally, len(f.hasSamples))
		part.gathered = make([]Gathered, len(f.hasSamples))
		for i := range part.gathered {
			part.gathered[i].Partials = f.pass.program.NoPartials(i)
		}
	}
	return part
}

func (f *fileCounter) Keep() error {
	c := f.counter
	isEmpty := f.rows.Total == 0 && f.pass.Table.IsBlank()
	if schema := f.pass.Table.Schema(); c.detailed && schema.NumFields() > 0 && !isEmpty {
		f.Part().Done() // A file without rows has had no part yet.
		f.rows.Schema = input.SchemaID(schema)
		encode, _ := c.encoded.LoadOrStore(f.rows.Schema,
			sync.OnceValues(func() ([]byte, error) { return ipc.EncodeSchema(schema) }))
		message, err := encode.(func() ([]byte, error))()
		if err != nil {
			return err
		}
		f.details.Schemas[f.rows.Schema] = message
	}

	for i, r := range f.details.Rules {
		if r.Failed == 0 {
			continue
		}
		if f.rows.Failed == nil {
			f.rows.Failed = map[int]int64{}
		}
		f.rows.Failed[i] = r.Failed
		f.details.Gathered[i].Bad = f.tallies[i].badValues()
	}

	f.details.Files = []FileCount{f.rows}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept.Merge(&f.details)
	return nil
}

func (f *fileCounter) Discard() {}

// A partCounter numbers the rows of its examples from the part's first, which is not known until it is done.
type partCounter struct {
	file         *fileCounter
	rows         FileCount
	rules        []RuleCount
	gathered     []Gathered
	tallies      []tally
	flaws        []FlawExample
	combinations map[string]*int64
}

func (c *partCounter) Done() {
	f := c.file
	part := Counts{Rules: c.rules, Gathered: c.gathered, Flaws: c.flaws, Combinations: map[string]int64{}}
	for _, r := range c.rules {
		for j := range r.Samples {
			r.Samples[j].Row += f.rows.Total
		}
	}
	for i := range c.flaws {
		c.flaws[i].Row += f.rows.Total
	}
	for set, rows := range c.combinations {
		part.Combinations[hex.EncodeToString([]byte(set))] = *rows
	}
	f.details.Merge(&part)
	for i, r := range f.details.Rules {
		f.hasSamples[i].Store(len(r.Samples) == examplesPerRule)
	}
	for i := range c.tallies {
		f.tallies[i].extend(&c.tallies[i])
	}

	f.rows.Total += c.rows.Total
	f.rows.Trash += c.rows.Trash
	f.rows.Unreadable += c.rows.Unreadable
}

func (c *partCounter) Add(chunk *format.Chunk, _ format.Position, v *rule.Verdicts) {
	if c.file.counter.detailed {
		c.countRules(v, chunk.Flaws)
		c.takeFlaws(chunk.Flaws)
		for i := range c.gathered {
			c.gathered[i].merge(Gathered{Partials: v.Partials(i)})
		}
	}
	c.rows.Total += int64(chunk.Len)
	c.rows.Trash += int64(v.Rejected.Count())
	c.rows.Unreadable += int64(len(chunk.Flaws))
}

// countRules first counts each failure as that of one rule alone. countCombinations takes back those that are not.
func (c *partCounter) countRules(v *rule.Verdicts, flaws map[int]format.Flaw) {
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
		bad := c.badRows(v, i, flaws)
		c.takeExamples(v, i, bad)
		if !c.file.pass.program.IsUnique(i) { // No null breaks that, and the key pass has its offenders.
			c.rules[i].Null += int64(c.forNull(v, i, flaws).Count())
			c.tallies[i].add(bad, &c.file.tallies[i])
		}

		for w, word := range broken.Words() {
			twice.Words()[w] |= once.Words()[w] & word
			once.Words()[w] |= word
		}
	}
	c.countCombinations(v.Broken, failing, twice)
}

// forNull leaves out the rows in which a null stands for a cell that could not be read.
func (c *partCounter) forNull(v *rule.Verdicts, i int, flaws map[int]format.Flaw) kernel.Mask {
	blamed := v.ForNull(i)
	if len(flaws) == 0 {
		return blamed
	}
	for _, name := range c.file.pass.program.Subjects(i) {
		for row, flaw := range flaws {
			if _, unreadable := flaw.Cells[name]; unreadable {
				blamed.Clear(row)
			}
		}
	}
	return blamed
}

// badRows shows an unreadable cell by its text, and not as the null that stands for it.
func (c *partCounter) badRows(v *rule.Verdicts, i int, flaws map[int]format.Flaw) badRows {
	names := c.file.pass.program.Subjects(i)
	return badRows{v.Broken[i], flaws, v.Vectors(i), names, func(row int) []*string {
		cells := v.Cells(i, row)
		for j, name := range names {
			if text, unreadable := flaws[row].Cells[name]; unreadable {
				cells[j] = new(rule.Excerpt(text))
			}
		}
		return cells
	}}
}

func (c *partCounter) takeExamples(v *rule.Verdicts, i int, bad badRows) {
	r, f := &c.rules[i], c.file
	for row := range bad.rows.Ones() {
		if len(r.Samples) == examplesPerRule || f.hasSamples[i].Load() {
			return
		}
		r.Samples = append(r.Samples, Example{
			f.rows.Rel, c.rows.Total + int64(row), bad.names, bad.cells(row), c.keyOf(v, bad.flaws, row),
		})
	}
}

// keyOf returns nothing for a malformed line, whose cells are all null.
func (c *partCounter) keyOf(v *rule.Verdicts, flaws map[int]format.Flaw, row int) (key []Cell) {
	i, subjects := c.file.pass.program.RowKey()
	if flaw, isFlawed := flaws[row]; subjects == 0 || isFlawed && len(flaw.Cells) == 0 {
		return nil
	}
	own := c.badRows(v, i, flaws)
	for j, value := range own.cells(row)[:subjects] {
		key = append(key, Cell{own.names[j], value})
	}
	return key
}

func (c *partCounter) takeFlaws(flaws map[int]format.Flaw) {
	if len(flaws) == 0 || len(c.flaws) == examplesPerRule {
		return
	}
	rows := slices.Sorted(maps.Keys(flaws))
	for _, row := range rows[:min(len(rows), examplesPerRule-len(c.flaws))] {
		reason, text := fault.Word(flaws[row].Reason).Python, rule.Excerpt(flaws[row].Raw)
		c.flaws = append(c.flaws, FlawExample{c.file.rows.Rel, c.rows.Total + int64(row), reason, text})
	}
}

// countCombinations takes the rows of a word that break the same rules all at once.
func (c *partCounter) countCombinations(broken []kernel.Mask, failing []int, several kernel.Mask) {
	set := make([]byte, (len(broken)+7)/8)
	for w, rows := range several.Words() {
		if rows == 0 {
			continue
		}
		for _, i := range failing {
			c.rules[i].Alone -= int64(bits.OnesCount64(broken[i].Words()[w] & rows))
		}

		// Take the first row that is left, and with it every row that agrees with it on each rule.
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
