package profile

import (
	"cmp"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// Chunks of this size keep a column in the L2 cache between decoding and counting.
const chunkRows = 64 << 10

// A pass is one attempt at a file.
type pass struct {
	opener *input.Opener
	table  *input.Table
	file   target.File
	// fields are the table's, and then those of keys: the partition keys that it does not store.
	fields []arrow.Field
	keys   []target.Key
	room   int

	mu       sync.Mutex
	idle     []*tallies // what workers have put down, for the next to go on with
	reserved int64
}

func newPass(opener *input.Opener, t *input.Table, file target.File) *pass {
	p := &pass{opener: opener, table: t, file: file, fields: t.Schema().Fields()}
	for _, key := range file.Partition {
		if column.Match(p.fields, key.Name) < 0 {
			p.keys = append(p.keys, key)
			p.fields = append(p.fields, arrow.Field{Name: key.Name, Type: arrow.BinaryTypes.String})
		}
	}
	p.room = roomFor(opener.Run.Budget, len(p.fields))
	return p
}

// tallies are what some parts of a file hold, by field.
type tallies struct {
	rows, unreadable int64
	columns          []*variant
}

func (t *tallies) merge(other *tallies) {
	t.rows += other.rows
	t.unreadable += other.unreadable
	for i, v := range other.columns {
		t.columns[i].merge(v)
	}
}

func (p *pass) run() (*Summary, error) {
	defer func() { p.opener.Run.Unreserve(p.reserved) }()
	// Each chunk costs an exact sum for each column, so the small ones of a transient scan would be slower.
	request := format.Request{Columns: format.All(len(p.fields) - len(p.keys)), BatchRows: chunkRows}
	gatherPart := func(chunks format.Chunks) (struct{}, error) {
		into := p.take()
		err := chunks(func(chunk *format.Chunk, at format.Position) error {
			p.add(into, chunk, at)
			return nil
		})
		p.putDown(into)
		return struct{}{}, err
	}
	if err := format.Gather(p.opener.Run, p.table, request, gatherPart, func(struct{}) {}); err != nil {
		return nil, err
	}

	all := p.take()
	for _, t := range p.idle {
		all.merge(t)
	}
	found := &Summary{Files: 1, Rows: all.rows, Unreadable: all.unreadable, Variants: map[variantID]*variant{}}
	twins := map[string]int{}
	for i, v := range all.columns {
		name := v.field.Name
		v.First, v.IsKey = place{p.file.Rel, i}, i >= len(request.Columns)
		v.Varies = v.Words.Least != v.Words.Greatest || v.Texts.Least != v.Texts.Greatest
		found.Variants[variantID{name, twins[name], v.field.Type.String()}] = v
		twins[name]++
	}
	return found, nil
}

func (p *pass) take() *tallies {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		t := p.idle[last]
		p.idle = p.idle[:last]
		return t
	}

	t := &tallies{}
	for _, field := range p.fields {
		t.columns = append(t.columns, newVariant(field, p.room))
	}
	return t
}

// putDown keeps tallies for the next part. Any but one take reserved memory, or else are merged, which is slower.
func (p *pass) putDown(t *tallies) {
	p.mu.Lock()
	defer p.mu.Unlock()
	size := int64(len(p.fields) * p.room * bytesPerPlace)
	if int64(len(p.idle))*size > p.reserved {
		if !p.opener.Run.Reserve(size) {
			p.idle[0].merge(t)
			return
		}
		p.reserved += size
	}
	p.idle = append(p.idle, t)
}

func (p *pass) add(into *tallies, chunk *format.Chunk, at format.Position) {
	stored := len(p.fields) - len(p.keys)
	samplers := make([]sampler, 0, len(p.fields))
	for i, v := range into.columns {
		var vector *column.Vector
		if i < stored {
			vector = chunk.Borrow(i)
		} else if value := p.keys[i-stored].Value; value != nil {
			vector = column.Repeat(*value, chunk.Len)
			defer vector.Release()
		} else {
			continue
		}

		if vector.Data != nil {
			if coded := column.Encoded(vector.Data); coded != nil {
				defer coded.Release()
				vector = coded
			}
		}
		if vector.Data == nil && p.opener.IsPlain() {
			vector = column.Own(vector.Decode())
			defer vector.Release()
		}
		samplers = append(samplers, v.add(vector))
	}
	into.rows += int64(chunk.Len)
	into.unreadable += int64(len(chunk.Flaws))

	// Sampling comes last, as a text file's row numbers wait for the parts before.
	ranks := rankRows(xxh3.HashString(cmp.Or(p.file.Rel, p.file.Path)), at.Row(), chunk.Len)
	for _, sample := range samplers {
		sample(ranks)
	}
}
