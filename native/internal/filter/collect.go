package filter

import (
	"basalticred/native/internal/format"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// A Collector gathers something from judged chunks. Any number of files may be under way at once.
type Collector interface {
	// Begin starts an attempt at a file. A text file can take two, if its sample was misleading.
	Begin(*Pass) FileCollector
}

// A FileCollector gathers from one attempt at a file. Nothing of it counts until it is kept.
type FileCollector interface {
	// Part starts on a stretch of the file, on any worker.
	Part() PartCollector
	// Keep is called once the whole file has been read, and its outputs committed.
	Keep() error
	// Discard ends the attempt. It does nothing to what was kept.
	Discard()
}

// A PartCollector gathers from the chunks of one stretch of a file, in order.
type PartCollector interface {
	// Add must hold on to neither the chunk nor the verdicts.
	Add(*format.Chunk, format.Position, *rule.Verdicts)
	// Done hands what was gathered to the file's collector. Parts are done one at a time, in the file's order.
	Done()
}

// Collect judges files for a collector, and reads only the columns that the rules name.
// It returns the files that it had to skip.
func (f *Filter) Collect(files []target.File, collector Collector) ([]FileError, error) {
	return f.EachFile(f.opener.Run.Workers, files, func(file target.File) error {
		return f.Attempt(file, RuleColumns, func(p *Pass) error { return p.collect(collector.Begin(p)) })
	})
}

func (p *Pass) collect(into FileCollector) error {
	defer into.Discard()
	judgePart := func(chunks format.Chunks) (PartCollector, error) {
		part := into.Part()
		return part, chunks(func(chunk *format.Chunk, at format.Position) error {
			p.Judge(chunk, at, func(v *rule.Verdicts) { part.Add(chunk, at, v) })
			return nil
		})
	}
	if err := format.Gather(p.run, p.Table, p.Request, judgePart, PartCollector.Done); err != nil {
		return err
	}
	return into.Keep()
}
