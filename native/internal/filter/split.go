package filter

import (
	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// A pair is the batches of one chunk.
type pair struct {
	file         int
	clean, trash *input.Batch
	// collected is nil unless there is a collector.
	collected PartCollector
}

func (b pair) Size() int64 { return b.clean.Size() + b.trash.Size() }

func (b pair) Release() {
	b.clean.Release()
	b.trash.Release()
}

func (b pair) send(out input.Output) error {
	return out.Send(b.file, b.clean.Record(), b.trash.Record())
}

// Split splits files in parallel, for a caller that keeps everything. Each file sends at least
// one pair, for its schema. collector may be nil, and aggregates are then left out.
func (f *Filter) Split(files []target.File, out input.Output, collector Collector) error {
	if collector == nil {
		f = f.withoutReport()
	}
	run := f.opener.Run
	run.BytesTotal.Add(target.Size(files))
	return f.opener.EachFile(run.Workers, files, func(i int) error {
		var sent int64
		return f.Attempt(files[i], AllColumns, func(p *Pass) (err error) {
			if sent > 0 { // by an attempt that failed
				if err := out.Retract(i); err != nil {
					return err
				}
			}
			var into FileCollector
			if collector != nil {
				into = collector.Begin(p)
				defer into.Discard()
			}

			if sent, err = p.send(i, out, into); err == nil && sent == 0 {
				err = p.sendSchemas(i, out)
			}
			if err != nil || into == nil {
				return err
			}
			return into.Keep()
		})
	})
}

// Stream splits files in order, for a caller that takes one pair at a time.
func (f *Filter) Stream(files []target.File, out input.Output) error {
	opener, release := f.opener.InOrder(files)
	defer release()
	f = f.withoutReport().Through(opener)
	f.opener.Run.BytesTotal.Add(target.Size(files))
	if len(files) > 1 && opener.Run.Workers > 1 && !opener.IsPlain() {
		return f.streamChained(files, out)
	}
	for i, file := range files {
		err := f.once(file, 0, func(p *Pass) error {
			_, err := p.send(i, out, nil)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// streamChained is Stream with the next files under way too.
func (f *Filter) streamChained(files []target.File, out input.Output) error {
	prepare := func(i int, t *input.Table) (input.Link[pair], error) {
		p, err := f.bindInferred(t, files[i], 0)
		pieces := func() (task.Next[pair], error) { return p.splitting(i, nil).Pieces(p.run, t) }
		return input.Link[pair]{Pieces: pieces, Before: p.warn, After: p.warn}, err
	}
	return input.Chain(f.opener, files, prepare, func(b pair) error { return b.send(out) })
}

// Preview splits the first rows of the files.
func (f *Filter) Preview(files []target.File, rows int64, out input.Output) error {
	f = f.withoutReport()
	for i, file := range files {
		err := f.once(file, max(1, rows), func(p *Pass) (err error) {
			var sent int64
			p.Request.To = rows
			if rows > 0 {
				sent, err = p.send(i, out, nil)
			}
			rows -= sent
			if err == nil && sent == 0 {
				err = p.sendSchemas(i, out)
			}
			return err
		})
		if err != nil || rows == 0 {
			return err
		}
	}
	return nil
}

func (p *Pass) sendSchemas(file int, out input.Output) error {
	return out.Send(file, input.EmptyBatch(p.Schemas.Clean).Record(), input.EmptyBatch(p.Schemas.Trash).Record())
}

// send splits the file, and returns the number of rows that it sent. into may be nil.
func (p *Pass) send(file int, out input.Output, into FileCollector) (sent int64, err error) {
	scan := p.splitting(file, into)
	scan.Take = func(b pair) error {
		if b.collected != nil {
			b.collected.Done()
		}
		sent += int64(b.clean.Rows + b.trash.Rows)
		return b.send(out)
	}
	err = scan.Run(p.run, p.Table)
	return sent, err
}

// splitting returns the scan that makes the file's pairs, without its Take.
func (p *Pass) splitting(file int, into FileCollector) format.Scan[pair] {
	work := func(chunk *format.Chunk, at format.Position, emit func(pair) error) error {
		return emit(p.splitChunk(file, chunk, at, into))
	}
	return format.Scan[pair]{Request: p.Request, Work: format.PerChunk(work)}
}

func (p *Pass) splitChunk(file int, chunk *format.Chunk, at format.Position, into FileCollector) pair {
	var collected PartCollector
	masks := p.Judge(chunk, at, func(v *rule.Verdicts) {
		if into != nil {
			collected = into.Part()
			collected.Add(chunk, at, v)
		}
	})
	wanted := input.Window(p.Request, chunk, at)
	trashRows := column.Select(masks.Rejected.And(wanted))
	cleanRows := column.Select(wanted.AndNot(masks.Rejected))

	clean := input.NewBatch(p.Schemas.Clean, cleanRows.Count)
	trash := input.NewBatch(p.Schemas.Trash, trashRows.Count)
	defer pair{clean: clean, trash: trash}.Release()
	halves := Halves{Clean: clean, Trash: trash, CleanRows: cleanRows, TrashRows: trashRows, Concurrent: true}
	p.Route(chunk, at, masks, halves)
	return pair{file, clean.Move(), trash.Move(), collected}
}
