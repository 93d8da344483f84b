package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/mem"
)

// A plainIndexer makes grids of any text, a record at a time.
type plainIndexer struct {
	*source
	*grid
	block   *text.Block
	garbled bool
	counter text.LineCounter
	record  record
	scratch []byte
}

// A grid has at most this many cells, which matters where short lines are filled out to many columns.
const maxGridCells = 1 << 20

// index fills the grid from pos on, and returns where it stopped.
func (p *plainIndexer) index(pos int) (int, error) {
	data, r := p.block.Data, &p.record
	p.stride = len(p.Names)
	p.rows = 0
	p.starts = p.starts[:0]
	p.flaws = nil
	p.bounds = mem.Append(p.bounds[:0], beforeStart)
	p.copied = mem.Grow(p.copied[:0], len(data)-pos)

	for ; pos < len(data) && len(p.bounds) < maxGridCells; pos = r.end {
		p.scan(r, data, pos)
		if r.blank() {
			p.warnOfBlank()
			continue
		}

		problem, err := p.problem(pos)
		if problem == "" {
			p.checkRecord(p.block, pos, r.end, len(r.cells))
		} else {
			err = p.addFlaw(pos, problem)
		}
		if err != nil {
			return 0, err
		}
		p.addRow(pos)
	}
	p.data = p.copied
	return pos, nil
}

// warnOfBlank warns if the blank record just scanned may have been meant as a row. Blank lines at the end are not.
func (p *plainIndexer) warnOfBlank() {
	rest := p.block.Data[p.record.end:]
	moreFollows := !p.block.Last || len(bytes.TrimLeft(rest[:min(len(rest), 64)], "\r\n")) > 0
	if len(p.record.cells) > 1 {
		p.Env.Run.Notes.Add("rows with nothing but separators are left out in", p.Path)
	} else if len(p.Names) == 1 && moreFollows {
		p.Env.Run.Notes.Add(`blank lines are left out, though in a file of one column they may stand for `+
			`nulls. Write "" for those in`, p.Path)
	}
}

// addFlaw makes a row of nulls of the malformed record just scanned from pos, if the options allow that.
func (p *plainIndexer) addFlaw(pos int, problem string) error {
	r, where := &p.record, fmt.Sprint("line ", p.counter.At(pos))
	flaw, err := p.BadRecord(where, problem, p.block.Data[pos:r.end])
	if err == nil && !r.terminated && (r.open || len(r.cells) < len(p.Names)) {
		err = p.CutOff(where)
	}
	if p.flaws == nil {
		p.flaws = map[int]format.Flaw{}
	}
	p.flaws[p.rows], r.cells = flaw, r.cells[:0]
	return err
}

// addRow copies the cells of the record just scanned from pos, and fills a short one out with empty cells.
func (p *plainIndexer) addRow(pos int) {
	for col := range p.stride {
		if col < len(p.record.cells) {
			p.copied = mem.Append(p.copied, p.clean(p.record.cells[col], &p.scratch)...)
		}
		p.bounds = mem.Append(p.bounds, uint32(len(p.copied)))
		p.copied = mem.Append(p.copied, 0)
	}
	p.rows, p.starts = p.rows+1, append(p.starts, pos)
}

// problem says what is wrong with the record just scanned from pos, if anything.
func (p *plainIndexer) problem(pos int) (string, error) {
	r, columns := &p.record, len(p.Names)
	raw := p.block.Data[pos:r.end]
	filled := func(cells [][]byte) bool {
		return slices.ContainsFunc(cells, func(raw []byte) bool { return len(cell.Trim(p.clean(raw, &p.scratch))) > 0 })
	}
	switch {
	case r.problem != "":
		return r.problem + p.remedy(r, raw), nil
	case p.garbled && p.Garbled(raw) >= 0:
		return p.GarbledReason(), nil
	case len(r.cells) > columns+p.Spare && filled(r.cells[columns+p.Spare:]):
		return p.tooManyCells(pos), nil
	case len(r.cells) > columns && filled(r.cells[columns:]):
		return "", errSpareColumn
	case len(r.cells) < columns && !r.terminated && !p.Ragged:
		return fmt.Sprintf("has only %d of %d cells and no line end, so the file seems to be cut off", len(r.cells),
			columns), nil
	}
	return "", nil
}

func (p *plainIndexer) tooManyCells(pos int) string {
	r, before := &p.record, p.block.Data[:pos]
	remedy := p.remedy(r, p.block.Data[pos:r.end])
	if len(p.Names) == 1 {
		return fmt.Sprintf("has %d cells, but the header has one%s", len(r.cells),
			cmp.Or(remedy, ". If that is a title, set "+fault.Option("skip_rows", "")))
	}

	followsBlankLine := bytes.Count(before[len(trimLineEnd(before)):], []byte{p.Newline}) > 1
	if remedy == "" && followsBlankLine {
		remedy = ". " + useSkipRows
	}
	return fmt.Sprintf("has %d cells, but there are %d columns%s", len(r.cells), len(p.Names), remedy)
}
