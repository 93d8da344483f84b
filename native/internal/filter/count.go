package filter

import (
	"encoding/hex"
	"math/bits"
	"sync"
	"sync/atomic"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// A Ledger adds up the counters of one file's parts, in order.
type Ledger struct {
	pass     *Pass
	detailed bool
	file     FileCount
	tally    Tally
	// sampled is set for the rules that have enough samples, which spares later parts the work.
	sampled []atomic.Bool
}

// NewLedger starts on a file. Unless detailed is set, it counts rows only.
func (p *Pass) NewLedger(detailed bool) *Ledger {
	return &Ledger{pass: p, detailed: detailed, file: FileCount{Rel: p.File.Rel}, sampled: make([]atomic.Bool, len(p.Rules))}
}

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
		c.rules, c.combinations = make([]RuleCount, len(l.sampled)), map[string]*int64{}
	}
	return c
}

func (c *Counter) count(v *rule.Verdicts, flawed int) {
	if c.ledger.detailed {
		c.countRules(v)
	}
	c.Total, c.Trash, c.Flawed = c.Total+int64(v.Rejected.Rows()), c.Trash+int64(v.Rejected.Count()), c.Flawed+int64(flawed)
}

func (c *Counter) countRules(v *rule.Verdicts) {
	once, twice := kernel.NewMask(v.Rejected.Rows()), kernel.NewMask(v.Rejected.Rows())
	var failing []int
	for i, broken := range v.Broken {
		n := int64(broken.Count())
		if n == 0 {
			continue
		}
		failing, c.rules[i].Failed, c.rules[i].Alone = append(failing, i), c.rules[i].Failed+n, c.rules[i].Alone+n
		c.rules[i].Null += int64(v.ForNull(i).Count())
		for w, word := range broken.Words() {
			twice.Words()[w] |= once.Words()[w] & word
			once.Words()[w] |= word
		}
		for row := range broken.Ones() {
			if len(c.rules[i].Samples) == samplesPerRule || c.ledger.sampled[i].Load() {
				break
			}
			sample := Sample{c.ledger.file.Rel, c.Total + int64(row), c.ledger.pass.program.Subjects(i), v.Cells(i, row)}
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
				if count = new(int64); len(c.combinations) < maxCombinations {
					c.combinations[string(set)] = count
				}
			}
			*count, rows = *count+int64(bits.OnesCount64(alike)), rows&^alike
		}
	}
}

// Add takes in the next part's counter.
func (l *Ledger) Add(c *Counter) {
	part := Tally{Rules: c.rules, Combinations: map[string]int64{}}
	for i := range c.rules {
		for j := range c.rules[i].Samples {
			c.rules[i].Samples[j].Row += l.file.Total
		}
	}
	for set, rows := range c.combinations {
		part.Combinations[hex.EncodeToString([]byte(set))] = *rows
	}
	l.tally.Merge(&part)
	for i, r := range l.tally.Rules {
		l.sampled[i].Store(len(r.Samples) == samplesPerRule)
	}
	l.file.Total, l.file.Trash, l.file.Flawed = l.file.Total+c.Total, l.file.Trash+c.Trash, l.file.Flawed+c.Flawed
}

// Close returns the file's tally.
func (l *Ledger) Close() (*Tally, error) {
	if schema := l.pass.Table.Schema(); l.detailed && schema.NumFields() > 0 {
		l.Add(l.NewCounter())
		l.file.Schema = input.SchemaID(schema)
		type memoKey string
		encoded, known := l.pass.Memo.Load(memoKey(l.file.Schema))
		if !known {
			message, err := ipc.EncodeSchema(schema)
			if err != nil {
				return nil, err
			}
			encoded, _ = l.pass.Memo.LoadOrStore(memoKey(l.file.Schema), message)
		}
		l.tally.Schemas[l.file.Schema] = encoded.([]byte)
	}
	l.tally.Files = []FileCount{l.file}
	return &l.tally, nil
}

// Skips reports whether err only means that the file cannot be read, and the settings say to go past it.
func (f *Filter) Skips(file target.File, err error) bool {
	return f.SkipErrors && fault.Is(err, fault.IO) && fault.From(err).Path == file.Path
}

// EachFile runs fn on so many files at once, and merges their tallies.
func (f *Filter) EachFile(atOnce int, files []target.File, fn func(target.File, *input.Table) (*Tally, error)) (*Tally, error) {
	var total Tally
	var mu sync.Mutex
	f.BytesTotal.Add(target.Size(files))
	return &total, f.EachOn(atOnce, len(files), func(i int) error {
		var tally *Tally
		err := f.With(files[i].Path, func(t *input.Table) (err error) {
			tally, err = fn(files[i], t)
			return err
		})
		if f.Skips(files[i], err) {
			f.Notes.Add("files that cannot be read are skipped", err.Error())
			tally, err = &Tally{Errors: []FileError{{files[i].Rel, err.Error()}}}, nil
		}
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			total.Merge(tally)
		}
		return err
	})
}

// Count reads only the rules' columns of the files. With detailed, it gathers what a report needs.
func (f *Filter) Count(files []target.File, detailed bool) (*Tally, error) {
	return f.EachFile(f.Workers, files, func(file target.File, t *input.Table) (tally *Tally, err error) {
		err = f.Attempt(t, file, RuleColumns, func(p *Pass) (err error) {
			tally, err = p.count(detailed)
			return err
		})
		return tally, err
	})
}

func (p *Pass) count(detailed bool) (*Tally, error) {
	ledger := p.NewLedger(detailed)
	countPart := func(chunks format.Chunks) (*Counter, error) {
		counter := ledger.NewCounter()
		return counter, chunks(func(chunk *format.Chunk, _ format.Position) error {
			p.Judge(chunk, counter)
			return nil
		})
	}
	if err := format.Gather(p.Env, p.Table, p.Request, countPart, ledger.Add); err != nil {
		return nil, err
	}
	return ledger.Close()
}
