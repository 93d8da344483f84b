package filter

import (
	"encoding/hex"
	"sync/atomic"

	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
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
	return &Ledger{
		pass:     p,
		detailed: detailed,
		file:     FileCount{Rel: p.File.Rel},
		sampled:  make([]atomic.Bool, len(p.Rules)),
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
	l.file.Total += c.Total
	l.file.Trash += c.Trash
	l.file.Flawed += c.Flawed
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
