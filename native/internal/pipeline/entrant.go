package pipeline

import (
	"cmp"
	"slices"

	"basalticred/native/internal/column"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// An entrant is a file whose rows are judged in a pass of their own, before anything is written.
type entrant struct {
	Input
	delivery *ledger.Identity
	// stored is nil for a delivery's own bytes. Otherwise it is the file that Input is, or is a mended copy of.
	stored *storedFile
	// These are for what a check is given. listed stands in for Input's file, and copied has its rows for subqueries.
	listed *target.File
	copied *Input
	// isBarred is set if no row can enter, whatever the rules say.
	isBarred bool
	// fixed holds the rows that a replay's fix has given values. It is the zero Mask without one.
	fixed kernel.Mask

	// The rest is what scan has found. broken is by rule, and has the zero Mask for one that no row breaks.
	rows     int64
	attempt  int
	broken   []kernel.Mask
	rejected kernel.Mask
	// These are for a delivery's own bytes.
	filter *filter.Filter
	counts *filter.Counts
}

func (t *table) entrantOf(file storedFile, purpose Purpose) *entrant {
	return &entrant{Input: t.inputOf(file, purpose), delivery: &file.delivery.Identity, stored: &file, rows: file.Rows}
}

func (e *entrant) file() target.File { return *cmp.Or(e.listed, new(e.Input.file())) }

func (t *table) entrantsOn(side ledger.Side, purpose Purpose) (entrants []*entrant) {
	for _, file := range t.filesOn(side) {
		entrants = append(entrants, t.entrantOf(file, purpose))
	}
	return entrants
}

// maskOf reads a bitmap of so many rows. An empty one gives the zero Mask.
func maskOf(bitmap []byte, rows int64) kernel.Mask {
	if len(bitmap) == 0 {
		return kernel.Mask{}
	}
	return kernel.FromBitmap(bitmap, 0, int(rows))
}

// shareOf returns a chunk's rows of a mask for its whole file, which may be the zero Mask.
func shareOf(whole kernel.Mask, chunk *format.Chunk, at format.Position) kernel.Mask {
	if whole.IsNil() {
		return kernel.NewMask(chunk.Len)
	}
	return filter.MarksOf(whole.Bytes(), chunk, at)
}

// breaks adds rows to those that break a rule.
func (e *entrant) breaks(d *design, i int, rows kernel.Mask) {
	if rows.IsNil() {
		return
	}
	if e.broken == nil {
		e.broken, e.rejected = make([]kernel.Mask, len(d.rules)), kernel.NewMask(int(e.rows))
	}
	e.broken[i] = rows.Clone().Or(e.broken[i])
	if d.rules[i].Rejects() {
		e.rejected.Or(rows)
	}
}

// A numbering gives the numbers that a chunk's rows had in their delivery.
type numbering func(*format.Chunk, format.Position) []int64

// numberingOf checks that an open file is the one that is meant. It returns nil for a delivery's own bytes.
func (e *entrant) numberingOf(t *input.Table, isNeeded bool) (numbering, error) {
	if e.stored == nil {
		return nil, checkVersion(t, e.Version)
	}
	s, err := e.stored.check(t)
	if err != nil || !isNeeded {
		return nil, err
	}
	if s.IsTrash {
		col := t.Schema().FieldIndices(input.SourceRowColumn)[0]
		return func(chunk *format.Chunk, _ format.Position) []int64 {
			data := chunk.Borrow(col).Decode()
			defer data.Release()
			return slices.Clone(column.Values[int64](data))
		}, nil
	}
	numbers, err := publish.ReadNumbers(t.File, s.Numbers, s.Rows)
	return func(chunk *format.Chunk, at format.Position) []int64 { return numbers.Of(at.Row(), chunk.Len) }, err
}

// checkVersion fails unless a file is the version that was hashed. The zero version stands for any.
func checkVersion(t *input.Table, hashed store.Version) error {
	if hashed != (store.Version{}) && t.File.Version != hashed {
		return store.ErrChanged
	}
	return nil
}

// alone returns a filter as filter.Filter.Alone does.
func (d *design) alone(
	base *input.Opener, f *filter.Filter, file target.File, purpose Purpose, repeats map[int][]byte,
) (*filter.Filter, error) {
	opener, err := d.opener(base, purpose)
	if err != nil {
		return nil, err
	}
	return f.Through(opener).Alone(file, repeats)
}

func (t *table) scanAll(opener *input.Opener, j judging, entrants []*entrant) error {
	f, err := t.filter(opener, j)
	if err != nil {
		return err
	}
	return eachEntrant(opener, entrants, func(i int) error { return t.scan(opener, f, entrants[i], nil) })
}

// eachEntrant is input.Opener.EachFile for their files.
func eachEntrant(opener *input.Opener, entrants []*entrant, fn func(i int) error) error {
	files := make([]target.File, len(entrants))
	for i, e := range entrants {
		files[i] = e.file()
	}
	return opener.EachFile(opener.Run.Workers, files, fn)
}

// scanned is what has been found in one part of a file.
type scanned struct {
	collected filter.PartCollector
	chunks    []filter.Masks
}

// scan judges an entrant by all of a filter's rules but UNIQUE, and gives its keys to a heat unless that is nil.
func (t *table) scan(opener *input.Opener, f *filter.Filter, e *entrant, h *heat) (err error) {
	if e.filter, err = t.alone(opener, f, e.file(), e.Purpose, nil); err != nil {
		return err
	}
	e.attempt = -1
	return e.filter.Attempt(e.file(), filter.RuleColumns, func(p *filter.Pass) error {
		e.attempt++
		numbers, err := e.numberingOf(p.Table, h != nil && h.goesByNumber)
		if err != nil {
			return err
		}
		counter := filter.NewCounter(e.stored == nil)
		collector := counter.Begin(p)

		judgePart := func(chunks format.Chunks) (*scanned, error) {
			part := &scanned{collected: collector.Part()}
			return part, chunks(func(chunk *format.Chunk, at format.Position) (err error) {
				part.chunks = append(part.chunks, p.Judge(chunk, at, func(v *rule.Verdicts) {
					if e.isBarred {
						v.Rejected.SetRange(0, chunk.Len)
					}
					if part.collected.Add(chunk, at, v); h != nil {
						err = h.addEntering(e, keyedChunk{chunk, at, v, numbers})
					}
				}))
				return err
			})
		}
		var all []filter.Masks
		err = format.Gather(opener.Run, p.Table, p.Request, judgePart, func(part *scanned) {
			part.collected.Done()
			all = append(all, part.chunks...)
		})
		if err == nil {
			err = collector.Keep()
		}
		e.counts = counter.Counts(nil)
		e.join(all, len(t.rules))
		return err
	})
}

// join makes masks for the whole file of those of its chunks.
func (e *entrant) join(chunks []filter.Masks, rules int) {
	rows := 0
	for _, masks := range chunks {
		rows += masks.Rejected.Rows()
	}
	e.rows, e.broken, e.rejected = int64(rows), make([]kernel.Mask, rules), kernel.NewMask(rows)

	at := 0
	for _, masks := range chunks {
		e.rejected.Paste(at, masks.Rejected.Bytes(), 0, masks.Rejected.Rows())
		for i, broken := range masks.Broken {
			if broken.Count() == 0 {
				continue
			}
			if e.broken[i].IsNil() {
				e.broken[i] = kernel.NewMask(rows)
			}
			e.broken[i].Paste(at, broken.Bytes(), 0, broken.Rows())
		}
		at += masks.Rejected.Rows()
	}
}
